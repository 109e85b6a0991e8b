//! Where a comparison stands against `--fail-p99-above` and `--fail-memory-above`.

use crate::model::{Comparison, Key, Report, Row, TailChange, Verdict};
use crate::stats::FAR_OVER;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Under,
    /// The interval reaches over the threshold.
    Straddles,
    /// So does the estimate.
    LeansOver,
    /// There were too few operations, or the estimate is far over and still not certain.
    Unjudged,
    Over,
}

/// A figure besides the cost, whose growth a gate can limit.
pub(super) struct Limit {
    /// `None` for a comparison that has no such figure.
    pub standing: fn(&Comparison, &Report, f64) -> Option<Standing>,
    /// For messages: the figure, what it is once it has grown, and what to do if none has it.
    pub figure: &'static str,
    pub grown: &'static str,
    pub absent: &'static str,
    /// What to do where it cannot be judged.
    pub remedy: &'static str,
}

pub(super) const P99: Limit = Limit {
    standing: tail_of,
    figure: "p99",
    grown: "longer",
    absent: "no benchmark has latencies; measure with --latency",
    remedy: "raise --time",
};

pub(super) const MEMORY: Limit = Limit {
    standing: memory_of,
    figure: "peak memory",
    grown: "higher",
    absent: "no benchmark has a peak memory; make CountingAllocator the global allocator",
    remedy: "give both sides a CountingAllocator",
};

fn memory_of(comparison: &Comparison, _: &Report, threshold: f64) -> Option<Standing> {
    let peaks = [comparison.baseline_cost, comparison.candidate_cost].map(|cost| cost.peak_bytes);
    Some(match peaks {
        [None, None] => return None,
        // What just one side's samples happened to meet is no change.
        [Some(old), Some(new)] if new.median > old.high * (1.0 + threshold) => Standing::Over,
        [Some(_), Some(_)] => Standing::Under,
        _ => Standing::Unjudged,
    })
}

/// That of its worst role. `None` if it has no latencies.
pub(crate) fn tail_of(
    comparison: &Comparison,
    report: &Report,
    threshold: f64,
) -> Option<Standing> {
    let key = Key::of_comparison(comparison);
    let is_its = |row: &Row| match comparison.of_arms {
        true => Key::of_row(row).run() == key.run() && row.phase() == key.phase,
        false => Key::of_role_in(row) == key,
    };
    let has_latencies =
        || (report.results().iter()).any(|row| row.latency_ns().is_some() && is_its(row));
    let worst = comparison
        .p99
        .iter()
        .map(|tail| judge(tail, threshold))
        .max();
    worst.or_else(|| has_latencies().then_some(Standing::Unjudged))
}

