//! The totals of concurrent runs, from their workers' rows.

use std::collections::{HashMap, HashSet};

use super::team_rows::{counts_differ, pooled};
use super::team_samples::{TeamSample, extremes, length_ns, of_slowest_role, samples, team_ns};
use super::{grouped, latency};
use crate::model::{
    ALLOCATED_BYTES, ALLOCATIONS, ConcurrentRun, Cost, Estimate, Key, PEAK_BYTES, Record,
    RoleSummary, Row,
};
use crate::stats::mean;
use crate::stats::sorted;

/// A summary of each concurrent run that `rows` holds.
pub(crate) fn summarise(rows: &[Row]) -> Vec<ConcurrentRun> {
    let workers = rows.iter().filter(|row| row.subject.cpus.is_some());
    let runs = grouped(workers, |&row| {
        (Key::of_row(row).run(), row.arm(), row.side(), row.cpus())
    });
    let mut runs: Vec<_> = runs.iter().filter_map(|rows| run(rows)).collect();
    add_speedups(&mut runs);
    runs
}

fn run(rows: &[&Row]) -> Option<ConcurrentRun> {
    let wholes: Vec<&Row> = rows
        .iter()
        .copied()
        .filter(|r| r.subject.phase.is_none())
        .collect();
    let samples = samples(&wholes);
    let among_several = |measure: fn(&TeamSample) -> Option<f64>| {
        over_samples(&samples, measure).filter(|_| wholes.len() > 1)
    };
    let roles = grouped(rows.iter().copied(), |&row| {
        (&row.subject.role, &row.subject.phase)
    });
    Some(ConcurrentRun {
        name: rows[0].subject.name.clone(),
        step: rows[0].subject.step,
        arm: rows[0].subject.arm.clone(),
        side: rows[0].subject.side.clone(),
        cpus: rows[0].subject.cpus.clone()?,
        pairwise: rows[0].subject.pairwise,
        threads_per_cpu: rows[0].subject.threads_per_cpu,
        ops_per_s: throughput(&samples, team_ns, |_| Some(1e9)),
        gb_per_s: throughput(&samples, team_ns, |row| Some(row.subject.bytes? as f64)),
        start_skew_ns: among_several(|sample| {
            let (first, last) = extremes(sample, |record| record.start_ns)?;
            // Workers that share CPUs are all timed from the agreed start.
            Some(last - first).filter(|_| sample[0].0.subject.thread.is_none())
        }),
        overlap: among_several(overlap),
        // At a fixed rate, all do as much.
        fairness: among_several(fairness).filter(|_| wholes[0].rate().is_none()),
        sleeps_per_op: sleeps_per_op(&wholes),
        speedup: None,
        efficiency: None,
        roles: roles.iter().map(|rows| role(rows)).collect(),
    })
}

fn role(rows: &[&Row]) -> RoleSummary {
    let (samples, cost) = (samples(rows), average_cost(rows));
    RoleSummary {
        role: rows[0].subject.role.clone(),
        phase: rows[0].subject.phase.clone(),
        workers: rows.len(),
        ns_per_op: cost.ns_per_op,
        tsc_per_op: cost.tsc_per_op,
        cycles_per_op: cost.cycles_per_op,
        cycles_source: cost.cycles_source,
        ops_per_s: throughput(&samples, length_ns, |_| Some(1e9)),
        gb_per_s: throughput(&samples, length_ns, |row| Some(row.subject.bytes? as f64)),
        latency_ns: latency::percentiles(rows),
        asleep_share: mean(
            rows.iter()
                .map(|row| row.figures.asleep_share.unwrap_or_default()),
        )
        .filter(|&share| share > 0.0),
    }
}

fn overlap(sample: &TeamSample) -> Option<f64> {
    if let Some(coverage) = sample.iter().find_map(|(_, record)| record.coverage) {
        return Some(coverage.all_ns / coverage.any_ns);
    }
    let (first_start, last_start) = extremes(sample, |record| record.start_ns)?;
    let (first_stop, last_stop) = extremes(sample, |record| record.stop_ns)?;
    Some(((first_stop - last_start) / (last_stop - first_start)).max(0.0))
}

