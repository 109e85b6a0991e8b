//! Sentences on what a benchmark's steps show.

use super::finding::Finding;
use crate::analysis::grouped;
use crate::analysis::growth::growth;
use crate::format::shown::own_rows;
use crate::model::{Comparison, Key, Report, Row, Verdict};

/// Two steps are two benchmarks, and not yet a sweep.
pub(in crate::format) const MIN_STEPS: usize = 3;

pub(super) fn all(report: &Report) -> Vec<Finding> {
    let rows = own_rows(report).filter(|row| row.phase().is_none() && row.cpus().is_none());
    let sweeps = grouped(rows, |&row| any_step(Key::of_row(row)));
    let mut trends = Vec::from_iter(sweeps.iter().filter_map(|rows| how_it_grows(rows)));

    let of_arms = (report.comparisons().iter()).filter(|c| c.of_arms && c.phase().is_none());
    let rivals = grouped(of_arms, |&c| {
        (any_step(Key::of_comparison(c)), c.baseline(), c.candidate())
    });
    trends.extend(rivals.into_iter().filter_map(who_overtakes));
    trends
}

fn any_step(key: Key) -> Key {
    Key { step: 0, ..key }
}

fn trend(key: Key, clauses: &[String]) -> Finding {
    Finding::about(
        key.name,
        format!("{}: {}.", any_step(key).label(), clauses.join("; ")),
    )
}

fn how_it_grows(rows: &[&Row]) -> Option<Finding> {
    let steps = (rows.iter()).filter_map(|row| Some((row.step(), row.ns_per_op()?)));
    let growth = growth(steps.collect())?;
    let [first, last] = growth.range;
    let law = growth.law.unwrap_or("none of n, n log n and n²");
    let mut clauses = vec![format!("from {first} to {last} the cost grows as {law}")];
    for jump in growth.jumps {
        let ([from, to], factor) = (jump.between, jump.factor);
        clauses.push(format!("it jumps ×{factor:.1} between {from} and {to}"));
    }
    Some(trend(Key::of_row(rows[0]), &clauses))
}

/// Goes by the verdicts, so that two arms that cost about the same do not keep changing places.
fn who_overtakes(mut steps: Vec<&Comparison>) -> Option<Finding> {
    if steps.len() < MIN_STEPS {
        return None;
    }
    steps.retain(|c| matches!(c.verdict, Verdict::Slower | Verdict::Faster));
    steps.sort_by_key(|c| c.step());
    let mut clauses = Vec::new();
    for pair in steps.windows(2) {
        let (before, after) = (pair[0], pair[1]);
        let (winner, loser) = match (before.verdict, after.verdict) {
            (Verdict::Slower, Verdict::Faster) => (after.candidate(), after.baseline()),
            (Verdict::Faster, Verdict::Slower) => (after.baseline(), after.candidate()),
            _ => continue,
        };
        let (from, to) = (before.step(), after.step());
        clauses.push(format!(
            "{winner} overtakes {loser} between {from} and {to}"
        ));
    }
    (!clauses.is_empty()).then(|| trend(Key::of_comparison(steps[0]), &clauses))
}
