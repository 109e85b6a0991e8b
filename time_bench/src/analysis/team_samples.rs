//! What the workers of a concurrent run did in each sample.

use super::grouped;
use crate::model::{Record, Row, sort_by};

/// What some workers recorded in one sample.
pub(super) type TeamSample<'a> = Vec<(&'a Row, &'a Record)>;

pub(super) fn samples<'a>(rows: &[&'a Row]) -> Vec<TeamSample<'a>> {
    let records = (rows.iter()).flat_map(|&row| row.raw.records.iter().map(move |r| (row, r)));
    let mut samples = grouped(records, |(_, record)| (record.process, record.sample));
    let place = |sample: &TeamSample| (sample[0].1.process, sample[0].1.sample);
    sort_by(&mut samples, &|a, b| place(a).cmp(&place(b)));
    samples
}

pub(super) fn extremes(
    sample: &TeamSample,
    time: impl Fn(&Record) -> Option<f64>,
) -> Option<(f64, f64)> {
    (sample.iter()).try_fold((f64::MAX, f64::MIN), |(least, most), (_, record)| {
        time(record).map(|time| (least.min(time), most.max(time)))
    })
}

/// From the first start to the last stop, as if every worker's pauses had come at the end.
pub(super) fn length_ns(sample: &TeamSample) -> Option<f64> {
    let (first_start, _) = extremes(sample, |record| record.start_ns)?;
    let (_, last_stop) = extremes(sample, |record| Some(record.start_ns? + record.span_ns()))?;
    Some(last_stop - first_start)
}

/// How long any worker was timed for, in a sample of all of them.
pub(super) fn team_ns(sample: &TeamSample) -> Option<f64> {
    let is_our_clock = sample.iter().all(|(_, record)| record.wall_ns.is_some());
    let coverage = sample.iter().find_map(|(_, record)| record.coverage);
    let Some(coverage) = coverage.filter(|_| is_our_clock) else {
        return length_ns(sample);
    };
    // The coverage holds the timer's own cost once a span, and the workers' times do not.
    let (_, longest_ns) = extremes(sample, |record| Some(record.span_ns()))?;
    Some(longest_ns * coverage.any_ns / coverage.longest_ns)
}

/// The sum of `per_op` over a role's operations, for the role where that is least. It is what gets
/// through a pipeline, where a sum over the roles would count each item once for each.
pub(super) fn of_slowest_role(
    sample: &TeamSample,
    per_op: &dyn Fn(&Row) -> Option<f64>,
) -> Option<f64> {
    let mut least = None;
    for role in grouped(sample.iter().copied(), |&(row, _)| row.role()) {
        let mut done = 0.0;
        for (row, record) in role {
            if let (Some(_), Some(amount)) = (row.figures.ns_per_op, per_op(row)) {
                done += record.ops as f64 * amount;
            }
        }
        if done > 0.0 {
            least = Some(done.min(least.unwrap_or(done)));
        }
    }
    least
}