fn judge(tail: &TailChange, threshold: f64) -> Standing {
    match tail.change {
        None => Standing::Unjudged,
        Some(by) if tail.verdict == Verdict::Slower && by.low > threshold => Standing::Over,
        Some(by) if by.median >= threshold + FAR_OVER => Standing::Unjudged,
        Some(by) if by.median > threshold => Standing::LeansOver,
        Some(by) if by.high > threshold => Standing::Straddles,
        Some(_) => Standing::Under,
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::concurrent::average_cost;
    use crate::analysis::gate::Gate;
    use crate::analysis::synthetic::{records, report, row, run, worker};
    use crate::model::{Histogram, Report};

    /// Twelve processes of one cost, in which one operation in 50 takes about `slow_ns`.
    fn with_tail(fifties: usize, slow_ns: f64) -> Report {
        let process = |number| {
            let slow = vec![slow_ns * (1.0 + 0.002 * f64::from(number)); fifties];
            let histogram = Histogram::of(&[vec![100.0; 49 * fifties], slow].concat());
            report(vec![
                row(records(10, 100.0)).with(|own| own.raw.histograms.push(histogram)),
            ])
        };
        Report::pool((0..12).map(process))
    }

    fn exit_code(old: Report, new: Report, strict: bool) -> u8 {
        let gate = Gate {
            p99_threshold: Some(0.2),
            strict,
            ..Gate::default()
        };
        let judged = gate.apply(&mut Report::between(old, new).unwrap());
        judged.map_or_else(|error| error.exit_code(), |()| 0)
    }

    #[test]
    fn a_longer_tail_fails_though_the_cost_is_the_same() {
        let against = |ns, strict| exit_code(with_tail(20, 2000.0), with_tail(20, ns), strict);
        let slow_ns = [1000.0, 2100.0, 2400.0, 3000.0];
        assert_eq!(slow_ns.map(|ns| against(ns, false)), [0, 0, 0, 1]);
        assert_eq!(slow_ns.map(|ns| against(ns, true)), [0, 0, 2, 1]);
    }

    #[test]
    fn a_stall_that_only_long_runs_reach_fails_once_four_agree() {
        let against = |long_ns: &[f64]| {
            let (mut old, mut new) = (with_tail(20, 2000.0), with_tail(20, 2000.0));
            old.0.results[0].raw.stretch_p99_ns = vec![Some(2000.0); long_ns.len()];
            new.0.results[0].raw.stretch_p99_ns = long_ns.iter().copied().map(Some).collect();
            let both = Report::between(old.clone(), new.clone()).unwrap();
            (
                both.comparisons()[0].p99()[0].needs_stretches,
                exit_code(old, new, false),
            )
        };
        assert_eq!(against(&[2100.0]), (false, 0));
        assert_eq!(against(&[7e6]), (true, 0));
        assert_eq!(against(&[7e6, 2100.0]), (false, 0));
        assert_eq!(against(&[7e6, 6e6, 8e6, 7e6]), (false, 1));
    }

    #[test]
    fn a_higher_peak_fails_and_a_missing_one_cannot_be_judged() {
        let with_peak = |bytes: Option<f64>| {
            let mut records = records(10, 100.0);
            for record in &mut records {
                record
                    .metrics
                    .extend(bytes.map(|bytes| ("peak_bytes".to_owned(), bytes)));
            }
            Report::pool((0..6).map(|_| report(vec![row(records.clone())])))
        };
        let gate = Gate {
            memory_threshold: Some(0.1),
            ..Gate::default()
        };
        for (old, new, code) in [
            (Some(1000.0), Some(10.0), 0),
            (Some(1000.0), Some(1100.0), 0),
            (Some(1000.0), Some(1101.0), 1),
            (Some(0.0), Some(0.0), 0),
            (Some(0.0), Some(8.0), 1),
            (None, Some(8.0), 2),
            (Some(8.0), None, 2),
            (None, None, 2),
        ] {
            let judged = gate.apply(&mut Report::between(with_peak(old), with_peak(new)).unwrap());
            assert_eq!(judged.map_or_else(|error| error.exit_code(), |()| 0), code);
        }
    }

    #[test]
    fn the_peak_is_that_of_the_worst_worker_and_of_a_rare_operation() {
        let peak = |period: usize| {
            let mut workers = [0, 1].map(|cpu| worker("0-1", cpu, "a", 10.0, 0.0));
            for (cpu, own) in workers.iter_mut().enumerate() {
                own.raw.records = records(100, 10.0);
                for (place, record) in own.raw.records.iter_mut().enumerate() {
                    let bytes = if cpu == 1 && place % period == 0 {
                        1e6
                    } else {
                        100.0
                    };
                    record.metrics.insert("peak_bytes".into(), bytes);
                    record.ops += cpu as u64;
                }
                own.raw.conditions = Some(Default::default());
            }
            let peak = average_cost(&workers.each_ref()).peak_bytes.unwrap();
            [peak.median, peak.high]
        };
        assert_eq!(
            [1, 20, 100].map(peak),
            [[1e6, 1e6], [1e6, 1e6], [100.0, 1e6]]
        );
    }

    #[test]
    fn a_gate_that_sees_no_tail_cannot_judge() {
        assert_eq!(exit_code(run(12, 100.0), run(12, 100.0), false), 2);
        assert_eq!(exit_code(with_tail(20, 2e3), run(12, 100.0), false), 2);
        assert_eq!(exit_code(with_tail(1, 2e3), with_tail(1, 2e3), false), 2);
    }
}
