//! Warnings about what the workers of a run did together.

use crate::model::{Comparison, ConcurrentRun, Key, Kind, RoleSummary, Row, Verdict, Warning};

/// Under this, one worker gets on at a clearly lower rate than another.
const FAIR: f64 = 0.75;
/// A role that takes this many times as long has paid for the others' gain.
const STARVED: f64 = 1.5;
/// With fewer sleeps a second of each worker than this, they cannot shape the throughput.
const MIN_SLEEPS_PER_S: f64 = 200.0;

/// About the workers of one call of a runner, whose totals are among `runs`.
pub(super) fn about_workers(rows: &[&Row], runs: &[ConcurrentRun]) -> Vec<Warning> {
    let (key, side) = (Key::of_row(rows[0]).run(), rows[0].side());
    if rows[0].raw.conditions.is_none() {
        return Vec::new();
    }
    let own = (runs.iter()).filter(|run| Key::of_run(run).run() == key && run.side() == side);
    // At a fixed rate, a worker that is done has only nothing due.
    let own = own.filter(|_| rows[0].rate().is_none());
    own.filter_map(about_overlap).collect()
}

fn about_overlap(run: &ConcurrentRun) -> Option<Warning> {
    run.overlap.filter(|overlap| overlap.median < 0.7)?;
    let arm = run.arm().map(|arm| format!("arm {arm}: "));
    let message = arm.unwrap_or_default()
        + "the workers ran together for under 70% of a sample, so some ran uncontended; \
        use iter, which stops all timers when the first is done, or free the CPUs";
    Some(Warning::about(
        &run.name,
        run.step,
        Kind::PoorOverlap,
        message,
    ))
}

/// About comparisons of concurrent arms, whose totals are in `runs`.
pub(crate) fn about_arms(comparisons: &[Comparison], runs: &[ConcurrentRun]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for comparison in comparisons.iter().filter(|c| c.phase.is_none()) {
        let warning = |kind, text| Warning::about(&comparison.name, comparison.step, kind, text);
        if let Some(how) = unfairness(comparison, runs) {
            let message = format!("{how}; weigh that against its throughput");
            warnings.push(warning(Kind::Unfair, message));
        }
        // Over several processes, such an arm wins only if it does in all.
        if comparison.candidate_cost.processes == 1 && either_sleeps(comparison, runs) {
            let message = "workers slept, which leaves the others uncontended, so another process \
                may give another verdict; run it in several, as a bench target does";
            warnings.push(warning(Kind::OneProcess, message.into()));
        }
    }
    warnings
}

/// The totals of the baseline and of the candidate, if `comparison` is of concurrent arms.
fn totals<'a>(
    comparison: &Comparison,
    runs: &'a [ConcurrentRun],
) -> Option<[&'a ConcurrentRun; 2]> {
    let of = |arm| {
        let key = Key {
            arm: Some(arm),
            ..Key::of_comparison(comparison).run()
        };
        runs.iter()
            .find(|run| run.side.is_none() && Key::of_run(run) == key)
    };
    Some([of(comparison.baseline())?, of(comparison.candidate())?])
}

pub(crate) fn either_sleeps(comparison: &Comparison, runs: &[ConcurrentRun]) -> bool {
    let sleeps_per_s = |run: &ConcurrentRun| {
        Some(run.sleeps_per_op? * run.ops_per_s?.mean / run.cpus.len() as f64)
    };
    let mut both = totals(comparison, runs).into_iter().flatten();
    both.any(|run| run.workers() > 1 && sleeps_per_s(run) > Some(MIN_SLEEPS_PER_S))
}

