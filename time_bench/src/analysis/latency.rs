//! From the latencies of single calls to a row's histograms, percentiles and warnings.

use std::collections::HashMap;

use super::calm;
use crate::model::{Histogram, Kind, Latency, LatencySample, Row, Series, Warning};
use crate::stats::blocks;
use crate::stats::calm::is_full;

/// A percentile needs this many operations beyond it.
const MIN_BEYOND: f64 = 10.0;
/// One process's samples are kept in this many stretches, for an interval within that process.
const BLOCKS: usize = 16;
/// Less than this is the two clocks' jitter.
const MIN_STOLEN_NS: f64 = 2000.0;
/// A worker of an open loop that loses this much may leave others with a backlog.
const MIN_HOLD_UP_NS: f64 = 20e3;

/// For each call, the most time that was taken from any worker. A worker that loses its CPU while
/// it holds a lock holds the others up for as long.
pub(crate) fn stolen_by_call<'a>(
    samples: impl Iterator<Item = &'a LatencySample>,
) -> HashMap<u32, f64> {
    let mut stolen = HashMap::new();
    for sample in samples.filter(|sample| sample.phase.is_none()) {
        let most: &mut f64 = stolen.entry(sample.call).or_default();
        *most = most.max(sample.stolen_ns);
    }
    stolen
}

/// Gives `series` the histograms of those of `samples` that are its own.
pub(crate) fn gather(series: &mut Series, samples: &[LatencySample], stolen: &HashMap<u32, f64>) {
    let Series {
        subject,
        raw,
        given,
    } = series;
    let is_own = |s: &&LatencySample| s.phase == subject.phase && s.histogram.operations() > 0;
    let mut own: Vec<&LatencySample> = samples.iter().filter(is_own).collect();
    if own.is_empty() {
        return;
    }
    let (calm, _) = calm::assess(subject, raw, given.calm_width);
    // A busy sibling slows some samples and not others, which would pass for a tail.
    let mut is_disturbed = false;
    if let Some(calm) = calm.filter(|calm| calm.processes.is_some()) {
        let is_calm = |s: &&LatencySample| s.core_width.is_some_and(|w| is_full(w, calm.width));
        is_disturbed = own.iter().copied().filter(is_calm).count() < own.len().div_ceil(2).min(8);
        own.retain(|sample| is_disturbed || is_calm(sample));
    }
    let stolen_in = |sample: &LatencySample| stolen.get(&sample.call).copied().unwrap_or_default();
    // With hardly any other calls left, the figures are those of a busy machine, and that is warned of.
    let is_held_up = |sample: &LatencySample| stolen_in(sample) > MIN_HOLD_UP_NS;
    let can_choose = 10 * own.iter().filter(|sample| !is_held_up(sample)).count() >= own.len();
    for (block, samples) in (0..).zip(blocks(&own, BLOCKS)) {
        let mut histograms = Vec::new();
        for sample in samples {
            let histogram = sample.histogram.clone();
            histograms.push(match (subject.rate, &subject.cpus) {
                (None, _) => without_preempted(histogram, stolen_in(sample)),
                (Some(_), Some(_)) if can_choose && is_held_up(sample) => all_preempted(histogram),
                // A single thread has left stolen time out of its schedule.
                (Some(_), _) => histogram,
            });
        }
        let sum = Histogram::sum(&histograms).map(|sum| Histogram {
            block,
            is_disturbed,
            ..sum
        });
        raw.histograms.extend(sum);
    }
}

/// Sets apart the operations that `stolen_ns` accounts for. The kernel tells only how much time a
/// sample lost. So each time we take the shortest operation that exceeds the usual one by all that
/// is left, or else the longest.
fn without_preempted(mut histogram: Histogram, mut stolen_ns: f64) -> Histogram {
    // Of one or two operations, the median may be the very one that was hit.
    let usual_ns = histogram
        .percentile(0.5)
        .filter(|_| histogram.operations() > 2);
    let usual_ns = usual_ns.unwrap_or_default();
    let counts = &mut histogram.counts;
    while stolen_ns > MIN_STOLEN_NS && !counts.is_empty() {
        let could_hold = counts.partition_point(|bucket| bucket.0 < usual_ns + 0.9 * stolen_ns);
        let place = could_hold.min(counts.len() - 1);
        let ns = counts[place].0;
        // It fell between two operations, or hardly lengthened the one that it hit.
        if ns - usual_ns < stolen_ns / 8.0 || ns > 10.0 * stolen_ns {
            break;
        }
        histogram.preempted_ns.push(ns);
        stolen_ns -= ns - usual_ns;
        counts[place].1 -= 1;
        counts.retain(|bucket| bucket.1 > 0);
    }
    histogram
}

/// In an open loop, a preemption delays an unknown number of the operations after it.
fn all_preempted(histogram: Histogram) -> Histogram {
    Histogram {
        preempted_ns: Vec::from_iter(histogram.counts.last().map(|longest| longest.0)),
        queued_behind: histogram.operations().saturating_sub(1),
        counts: Vec::new(),
        ..histogram
    }
}

