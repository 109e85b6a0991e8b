//! How far the timed spans of workers that pause coincide.

use super::collector::Harvest;
use super::meter::rounded;
use crate::model::{Coverage, sort_by};
use crate::sys::clock::Clock;

/// Notes the coverage of each sample with a pause, in the first worker's record. For any other
/// sample, the records' starts and stops tell it.
pub(super) fn note_coverage(workers: &mut [Harvest]) {
    let ns_per_tick = Clock::get().ns_per_tick;
    for sample in 0..workers[0].windows.len() {
        let spans = Vec::from_iter(workers.iter().map(|worker| &worker.windows[sample][..]));
        if spans.len() > 1 && spans.iter().any(|own| own.len() > 1) {
            let own_ticks = |own: &&[(u64, u64)]| covered(&[own])[1];
            let longest = spans.iter().map(own_ticks).max().unwrap_or_default();
            let [all, any] = covered(&spans);
            let [all_ns, any_ns, longest_ns] =
                [all, any, longest].map(|ticks| rounded(ticks as f64 * ns_per_tick, 1e1));
            workers[0].series[0].raw.records[sample].coverage =
                (longest_ns > 0.0).then_some(Coverage {
                    all_ns,
                    any_ns,
                    longest_ns,
                });
        }
    }
}

/// The ticks in which all workers were timed, and those in which any was.
fn covered(spans: &[&[(u64, u64)]]) -> [u64; 2] {
    let mut edges = Vec::new();
    for &(start, stop) in spans.iter().copied().flatten() {
        edges.extend([(start, 1), (stop.max(start), -1)]);
    }
    sort_by(&mut edges, &Ord::cmp);
    let (mut timed, mut since, mut totals) = (0_isize, 0, [0, 0]);
    for (at, step) in edges {
        if timed == spans.len() as isize {
            totals[0] += at - since;
        }
        if timed > 0 {
            totals[1] += at - since;
        }
        (timed, since) = (timed + step, at);
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_timed_spans_count() {
        assert_eq!(covered(&[&[(0, 10), (20, 30)], &[(10, 20)]]), [0, 30]);
        assert_eq!(
            covered(&[&[(0, 10), (90, 100)], &[(95, 99), (2, 12)]]),
            [12, 22]
        );
    }
}
