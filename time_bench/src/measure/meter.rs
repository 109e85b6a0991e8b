//! Reads the slower clocks and counters around each timed span, and turns totals into a record.

use std::io;
use std::time::Instant;

use crate::model::{ALLOCATED_BYTES, ALLOCATIONS, Record};
use crate::stats::midmean;
use crate::sys::allocator::{Heap, HeapTotals};
use crate::sys::clock::Clock;
use crate::sys::events::Event;
use crate::sys::pmu::{Count, Counters};
use crate::sys::slices;
use crate::sys::usage::{COUNTS_SWITCHES, Usage};

/// The two CPU clocks are read one after the other, and part by this much for that alone.
const MIN_OTHER_THREADS_NS: u64 = 2000;

/// The part of a span that a paced loop spent between its operations.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Idle {
    pub ns: f64,
    /// Of that, what interruptions took.
    pub lost_ns: f64,
}

/// The totals of some timed spans.
#[derive(Clone, Debug, Default)]
pub(super) struct Totals {
    pub spans: u64,
    /// The first span's start and the last one's stop, in ticks.
    pub window: Option<(u64, u64)>,
    /// Every span's start and stop. Only workers keep them, to see how far they coincide.
    pub windows: Vec<(u64, u64)>,
    /// Spent waiting for a joint start, with the events already being counted.
    waited_ticks: u64,
    /// How often the other build had the CPU in the middle of a span.
    slices: u64,
    ticks: u64,
    idle: Idle,
    wall_ns: u64,
    usage: Usage,
    pub heap: HeapTotals,
    counts: Vec<Count>,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.spans += other.spans;
        self.window = match (self.window, other.window) {
            (Some(own), Some(other)) => Some((own.0.min(other.0), own.1.max(other.1))),
            (own, other) => own.or(other),
        };
        self.windows.extend_from_slice(&other.windows);
        self.waited_ticks += other.waited_ticks;
        self.slices += other.slices;
        self.ticks += other.ticks;
        self.idle.ns += other.idle.ns;
        self.idle.lost_ns += other.idle.lost_ns;
        self.wall_ns += other.wall_ns;
        self.usage = self.usage.plus(other.usage);
        self.heap.add(other.heap);
        self.counts
            .resize(self.counts.len().max(other.counts.len()), Count::default());
        for (own, other) in self.counts.iter_mut().zip(&other.counts) {
            own.value += other.value;
            own.enabled_ns += other.enabled_ns;
            own.running_ns += other.running_ns;
        }
    }
}

/// The readings nest, the most exact innermost: scheduler, PMU, wall clock, heap, and last the
/// counter, which the recorder reads in line.
#[derive(Debug)]
pub(super) struct Meter {
    pub clock: Clock,
    pub counters: Counters,
    counts_heap: bool,
    /// Whether the thread is no worker of a team.
    is_alone: bool,
    /// Whether it shares its CPU with other workers.
    pub is_crowded: bool,
    /// When the open span counts from, if that was before the thread had the CPU.
    pub backdated: Option<u64>,
    /// The same for its end.
    pub cut_at: Option<u64>,
    pub opened_usage: Usage,
    opened_wall: Instant,
    opened_counts: Vec<Count>,
    span: Totals,
    /// What an empty span reads.
    pub empty_ticks: f64,
    /// `None` for an event that has not yet run through one; its counts are then left out.
    empty_counts: Vec<Option<f64>>,
    /// What a tick of waiting for a joint start adds to each event.
    waiting_counts: Vec<f64>,
    /// Some sandboxes advance a thread's CPU clock only at timer ticks.
    cpu_clock_is_fine: bool,
}

impl Meter {
    pub fn new(events: &[Event], is_alone: bool) -> io::Result<Self> {
        let counters = Counters::open(events)?;
        let counts = vec![Count::default(); counters.names.len()];
        Ok(Self {
            clock: Clock::get(),
            counts_heap: Heap::is_counted(),
            is_alone,
            is_crowded: false,
            backdated: None,
            cut_at: None,
            opened_usage: Usage::default(),
            opened_wall: Instant::now(),
            opened_counts: counts.clone(),
            empty_ticks: 0.0,
            empty_counts: vec![None; counts.len()],
            waiting_counts: vec![0.0; counts.len()],
            cpu_clock_is_fine: false,
            span: Totals {
                spans: 1,
                counts,
                ..Totals::default()
            },
            counters,
        })
    }

