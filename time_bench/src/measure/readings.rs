//! What one call of a loop function leaves behind.

use std::time::Duration;

use super::contention::Contention;
use super::laps::{LapLog, Laps};
use super::meter::{Meter, Totals, rounded};
use super::stamp::Inbox;
use crate::model::{ALLOCATIONS, Histogram, Named, PEAK_BYTES, Record};
use crate::sys::allocator::HeapTotals;

/// A phase of the call in progress, or whatever lies outside all phases.
#[derive(Debug, Default)]
pub(super) struct Part {
    pub phase: Option<String>,
    pub totals: Totals,
    pub elapsed: Option<Duration>,
    pub bytes: Option<u64>,
    pub elements: Option<u64>,
    pub metrics: Named<f64>,
    pub laps: LapLog,
}

/// What all parts of a call share.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub ops: u64,
    pub cpu: usize,
    pub migrated: bool,
    pub cycle_ns: Option<f64>,
    /// The slower of the probes before and after.
    pub no_op_ns: f64,
    /// The counter value at which the workers agreed to start.
    pub agreed_start: Option<u64>,
    /// Whether it makes its inputs in batches. Once it has started, whether all workers do.
    pub batches: bool,
    pub contention: Contention,
    pub inbox: Inbox,
    /// Whether its operations are futures, for which the thread may sleep.
    pub awaits: bool,
}

/// A finished call: the whole first, then its phases.
#[derive(Debug)]
pub(crate) struct Readings {
    pub cpu: usize,
    pub awaits: bool,
    /// The operations that the loop function did, timed or not.
    pub ops: u64,
    pub entries: Vec<Entry>,
    /// A worker's timed spans, in ticks.
    pub windows: Vec<(u64, u64)>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub phase: Option<String>,
    pub bytes: Option<u64>,
    pub elements: Option<u64>,
    pub record: Record,
    pub latencies: Histogram,
}

impl Readings {
    /// `parts` begins with the one outside all phases.
    pub(super) fn new(meter: &Meter, frame: &Frame, laps: &Laps, mut parts: Vec<Part>) -> Self {
        let mut whole = Totals::default();
        parts.iter().for_each(|part| whole.add(&part.totals));
        if parts[0].elapsed.is_none() && parts.iter().any(|part| part.elapsed.is_some()) {
            let own = |part: &Part| Duration::from_nanos(meter.record(&part.totals).ns as u64);
            let each = parts
                .iter()
                .map(|part| part.elapsed.unwrap_or_else(|| own(part)));
            parts[0].elapsed = Some(each.fold(Duration::ZERO, Duration::saturating_add));
        }
        let heaps = Vec::from_iter(parts.iter().map(|part| part.totals.heap));
        let windows = std::mem::take(&mut whole.windows);
        parts[0].totals = whole;

        parts.retain(|part| part.totals.spans > 0 || part.elapsed.is_some());
        let entry = |part: Part| Entry {
            record: match part.phase {
                Some(_) => record(meter, frame, &part, &[part.totals.heap]),
                None => record(meter, frame, &part, &heaps),
            },
            phase: part.phase,
            bytes: part.bytes,
            elements: part.elements,
            latencies: part.laps.finish(laps),
        };
        Self {
            cpu: frame.cpu,
            awaits: frame.awaits,
            ops: frame.ops + frame.contention.untimed_ops,
            windows,
            entries: parts.into_iter().map(entry).collect(),
        }
    }

    pub fn ns(&self) -> f64 {
        self.entries[0].record.ns
    }
}

/// `heaps` are those of the phases that `part` holds.
fn record(meter: &Meter, frame: &Frame, part: &Part, heaps: &[HeapTotals]) -> Record {
    let mut record = match part.elapsed {
        // The thread's ticks and events describe its waiting, not the work that was timed.
        Some(elapsed) => Record {
            ns: elapsed.as_nanos() as f64,
            ..Record::default()
        },
        None => {
            let record = meter.record(&part.totals);
            // A contended lock sleeps at times, and its cycles on the CPU still mean something.
            let knows_cpu_time =
                frame.agreed_start.is_some() && Some(record.off_cpu_ns) < record.wall_ns;
            let cycle_ns = frame
                .cycle_ns
                .filter(|_| meter.sees_sleep() && (knows_cpu_time || !record.slept()));
            Record {
                cycle_ns: cycle_ns.map(|ns| rounded(ns, 1e6)),
                core_width: cycle_ns.map(|ns| rounded(ns / frame.no_op_ns, 1e2)),
                migrated: frame.migrated,
                ..record
            }
        }
    };
    if let (Some(agreed), Some((start, stop))) = (frame.agreed_start, part.totals.window) {
        let since = |ticks: u64| ticks.wrapping_sub(agreed) as i64 as f64 * meter.clock.ns_per_tick;
        [record.start_ns, record.stop_ns] = [start, stop].map(|at| Some(rounded(since(at), 1e1)));
    }
    record.ops = frame.ops;
    if record.counter(ALLOCATIONS).is_some() {
        let peak = HeapTotals::peak_of_one(heaps, frame.ops);
        record.metrics.insert(PEAK_BYTES.into(), peak);
    }
    record.metrics.extend(part.metrics.clone());
    record
}
