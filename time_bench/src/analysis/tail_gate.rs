//! Where a comparison's p99 stands against `--fail-p99-above`.

use crate::model::{Comparison, Key, Report, Row, TailChange, Verdict};
use crate::stats::FAR_OVER;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tail {
    Under,
    /// The interval reaches over the threshold.
    Straddles,
    /// So does the estimate.
    LeansOver,
    /// There were too few operations, or the estimate is far over and still not certain.
    Unjudged,
    Over,
}

/// That of its worst role. `None` if it has no latencies.
pub(crate) fn tail_of(comparison: &Comparison, report: &Report, threshold: f64) -> Option<Tail> {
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
    worst.or_else(|| has_latencies().then_some(Tail::Unjudged))
}

fn judge(tail: &TailChange, threshold: f64) -> Tail {
    match tail.change {
        None => Tail::Unjudged,
        Some(by) if tail.verdict == Verdict::Slower && by.low > threshold => Tail::Over,
        Some(by) if by.median >= threshold + FAR_OVER => Tail::Unjudged,
        Some(by) if by.median > threshold => Tail::LeansOver,
        Some(by) if by.high > threshold => Tail::Straddles,
        Some(_) => Tail::Under,
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::gate::Gate;
    use crate::analysis::synthetic::{records, report, row, run};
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
    fn a_gate_that_sees_no_tail_cannot_judge() {
        assert_eq!(exit_code(run(12, 100.0), run(12, 100.0), false), 2);
        assert_eq!(exit_code(with_tail(20, 2e3), run(12, 100.0), false), 2);
        assert_eq!(exit_code(with_tail(1, 2e3), with_tail(1, 2e3), false), 2);
    }
}