fn fairness(sample: &TeamSample) -> Option<f64> {
    let mut least = None;
    for role in grouped(sample.iter().copied(), |&(row, _)| row.role()) {
        let rate =
            |record: &Record| (record.ns > 0.0).then(|| record.ops as f64 / record.span_ns());
        let (slowest, quickest) = extremes(&role, rate)?;
        if role.len() > 1 && quickest > 0.0 {
            least = Some((slowest / quickest).min(least.unwrap_or(1.0)));
        }
    }
    least
}

fn sleeps_per_op(rows: &[&Row]) -> Option<f64> {
    let (mut sleeps, mut ops) = (0.0, 0.0);
    for record in rows.iter().flat_map(|row| &row.raw.records) {
        (sleeps, ops) = (sleeps + record.sleeps as f64, ops + record.ops as f64);
    }
    (sleeps > 0.0 && ops > 0.0).then(|| sleeps / ops)
}

/// The average cost of one or more rows that do the same work. It is made from their estimates,
/// since an average within each sample would be spoiled whenever any one worker was held up.
pub(crate) fn average_cost(rows: &[&Row]) -> Cost {
    if counts_differ(rows) {
        return Cost {
            stretch_operations: rows.iter().filter_map(|row| row.stretch_operations()).max(),
            peak_bytes: peak_bytes(rows),
            ..average_cost(&[&pooled(rows)])
        };
    }
    let average = |of_row: fn(&Row) -> Option<Estimate>| {
        let estimates: Option<Vec<_>> = rows.iter().map(|row| of_row(row)).collect();
        Estimate::average(&estimates?)
    };
    let source = rows[0].figures.cycles_source;
    let source = source.filter(|_| rows.iter().all(|row| row.figures.cycles_source == source));
    let processes = rows.iter().flat_map(|row| row.raw.processes());
    Cost {
        ns_per_op: average(Row::ns_per_op),
        tsc_per_op: average(Row::tsc_per_op),
        cycles_per_op: source.and(average(Row::cycles_per_op)),
        cycles_source: source,
        instructions_per_op: average(Row::instructions_per_op),
        instructions_source: rows[0].figures.instructions_source,
        allocations_per_op: average(|row| Some(row.counter(ALLOCATIONS)?.per_op)),
        allocated_bytes_per_op: average(|row| Some(row.counter(ALLOCATED_BYTES)?.per_op)),
        peak_bytes: peak_bytes(rows),
        stretch_operations: rows.iter().filter_map(|row| row.stretch_operations()).max(),
        processes: HashSet::<u32>::from_iter(processes.map(|records| records[0].process)).len(),
    }
}

/// The highest peak that several samples of any worker reached, and as `high` the highest of all.
/// A typical sample would miss a rare operation that needs much more.
pub(super) fn peak_bytes(rows: &[&Row]) -> Option<Estimate> {
    const SEVERAL: usize = 5;
    let records = rows.iter().flat_map(|row| row.records());
    let peaks = sorted(records.filter_map(|record| record.metric(PEAK_BYTES)));
    let high = *peaks.last()?;
    let recurring = peaks[peaks.len() - SEVERAL.min(peaks.len().div_ceil(2))];
    Some(Estimate {
        median: recurring,
        low: recurring,
        high,
        mean: recurring,
    })
}

fn over_samples(
    samples: &[TeamSample],
    measure: impl Fn(&TeamSample) -> Option<f64>,
) -> Option<Estimate> {
    Estimate::of((samples.iter()).filter_map(|s| Some((s[0].1.process, measure(s)?))))
}

/// The sum of `per_op` over the operations, a nanosecond of the samples' `length`. Adding up the
/// workers' own rates would overstate it whenever they do not overlap.
fn throughput(
    samples: &[TeamSample],
    length: fn(&TeamSample) -> Option<f64>,
    per_op: impl Fn(&Row) -> Option<f64>,
) -> Option<Estimate> {
    let ns_per_unit = over_samples(samples, |sample| {
        Some(length(sample)? / of_slowest_role(sample, &per_op)?)
    });
    ns_per_unit?.rate_of(1.0)
}

