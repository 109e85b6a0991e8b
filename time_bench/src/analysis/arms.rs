//! Comparisons between the arms of one paired run.

use std::collections::HashMap;

use super::concurrent::average_cost;
use super::doubts::is_uneven;
use super::row::{kept_share, ns_per_op};
use crate::stats::{blocks, paired};
use crate::{Comparison, Record, Row, Verdict, Warning};

/// Compares each later arm with the first, as a whole and in each phase that both have.
pub(crate) fn compare(rows: &[Row]) -> (Vec<Comparison>, Option<Warning>) {
    let (baselines, candidates): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.arm == rows[0].arm);
    let pairs: Vec<(&Row, &Row)> = (candidates.into_iter())
        .filter_map(|new| Some((*baselines.iter().find(|old| old.phase == new.phase)?, new)))
        .collect();
    let comparisons: Vec<_> = (pairs.iter())
        .map(|(old, new)| compare_rows(old, new, pairs.len()))
        .collect();
    let thin = comparisons
        .iter()
        .find(|c| c.change.is_some() && !c.enough_data);
    let warning = thin.map(|thin| {
        let needed = paired::samples_needed(pairs.len());
        let message = format!("too few samples for a verdict; use --samples {needed} or more");
        Warning::about(&thin.name, thin.step, "few_samples", message)
    });
    (comparisons, warning)
}

fn compare_rows(old: &Row, new: &Row, rows: usize) -> Comparison {
    let mut comparison = Comparison {
        arm: None,
        baseline_cost: average_cost(&[old]),
        candidate_cost: average_cost(&[new]),
        ..Comparison::of(
            old,
            old.arm().unwrap_or_default(),
            new.arm().unwrap_or_default(),
        )
    };
    let (Some(old_ns), Some(new_ns)) = (old.ns_per_op, new.ns_per_op) else {
        return comparison;
    };
    let partners: HashMap<u32, &Record> = new.records.iter().map(|r| (r.sample, r)).collect();
    let passes: Vec<[&Record; 2]> = (old.records.iter())
        .filter_map(|record| Some([record, *partners.get(&record.sample)?]))
        .collect();

    // A slow path shows only in totals, so uneven arms are compared in a few long stretches.
    comparison.by_mean = has_slow_path(old) || has_slow_path(new);
    let stretches = match comparison.by_mean {
        true => paired::samples_needed(rows),
        false => passes.len(),
    };
    let kept = [old, new].map(|row| kept_share(&row.records, row.waits));
    let costs = blocks(&passes, stretches).map(|stretch| {
        let cost = |arm: usize| {
            let records = stretch.iter().map(|pass| pass[arm]);
            let ns: f64 = records.clone().map(|r| r.ns * kept[arm](r)).sum();
            ns / records.map(|r| r.ops as f64).sum::<f64>()
        };
        (cost(0), cost(1))
    });
    let costs: Vec<_> = costs
        .filter(|(old, new)| old.is_finite() && new.is_finite())
        .collect();
    if let Some(mut change) = paired::change(&costs, rows) {
        change.mean = (new_ns.mean / old_ns.mean).ln();
        comparison.conclude(change);
        // The path is rarer even than the stretches, and most of them missed it.
        let contradicted = match comparison.verdict {
            Verdict::Slower => change.mean < 0.0,
            Verdict::Faster => change.mean > 0.0,
            _ => change.mean.abs() > 0.1,
        };
        if comparison.by_mean && contradicted {
            comparison.verdict = Verdict::Unresolved;
        }
    }
    comparison
}

/// Uneven, and not because of one stray sample.
fn has_slow_path(row: &Row) -> bool {
    blocks(&row.records, 2).all(|half| ns_per_op(half, row.waits).is_some_and(is_uneven))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, row};

    fn arms(arms: Vec<Vec<Record>>) -> Vec<Row> {
        let arm = |(index, records)| Row {
            arm: Some(format!("arm{index}")),
            ..row(records)
        };
        arms.into_iter().enumerate().map(arm).collect()
    }

    #[test]
    fn every_arm_is_held_against_the_first() {
        let rows = arms(
            [10.0, 10.0, 10.1, 10_000.0, 5.0]
                .map(|ns| records(100, ns))
                .into(),
        );
        let (found, warning) = compare(&rows);
        let verdicts: Vec<_> = found.iter().map(|c| c.verdict.to_string()).collect();
        assert_eq!(verdicts, ["same", "slower", "slower", "faster"]);
        assert_eq!(
            (found[2].baseline(), found[2].candidate()),
            ("arm0", "arm3")
        );
        assert_eq!(found[2].change.unwrap().median.round(), 999.0);
        assert_eq!(warning, None);
    }

    #[test]
    fn a_cheaper_usual_path_does_not_hide_a_dear_rare_one() {
        for (nth, verdict) in [(20, Verdict::Slower), (400, Verdict::Unresolved)] {
            let mut bursty = records(800, 9.0);
            bursty
                .iter_mut()
                .step_by(nth)
                .for_each(|r| r.ns *= nth as f64);
            let (found, _) = compare(&arms(vec![records(800, 10.0), bursty]));
            assert_eq!((found[0].verdict, found[0].by_mean), (verdict, true));
        }
    }

    #[test]
    fn too_few_samples_say_how_many_it_takes() {
        let (found, warning) = compare(&arms(vec![records(6, 10.0), records(6, 20.0)]));
        assert_eq!(found[0].verdict, Verdict::Unresolved);
        assert!(warning.unwrap().message.contains("--samples 22"));
    }

    #[test]
    fn an_arm_without_a_figure_gets_no_change() {
        let (found, _) = compare(&arms(vec![records(50, 10.0), records(50, 0.0)]));
        assert_eq!(
            (found[0].change, found[0].verdict),
            (None, Verdict::Unresolved)
        );
    }
}
