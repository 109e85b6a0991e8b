//! Comparisons between the arms of one paired run.

use std::collections::HashMap;

use super::concurrent::average_cost;
use super::doubts::is_uneven;
use super::row::{kept_share, ns_per_op};
use crate::stats::{blocks, paired};
use crate::{Comparison, Estimate, Record, Row, Verdict, Warning};

/// Compares each later arm with the first, as a whole and in each phase that both have.
pub(crate) fn compare(rows: &[Row]) -> (Vec<Comparison>, Vec<Warning>) {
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
    let too_few = thin.map(|thin| {
        let needed = paired::samples_needed(pairs.len());
        let message = format!("too few samples for a verdict; use --samples {needed} or more");
        Warning::about(&thin.name, thin.step, "few_samples", message)
    });
    let rare = comparisons.iter().find(|c| means_differ(c)).map(|rare| {
        let message = "the arms' means changed by over 10% more or less than their typical \
            samples, as with a very rare slow path; take more samples";
        Warning::about(&rare.name, rare.step, "means_differ", message)
    });
    (comparisons, too_few.into_iter().chain(rare).collect())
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

    let kept = [old, new].map(|row| kept_share(&row.records, row.waits));
    let change_over = |stretches: usize| {
        let costs = blocks(&passes, stretches).map(|stretch| {
            let cost = |arm: usize| {
                let records = stretch.iter().map(|pass| pass[arm]);
                let ns: f64 = records.clone().map(|r| r.ns * kept[arm](r)).sum();
                ns / records.map(|r| r.ops as f64).sum::<f64>()
            };
            (cost(0), cost(1))
        });
        let costs = costs.filter(|(old, new)| old.is_finite() && new.is_finite());
        paired::change(&costs.collect::<Vec<_>>(), rows)
    };
    // A slow path shows only in totals, so the arms are also compared in a few long stretches.
    let (Some(typical), Some(in_total)) = (
        change_over(passes.len()),
        change_over(paired::samples_needed(rows)),
    ) else {
        return comparison;
    };
    comparison.by_mean = has_slow_path(old) || has_slow_path(new) || in_total.overrules(&typical);
    let mut change = if comparison.by_mean {
        in_total
    } else {
        typical
    };
    change.mean = (new_ns.mean / old_ns.mean).ln();
    comparison.conclude(change);

    // The path may be rarer even than the stretches, so that most of them missed it.
    let contradicted = match comparison.verdict {
        Verdict::Slower => comparison.by_mean && change.mean < 0.0,
        Verdict::Faster => comparison.by_mean && change.mean > 0.0,
        _ => means_differ(&comparison),
    };
    if contradicted {
        comparison.verdict = Verdict::Unresolved;
    }
    comparison
}

fn means_differ(comparison: &Comparison) -> bool {
    let gap = |change: Estimate| (change.mean.ln_1p() - change.median.ln_1p()).abs();
    comparison.change.is_some_and(|change| gap(change) > 0.1)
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
        assert_eq!(warning, []);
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
    fn a_mild_or_a_lone_slow_path_is_never_the_same() {
        let against = |nth: usize, factor: f64| {
            let mut bursty = records(800, 10.0);
            bursty.iter_mut().step_by(nth).for_each(|r| r.ns *= factor);
            let (found, warnings) = compare(&arms(vec![records(800, 10.0), bursty]));
            (
                found[0].verdict,
                warnings.into_iter().map(|w| w.kind).collect::<String>(),
            )
        };
        assert_eq!(against(10, 2.0), (Verdict::Slower, String::new()));
        assert_eq!(
            against(800, 600.0),
            (Verdict::Unresolved, "means_differ".into())
        );
    }

    #[test]
    fn too_few_samples_say_how_many_it_takes() {
        let (found, warning) = compare(&arms(vec![records(6, 10.0), records(6, 20.0)]));
        assert_eq!(found[0].verdict, Verdict::Unresolved);
        assert!(warning[0].message.contains("--samples 22"));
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