    /// Learns from empty spans what to subtract from full ones, and says if it knows that for
    /// every event.
    pub fn zero_on(&mut self, empty: &[Totals]) -> bool {
        self.empty_ticks = midmean(empty.iter().map(|span| span.ticks as f64)).unwrap_or_default();
        for (event, zero) in self.empty_counts.iter_mut().enumerate() {
            let counts = empty.iter().filter_map(|span| span.counts.get(event));
            let whole = counts.filter(|count| count.running_ns >= count.enabled_ns.max(1));
            *zero = zero.or(midmean(whole.map(|count| count.value as f64)));
        }
        let advanced = empty.iter().filter(|span| span.usage.cpu_ns > 0).count();
        self.cpu_clock_is_fine = advanced * 2 > empty.len();
        self.empty_counts.iter().all(Option::is_some)
    }

    /// Learns what waiting adds to each event, from empty spans that began with a wait.
    pub fn zero_on_waits(&mut self, waited: &[Totals]) {
        for (event, zero) in self.empty_counts.iter().enumerate() {
            let rate = |span: &Totals| {
                let (count, _) = scaled(span.counts.get(event)?)?;
                (span.waited_ticks > 0).then_some((count - (*zero)?) / span.waited_ticks as f64)
            };
            let rate = midmean(waited.iter().filter_map(rate));
            self.waiting_counts[event] = rate.unwrap_or_default().max(0.0);
        }
    }

    /// Begins a span. `wait` returns the ticks that it waited for a joint start. It runs after
    /// all system calls, whose length varies too much for such a start.
    pub fn open(&mut self, wait: impl FnOnce() -> u64) -> io::Result<()> {
        self.opened_usage = Usage::now(self.is_alone);
        self.counters.read(&mut self.opened_counts)?;
        self.span.waited_ticks = wait();
        self.opened_wall = Instant::now();
        Heap::reset();
        slices::open();
        Ok(())
    }

    /// Ends the span that ran between two readings of the counter, and adds it to `totals`.
    pub fn close(&mut self, from: u64, to: u64, idle: Idle, totals: &mut Totals) -> io::Result<()> {
        let gaps = slices::close();
        let (heap, span) = (Heap::now(), &mut self.span);
        span.wall_ns = self.opened_wall.elapsed().as_nanos() as u64;
        self.counters.read(&mut span.counts)?;
        let usage = Usage::now(self.is_alone);

        let late_ticks = self
            .backdated
            .map_or(0, |agreed| from.saturating_sub(agreed));
        let (from, late_ns) = (
            from - late_ticks,
            late_ticks as f64 * self.clock.ns_per_tick,
        );
        let over_ticks = self.cut_at.take().map_or(0, |end| to.saturating_sub(end));
        let (to, over_ns) = (to - over_ticks, over_ticks as f64 * self.clock.ns_per_tick);
        span.wall_ns = (span.wall_ns + late_ns as u64).saturating_sub(over_ns as u64);
        span.idle = idle;
        if idle.ns > 0.0 {
            // The idle time holds the timer's own cost, which comes off each span anyway.
            span.idle.ns += late_ns - self.empty_ticks * self.clock.ns_per_tick;
        }
        span.window = Some((from, to));
        span.slices = gaps.count;
        span.ticks = to.saturating_sub(from).saturating_sub(gaps.ticks);
        span.wall_ns = span
            .wall_ns
            .saturating_sub((gaps.ticks as f64 * self.clock.ns_per_tick) as u64);
        span.usage = usage.since(self.opened_usage).since(gaps.usage);
        span.heap = heap.into();
        for (count, opened) in span.counts.iter_mut().zip(&self.opened_counts) {
            count.value = count.value.saturating_sub(opened.value);
            count.enabled_ns = count.enabled_ns.saturating_sub(opened.enabled_ns);
            count.running_ns = count.running_ns.saturating_sub(opened.running_ns);
        }
        totals.add(span);
        if !self.is_alone {
            totals.windows.push((from, to));
        }
        Ok(())
    }

    /// The cost of an empty span, or one step of the clock if that is more.
    pub fn timer_ns(&self) -> f64 {
        (self.empty_ticks * self.clock.ns_per_tick).max(self.clock.step_ns())
    }

    /// With the timer's own cost.
    pub fn last_span_ns(&self) -> f64 {
        self.span.ticks as f64 * self.clock.ns_per_tick
    }

    /// Whether a sleep in a span would show, so that it is not taken for cycles.
    pub fn sees_sleep(&self) -> bool {
        COUNTS_SWITCHES || self.cpu_clock_is_fine
    }