/// The histograms that count: those from a calm core, if there are any.
pub(crate) fn counted<'a>(rows: &[&'a Row]) -> Vec<&'a Histogram> {
    let mut all = Vec::from_iter(rows.iter().flat_map(|row| &row.raw.histograms));
    if all.iter().any(|one| !one.is_disturbed) {
        all.retain(|one| !one.is_disturbed);
    }
    all
}

/// Over all operations of these rows.
pub(crate) fn percentiles(rows: &[&Row]) -> Option<Latency> {
    let all = Histogram::sum(counted(rows))?;
    let operations = all.operations();
    let at = |share: f64| {
        let beyond = (1.0 - share) * operations as f64;
        all.percentile(share)
            .filter(|_| beyond + 1e-6 >= MIN_BEYOND)
    };
    Some(Latency {
        p50: at(0.5),
        p90: at(0.9),
        p99: at(0.99),
        p999: at(0.999),
        max: all.counts.last()?.0.max(all.floor_ns),
        floor: all.floor_ns,
        operations,
        preempted: (all.preempted_ns.len() as u64).saturating_add(all.queued_behind),
        preempted_max: all.preempted_ns.iter().copied().reduce(f64::max),
    })
}

pub(super) fn is_disturbed(row: &Row) -> bool {
    counted(&[row]).iter().any(|one| one.is_disturbed)
}

/// About the rows of one call of a runner.
pub(super) fn doubt(rows: &[&Row]) -> Option<Warning> {
    let first = rows[0];
    let was_asked = (first.raw.conditions.as_ref()).is_some_and(|met| met.times_singly);
    let has_none = rows.iter().all(|row| row.latency_ns().is_none());
    let message = "its loop times no single operations; use iter, or call time_one in the loop";
    (was_asked && has_none && first.rate().is_none())
        .then(|| Warning::about(first.name(), first.step(), Kind::NoLatency, message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{merge::merge, synthetic::records};

    /// Of 100 operations, 98 take 100 ns and two take 2 µs.
    fn sample(call: u32, more_ns: &[f64]) -> LatencySample {
        LatencySample {
            call,
            core_width: Some(6.0),
            histogram: Histogram::of(&[&[100.0; 98][..], &[2000.0; 2], more_ns].concat()),
            ..LatencySample::default()
        }
    }

    fn row_of(samples: &[LatencySample], others: &[LatencySample]) -> Row {
        let mut series = Series::default();
        series.given.calm_width = Some(6.0);
        series.raw.records = records(9, 100.0);
        for record in &mut series.raw.records {
            record.core_width = Some(6.0);
        }
        let stolen = stolen_by_call(samples.iter().chain(others));
        gather(&mut series, samples, &stolen);
        merge(vec![series], &mut Vec::new()).remove(0)
    }

    #[test]
    fn a_percentile_needs_ten_operations_beyond_it() {
        let of = |calls| {
            let samples = Vec::from_iter((0..calls).map(|call| sample(call, &[])));
            let found = row_of(&samples, &[]).figures.latency_ns.unwrap();
            [found.p90, found.p99, found.p999]
        };
        assert_eq!(of(9), [Some(100.0), None, None]);
        assert_eq!(of(10), [Some(100.0), Some(2000.0), None]);
        assert_eq!(of(100), [Some(100.0), Some(2000.0), Some(2000.0)]);
    }

    #[test]
    fn a_preemption_of_any_worker_is_kept_apart_from_the_codes_own_tail() {
        let samples = [sample(0, &[65_536.0, 4_194_304.0]), sample(1, &[32_768.0])];
        let holder = LatencySample {
            stolen_ns: 64_000.0,
            ..sample(0, &[])
        };
        let found = row_of(&samples, &[holder]).figures.latency_ns.unwrap();
        assert_eq!((found.preempted, found.preempted_max), (1, Some(65_536.0)));
        assert_eq!((found.max, found.operations), (4_194_304.0, 202));
    }

    #[test]
    fn a_short_preemption_of_long_operations_takes_the_one_that_it_lengthened() {
        let histogram = Histogram::of(&[8064.0, 8192.0, 8192.0, 8192.0, 12_288.0]);
        assert_eq!(
            without_preempted(histogram, 4000.0).preempted_ns,
            [12_288.0]
        );
    }

    #[test]
    fn a_preemption_between_operations_takes_none_away() {
        let histogram = sample(0, &[]).histogram;
        assert_eq!(without_preempted(histogram.clone(), 3e6), histogram);
    }

    #[test]
    fn samples_beside_a_busy_sibling_count_only_if_there_are_no_others() {
        let busy = |call| LatencySample {
            core_width: Some(3.0),
            ..sample(call, &[4096.0])
        };
        let mixed = Vec::from_iter((0..40).map(|n| if n < 30 { busy(n) } else { sample(n, &[]) }));
        let (some_calm, none_calm) = (row_of(&mixed, &[]), row_of(&mixed[..30], &[]));
        assert_eq!(some_calm.figures.latency_ns.unwrap().max, 2000.0);
        assert_eq!(percentiles(&[&some_calm, &none_calm]).unwrap().max, 2000.0);
        assert!(!is_disturbed(&some_calm) && is_disturbed(&none_calm));
    }
}