fn add_speedups(runs: &mut [ConcurrentRun]) {
    let key = |run: &ConcurrentRun| {
        (
            run.name.clone(),
            run.step,
            run.arm.clone(),
            run.side.clone(),
            run.threads_per_cpu,
        )
    };
    let mut sweeps: HashMap<_, (Option<Estimate>, usize)> = HashMap::new();
    for run in runs.iter() {
        let (alone, count) = sweeps.entry(key(run)).or_default();
        *alone = alone.or(run.ops_per_s.filter(|_| run.cpus.len() == 1));
        *count += 1;
    }
    // One worker cannot stand for several roles.
    for run in runs.iter_mut().filter(|run| run.has_one_role()) {
        if let ((Some(alone), 2..), Some(own)) = (sweeps[&key(run)], run.ops_per_s) {
            run.speedup = Some(own.median / alone.median);
            run.efficiency = run.speedup.map(|speedup| speedup / run.cpus.len() as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::worker;

    #[test]
    fn roles_are_averaged_apart_and_throughput_is_that_of_the_slowest() {
        let rows = [
            worker("0-2", 0, "push", 10.0, 0.0),
            worker("0-2", 1, "pop", 40.0, 0.0),
            worker("0-2", 2, "push", 20.0, 2000.0),
        ];
        let [run] = &summarise(&rows)[..] else {
            panic!("one run")
        };
        let roles = run
            .roles
            .iter()
            .map(|r| (r.role().unwrap(), r.workers, r.ns_per_op.unwrap().median));
        assert_eq!(
            roles.collect::<Vec<_>>(),
            [("push", 2, 15.0), ("pop", 1, 40.0)]
        );
        assert_eq!(run.ops_per_s.unwrap().median.round(), 25e6);
        assert_eq!(run.start_skew_ns.unwrap().median, 2000.0);
        assert_eq!(run.overlap.unwrap().median, 0.2);
        assert_eq!((run.gb_per_s, run.speedup), (None, None));
    }

    #[test]
    fn a_roles_cost_lies_among_its_workers_though_they_are_held_up_in_turn() {
        let mut rows = [0, 1].map(|cpu| worker("0-1", cpu, "add", 10.0, 0.0));
        for (row, samples) in rows.iter_mut().zip([0..4, 4..8]) {
            row.raw.records[samples]
                .iter_mut()
                .for_each(|record| record.ns *= 50.0);
            crate::analysis::row::summarise(row);
        }
        assert_eq!(summarise(&rows)[0].roles[0].ns_per_op.unwrap().median, 10.0);
    }

    #[test]
    fn fairness_is_within_a_role() {
        let rows = [
            worker("0-2", 0, "push", 10.0, 0.0),
            worker("0-2", 1, "pop", 400.0, 0.0),
            worker("0-2", 2, "push", 40.0, 0.0),
        ];
        assert_eq!(summarise(&rows)[0].fairness.unwrap().median, 0.25);
        assert_eq!(summarise(&rows[..2])[0].fairness, None);
    }

    #[test]
    fn workers_that_are_timed_in_each_others_pauses_do_not_overlap() {
        let mut rows = [0, 1].map(|cpu| worker("0-1", cpu, "add", 10.0, 0.0));
        for record in &mut rows[0].raw.records {
            record.coverage = Some(crate::model::Coverage {
                all_ns: 0.0,
                any_ns: 22_000.0,
                longest_ns: 11_000.0,
            });
        }
        let run = &summarise(&rows)[0];
        assert_eq!(run.overlap.unwrap().median, 0.0);
        assert_eq!(run.ops_per_s.unwrap().median.round(), 1e8);
    }

    #[test]
    fn workers_that_take_turns_are_no_faster_than_one() {
        let rows = [
            worker("0", 0, "add", 10.0, 0.0),
            worker("0-1", 0, "add", 10.0, 0.0),
            worker("0-1", 1, "add", 10.0, 10_000.0),
        ];
        let runs = summarise(&rows);
        assert_eq!((runs[0].speedup, runs[0].overlap), (Some(1.0), None));
        assert_eq!(
            (runs[1].speedup, runs[1].efficiency),
            (Some(1.0), Some(0.5))
        );
        assert_eq!(runs[1].overlap.unwrap().median, 0.0);
    }
}
