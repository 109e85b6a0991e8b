//! How two builds are to be paired, by what each did alone.

use crate::analysis::unprepared::is_learned;
use crate::harness::driver::{Benchmark, NEW, OLD, Pairing, Programs, SharedRun};
use crate::model::{Key, Record, Samples, Series};
use crate::run::protocol::Measured;
use crate::stats::median;
use crate::sys::memory;

/// How long each side of a pair samples a run for, unless something calls for more.
const SIDE_NS: f64 = 2.8e6;
const MIN_SLICED_NS: f64 = 1e6;
/// Slices only add to the time of an operation that computes, and halve that of one that polls.
const LEAST_SLICED_SHARE: f64 = 0.65;
/// Two live processes may take this much of the memory that is available.
const MEMORY_SHARE: f64 = 0.8;

/// Why the two builds cannot take turns, if that is plain already.
pub(super) fn obstacle(firsts: [&Measured; 2]) -> Option<&'static str> {
    let needed: u64 = firsts.iter().filter_map(|first| first.peak_bytes).sum();
    let lacks_room = |available| needed as f64 > MEMORY_SHARE * available as f64;
    let has_own_bench = |first: &&Measured| {
        let is_ours = |label: String| first.runs.iter().any(|run| run.label == label);
        !first.samples.series.iter().map(label_of).all(is_ours)
    };
    let [old, new] = firsts;
    if memory::available_bytes().is_some_and(lacks_room) {
        Some("two live copies would not fit in memory")
    } else if firsts.iter().any(has_own_bench) {
        Some("it does not measure with the Bench that it is given")
    } else if shared_labels(old, new) != shared_labels(new, old) {
        // A process cannot go back.
        Some("the two builds run its parts in different orders")
    } else {
        None
    }
}

/// How many layouts both builds have, if they have any.
pub(crate) fn layouts_of(programs: &Programs) -> Option<usize> {
    let count = |side: usize| Some(programs[side].as_ref()?.build.layouts.as_ref()?.count());
    Some(count(OLD)?.min(count(NEW)?))
}

pub(super) fn label_of(series: &Series) -> String {
    Key::of(&series.subject).run().label()
}

/// The runs of `own` that `other` has too, in their order.
fn shared_labels<'a>(own: &'a Measured, other: &Measured) -> Vec<&'a String> {
    let labels = own.runs.iter().map(|run| &run.label);
    let is_shared = |label: &&String| other.runs.iter().any(|run| run.label == **label);
    labels.filter(is_shared).collect()
}

pub(super) fn shared_runs([old, new]: [&Measured; 2], pairing: Pairing) -> Vec<SharedRun> {
    let mut runs = Vec::new();
    for label in shared_labels(old, new) {
        runs.push(SharedRun {
            label: label.clone(),
            side_ns: side_ns(old).max(side_ns(new)),
            is_sliced: pairing == Pairing::Slices
                && can_be_sliced(old, label)
                && can_be_sliced(new, label),
            is_learned: [old, new]
                .iter()
                .any(|first| series_of(&first.samples, label).any(is_learned)),
        });
    }
    runs
}

fn series_of<'a>(samples: &'a Samples, label: &str) -> impl Iterator<Item = &'a Series> {
    (samples.series.iter()).filter(move |series| label_of(series) == label)
}

fn side_ns(first: &Measured) -> f64 {
    // Set-up that is dear is worth more samples.
    let worth_ns = first.set_up().as_nanos() as f64 / (8 * first.runs.len().max(1)) as f64;
    worth_ns.max(SIDE_NS)
}

/// Whether the run's samples are long enough to gain from slices, and can bear them: they compute
/// on one thread, and go by our clock.
fn can_be_sliced(first: &Measured, label: &str) -> bool {
    let bears = |record: &Record| {
        record.wall_ns.is_some() && !record.may_have_slept() && !record.has_helpers()
    };
    let computes = |Series { subject, raw, .. }: &Series| {
        subject.cpus.is_none()
            && !subject.waits
            && !subject.is_paced()
            && raw.records.iter().all(bears)
    };
    let is_long =
        |one: &Series| median(one.raw.records.iter().map(|record| record.ns)) > Some(MIN_SLICED_NS);
    series_of(&first.samples, label).all(computes) && series_of(&first.samples, label).any(is_long)
}

/// Whether slices have changed what an operation does. It may sleep on a lock that the other side
/// holds. Or it polls a clock or a device, gets on while the other side has the CPU, and that time
/// is lost from its cost.
pub(super) fn is_spoiled_by_slices(benchmark: &Benchmark) -> bool {
    let cost = |record: &Record| record.per_op(record.ns - record.stolen_ns());
    for side in &benchmark.sides {
        for alone in side.first.iter().flat_map(|first| &first.samples.series) {
            let paired = side.further.iter().flat_map(|samples| &samples.series);
            let same = paired.filter(|one| Key::of(&one.subject) == Key::of(&alone.subject));
            let records = same.flat_map(|one| &one.raw.records);
            let sliced = Vec::from_iter(records.filter(|record| record.slices > 0));
            // The first run may be from a busier moment, so its quickest sample counts.
            let whole_ns = alone
                .raw
                .records
                .iter()
                .filter_map(cost)
                .fold(f64::MAX, f64::min);
            let sliced_ns = median(sliced.iter().copied().filter_map(cost));
            if sliced.iter().filter(|record| record.slept()).count() * 2 > sliced.len()
                || sliced_ns.is_some_and(|ns| ns < LEAST_SLICED_SHARE * whole_ns)
            {
                return true;
            }
        }
    }
    false
}

/// Whether a shorter run would do as well: none of its settings asks for more.
pub(super) fn can_be_brief(first: &Measured) -> bool {
    !first.samples.series.iter().any(|series| {
        let settings = &series.subject.settings;
        ["time", "samples", "rate"]
            .iter()
            .any(|&name| settings.contains_key(name))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn dear_set_up_gets_longer_processes() {
        let first = |ms| Measured {
            took: Duration::from_millis(ms),
            ..Measured::default()
        };
        assert_eq!([1, 800].map(|ms| side_ns(&first(ms)) / 1e6), [2.8, 100.0]);
    }

    #[cfg(not(feature = "internal-portable"))]
    #[test]
    fn what_exceeds_the_memory_does_not_fit() {
        let [small, huge] = [1 << 20, 1 << 60].map(|bytes| Measured {
            peak_bytes: Some(bytes),
            ..Measured::default()
        });
        assert!(obstacle([&small, &huge]).is_some() && obstacle([&small, &small]).is_none());
    }
}
