//! One comparison from several of the same two things, each made in a process or a run of its own.

use super::verdict::{Evidence, conclude};
use super::{concurrent, grouped, tails, unprepared};
use crate::model::{Comparison, Design, Estimate, Key, Row};
use crate::stats::{Change, Interval, mean, median, paired, process_pairs};

/// From this many on, the spread between processes is known well enough to stand alone.
const MIN_PROCESSES: usize = 6;

/// Merges those of `comparisons` that are between the same two runs or builds.
pub(super) fn merge_comparisons(comparisons: &[Comparison], rows: &[Row]) -> Vec<Comparison> {
    let groups = grouped(comparisons, |&c| (Key::of_comparison(c), &c.between));
    let mut all = Vec::new();
    for repeats in &groups {
        let mut merged = repeats[0].clone();
        if repeats.len() > 1 {
            describe_sides(&mut merged, rows, groups.len());
            if let Some(evidence) = evidence(repeats, groups.len()) {
                conclude(&mut merged, &evidence, groups.len());
            }
        }
        all.push(merged);
    }
    all
}

/// A comparison with a baseline comes without its rows, and keeps what it has.
fn describe_sides(comparison: &mut Comparison, rows: &[Row], verdicts: usize) {
    let key = Key::of_comparison(comparison);
    let [old, new] = [comparison.baseline(), comparison.candidate()].map(|side| {
        let is_its = |row: &&Row| row.side() == Some(side) && Key::of_role_in(row) == key;
        Vec::from_iter(rows.iter().filter(is_its))
    });
    if !old.is_empty() && !new.is_empty() {
        comparison.baseline_cost = concurrent::average_cost(&old);
        comparison.candidate_cost = concurrent::average_cost(&new);
        let design = comparison.design.unwrap_or(Design::Apart);
        comparison.p99 = Vec::from_iter(tails::compare(&old, &new, design, verdicts));
        comparison.untrained = unprepared::compare(old[0], new[0], comparison);
    }
}

/// With processes enough, each is one value. With fewer, the interval covers both a typical
/// process's own and the spread between them.
pub(super) fn evidence(repeats: &[&Comparison], rows: usize) -> Option<Evidence> {
    let changes: Vec<_> = repeats.iter().filter_map(|c| c.change).collect();
    let each = |end: fn(&Estimate) -> f64| changes.iter().map(move |c| end(c).ln_1p());
    let uneven = repeats.iter().filter(|c| c.by_mean).count() * 2 >= repeats.len();
    if changes.len() >= MIN_PROCESSES {
        let alpha = paired::ALPHA / rows as f64;
        let means: Vec<_> = changes
            .iter()
            .map(|change| [1.0, 1.0 + change.mean])
            .collect();
        let mut typical =
            process_pairs::typical(&Vec::from_iter(each(|c| c.median)), false, alpha)?;
        let mut in_total = process_pairs::in_total(&means, alpha)?;
        // After the first process, arms with long samples get only a few.
        let is_enough = |c: &&Comparison| c.enough_data || c.of_arms && repeats[0].enough_data;
        for change in [&mut typical, &mut in_total] {
            change.interval.confident &= repeats.iter().all(is_enough);
        }
        return Some(Evidence::new(typical, in_total, in_total.centre, uneven));
    }
    let spread = Estimate::of(each(|c| c.median).map(|change| (0, change)))?;
    let change = Change {
        centre: spread.median,
        interval: Interval {
            low: median(each(|c| c.low))?.min(spread.low),
            high: median(each(|c| c.high))?.max(spread.high),
            confident: repeats.iter().all(|c| c.enough_data),
        },
    };
    Some(Evidence::new(
        change,
        change,
        mean(each(|c| c.mean))?,
        uneven,
    ))
}