/// How the arm that won starves a worker or a role, if it does.
pub(crate) fn unfairness(comparison: &Comparison, runs: &[ConcurrentRun]) -> Option<String> {
    let (winner, loser) = match (totals(comparison, runs)?, comparison.verdict) {
        ([old, new], Verdict::Faster) => (new, old),
        ([old, new], Verdict::Slower) => (old, new),
        _ => return None,
    };
    let name = winner.arm()?;
    if let (Some(own), Some(other)) = (winner.fairness, loser.fairness)
        && own.median < FAIR
        && own.median < other.median - 0.1
    {
        return Some(format!(
            "{name} is less fair: its slowest worker goes at {:.0}% of its quickest one's rate",
            100.0 * own.median
        ));
    }
    let is_whole = |role: &&RoleSummary| role.phase.is_none();
    for own in winner.roles.iter().filter(is_whole) {
        let other = (loser.roles.iter().filter(is_whole)).find(|other| other.role == own.role)?;
        let ratio = own.ns_per_op?.median / other.ns_per_op?.median;
        if let Some(role) = own.role().filter(|_| ratio > STARVED) {
            return Some(format!(
                "under {name} the role {role} takes {ratio:.1} times as long"
            ));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, report, worker};
    use crate::analysis::{analyse, row};
    use crate::model::Report;

    /// Each arm is the role and the cost of two workers, which all sleep this often in a sample.
    fn compared(arms: [[(&str, f64); 2]; 2], sleeps: u64) -> Report {
        let mut rows = Vec::new();
        for (name, workers) in ["a", "b"].into_iter().zip(arms) {
            for (cpu, (role, ns)) in workers.into_iter().enumerate() {
                let mut own = worker("0-1", cpu, role, ns, 0.0).with(|own| {
                    own.subject.arm = Some(name.into());
                    own.raw.records = records(50, ns);
                });
                for record in &mut own.raw.records {
                    (record.start_ns, record.sleeps) = (Some(0.0), sleeps);
                }
                row::summarise(&mut own);
                rows.push(own);
            }
        }
        analyse(vec![report(rows).into()])
    }

    fn kinds(report: &Report) -> Vec<String> {
        let warnings = about_arms(report.comparisons(), report.concurrent());
        warnings
            .iter()
            .map(|warning| warning.kind().to_owned())
            .collect()
    }

    #[test]
    fn the_verdict_is_on_total_throughput_and_a_starved_worker_is_named() {
        let fair = [("lock", 100.0); 2];
        let quicker = compared([fair, [("lock", 80.0); 2]], 0);
        let [comparison] = quicker.comparisons() else {
            panic!("one comparison")
        };
        assert_eq!(
            (comparison.verdict, comparison.workers),
            (Verdict::Faster, Some(2))
        );
        assert_eq!(comparison.candidate_cost.ns_per_op.unwrap().median, 40.0);
        assert!(kinds(&quicker).is_empty());

        let starving = compared([fair, [("lock", 40.0), ("lock", 80.0)]], 0);
        assert_eq!(starving.comparisons()[0].change, comparison.change);
        assert_eq!(kinds(&starving), ["unfair"]);
    }

    #[test]
    fn a_role_that_pays_for_the_gain_is_named() {
        let before = [("read", 100.0), ("write", 20.0)];
        let report = compared([before, [("read", 30.0), ("write", 60.0)]], 0);
        let how = unfairness(&report.comparisons()[0], report.concurrent());
        assert_eq!(
            how.unwrap(),
            "under b the role write takes 3.0 times as long"
        );
    }

    #[test]
    fn arms_that_sleep_differ_only_if_every_process_agrees() {
        let pooled = |sleeps, odd_ns| {
            let process = |number| {
                let ns = if number == 7 { odd_ns } else { 120.0 };
                compared([[("lock", 100.0); 2], [("lock", ns); 2]], sleeps)
            };
            Report::pool((0..24).map(process))
        };
        assert_eq!(pooled(0, 95.0).comparisons()[0].verdict, Verdict::Slower);
        assert_eq!(pooled(5, 110.0).comparisons()[0].verdict, Verdict::Slower);
        let split = pooled(5, 95.0);
        assert_eq!(split.comparisons()[0].verdict, Verdict::Unresolved);
        assert!(kinds(&split).is_empty());
        assert_eq!(
            kinds(&compared([[("lock", 100.0); 2]; 2], 5)),
            ["one_process"]
        );
    }

    #[test]
    fn overlap_is_poor_when_one_worker_finishes_early() {
        let overlap = |slow_ns| {
            let rows = [
                worker("0-1", 0, "a", 10.0, 0.0),
                worker("0-1", 1, "b", slow_ns, 0.0),
            ];
            about_overlap(&crate::analysis::concurrent::summarise(&rows)[0])
        };
        assert_eq!(overlap(11.0), None);
        assert_eq!(overlap(30.0).unwrap().kind(), "poor_overlap");
    }
}