    /// The parts of a record that these clocks know.
    pub fn record(&self, totals: &Totals) -> Record {
        let spans = totals.spans as f64;
        let idle_ticks = totals.idle.ns / self.clock.ns_per_tick;
        let ticks = (totals.ticks as f64 - spans * self.empty_ticks - idle_ticks).max(0.0);
        let off_cpu_ns = match (self.cpu_clock_is_fine, totals.usage.sleeps) {
            (true, _) => totals.wall_ns.saturating_sub(totals.usage.cpu_ns),
            (false, 0) => 0,
            (false, _) => totals.wall_ns,
        };
        let idle_off_cpu_ns = off_cpu_ns.min(totals.idle.lost_ns as u64);
        let mut record = Record {
            ns: rounded(ticks * self.clock.ns_per_tick, 1e2),
            ticks: self.clock.is_counter.then(|| rounded(ticks, 1e2)),
            wall_ns: Some(totals.wall_ns),
            pauses: totals.spans.saturating_sub(1),
            idle_ns: rounded(totals.idle.ns.max(0.0), 1e2),
            idle_off_cpu_ns,
            off_cpu_ns: off_cpu_ns - idle_off_cpu_ns,
            other_threads_ns: match totals.usage.other_threads_ns() {
                _ if self.is_crowded => off_cpu_ns,
                ns if ns > MIN_OTHER_THREADS_NS * (totals.spans + totals.slices) => ns,
                _ => 0,
            },
            preemptions: totals.usage.preemptions,
            sleeps: totals.usage.sleeps,
            page_faults: totals.usage.page_faults,
            switches_unknown: !COUNTS_SWITCHES,
            slices: totals.slices,
            ..Record::default()
        };
        // Events cannot tell a paced loop's operations from its waits.
        let events = self
            .counters
            .names
            .iter()
            .zip(&self.empty_counts)
            .filter(|_| totals.idle.ns == 0.0);
        for (event, ((name, zero), count)) in events.zip(&totals.counts).enumerate() {
            if let (Some(zero), Some((total, share))) = (zero, scaled(count)) {
                let waiting = totals.waited_ticks as f64 * self.waiting_counts[event];
                let total = rounded((total - spans * zero - waiting).max(0.0), 1e2);
                record.counters.insert(name.clone(), total);
                record
                    .multiplexed
                    .extend((share < 1.0).then(|| (name.clone(), share)));
            }
        }
        if self.counts_heap {
            let heap = [
                (ALLOCATIONS, totals.heap.allocations),
                (ALLOCATED_BYTES, totals.heap.bytes),
            ];
            record
                .counters
                .extend(heap.map(|(name, count)| (name.to_owned(), count as f64)));
        }
        record
    }
}

/// A count as if the event had run throughout, and the share that it did. `None` if it never ran.
fn scaled(count: &Count) -> Option<(f64, f64)> {
    let share = (count.running_ns as f64 / count.enabled_ns as f64).min(1.0);
    (count.running_ns > 0).then(|| (count.value as f64 / share, share))
}

/// Digits far below the clock's resolution would double the size of a saved run.
pub(super) fn rounded(value: f64, per_unit: f64) -> f64 {
    (value * per_unit).round() / per_unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplexed_count_is_scaled_and_one_that_never_ran_is_absent() {
        let count = |running_ns| Count {
            value: 100,
            enabled_ns: 1000,
            running_ns,
        };
        assert_eq!(scaled(&count(1000)), Some((100.0, 1.0)));
        assert_eq!(scaled(&count(250)), Some((400.0, 0.25)));
        assert_eq!(scaled(&count(0)), None);
    }

    #[test]
    fn an_event_counts_only_once_its_empty_reading_is_known() {
        let span = |value, running_ns| Totals {
            spans: 1,
            counts: vec![Count {
                value,
                enabled_ns: 100,
                running_ns,
            }],
            ..Totals::default()
        };
        let mut meter = Meter::new(&[], true).unwrap();
        (meter.counters.names, meter.empty_counts) = (vec!["branches".into()], vec![None]);
        meter.waiting_counts = vec![0.0];
        assert!(!meter.zero_on(&[span(0, 0), span(150, 50)]));
        assert_eq!(meter.record(&span(1300, 100)).counter("branches"), None);
        assert!(meter.zero_on(&[span(0, 0), span(300, 100)]));
        assert_eq!(
            meter.record(&span(1300, 100)).counter("branches"),
            Some(1000.0)
        );
        let after_waiting = |waited_ticks, value| Totals {
            waited_ticks,
            ..span(value, 100)
        };
        meter.zero_on_waits(&[after_waiting(2000, 400)]);
        let record = meter.record(&after_waiting(4000, 1500));
        assert_eq!(record.counter("branches"), Some(1000.0));
    }

    #[test]
    fn the_timers_own_cost_comes_off_once_a_span() {
        let span = |ticks| Totals {
            spans: 1,
            ticks,
            ..Totals::default()
        };
        let mut meter = Meter::new(&[], true).unwrap();
        meter.clock = Clock::wall();
        meter.zero_on(&[span(50), span(50), span(9000)]);
        let mut totals = span(1050);
        totals.add(&span(2050));
        let record = meter.record(&totals);
        assert_eq!((record.ns, record.pauses, record.ticks), (3000.0, 1, None));
    }
}
