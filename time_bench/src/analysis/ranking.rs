//! The order of three arms or more.

use super::arms::compare_parts;
use super::grouped;
use crate::model::{Comparison, ConcurrentRun, Estimate, Row, TailChange, Verdict, sort_by};

/// Compares each arm of one run with the next better one, from the best on. `with_first` holds their
/// comparisons with the first arm, which give the order. Two arms need no ranking.
pub(super) fn neighbours(
    rows: &[&Row],
    with_first: &[Comparison],
    totals: &[ConcurrentRun],
) -> Vec<Comparison> {
    let wholes = rows.iter().copied().filter(|row| row.phase().is_none());
    let arms = grouped(wholes, |&row| row.arm());
    if arms.len() < 3 {
        return Vec::new();
    }
    let mut order = vec![(0.0, &arms[0])];
    for arm in &arms[1..] {
        let is_its = |c: &&Comparison| c.phase().is_none() && Some(c.candidate()) == arm[0].arm();
        // An arm without a figure has no place, and the others' places would mislead.
        let Some((Some(change), _)) = with_first.iter().find(is_its).map(|c| standing(c, arm[0]))
        else {
            return Vec::new();
        };
        order.push((change.median, arm));
    }
    sort_by(&mut order, &|a, b| a.0.total_cmp(&b.0));
    let compare =
        |two: &[(f64, &Vec<&Row>)]| compare_parts(two[0].1, two[1].1, totals, arms.len() - 1);
    order.windows(2).map(compare).collect()
}

/// The change that a ranking goes by, in the run of `row`. All arms get through a fixed rate alike,
/// so there it is that of p99, for the role where that is longest.
pub(crate) fn standing(comparison: &Comparison, row: &Row) -> (Option<Estimate>, Verdict) {
    if row.rate().is_none() {
        return (comparison.change, comparison.verdict);
    }
    let longest = |tail: &&TailChange| tail.baseline_ns.max(tail.candidate_ns);
    let tail = (comparison.p99.iter()).max_by(|a, b| longest(a).total_cmp(&longest(b)));
    tail.map_or((None, Verdict::Unresolved), |tail| {
        (tail.change, tail.verdict)
    })
}

#[cfg(test)]
mod tests {
    use crate::analysis::analyse;
    use crate::analysis::synthetic::{records, report, row};
    use crate::model::Report;

    fn ranked(costs: &[(&str, f64)]) -> Report {
        let arm = |&(name, ns): &(&str, f64)| {
            row(records(100, ns)).with(|own| own.subject.arm = Some(name.into()))
        };
        analyse(vec![report(costs.iter().map(arm).collect()).into()])
    }

    #[test]
    fn arms_are_put_in_order_and_neighbours_that_are_alike_are_marked() {
        let found = ranked(&[("a", 30.0), ("b", 20.005), ("c", 10.0), ("d", 20.0)]);
        let text = found.to_string();
        assert!(text.contains("quickest first: c < d ≈ b < a"), "{text}");
        assert_eq!(found.comparisons().len(), 3);
        assert_eq!(Report::from_json(&found.to_json()).unwrap(), found);
        assert_eq!(Report::pool([found.clone(), found]).ranking().len(), 3);
    }

    #[test]
    fn two_arms_or_one_without_a_figure_get_no_ranking() {
        assert_eq!(ranked(&[("a", 30.0), ("b", 20.0)]).ranking(), []);
        assert_eq!(
            ranked(&[("a", 30.0), ("b", 20.0), ("c", 0.0)]).ranking(),
            []
        );
    }
}
