//! The evidence from two builds whose processes ran in pairs. A pair's two share a number.

use super::by_process::{ProcessCost, Side, is_mostly_uneven};
use super::grouped;
use super::verdict::Evidence;
use crate::stats::unpaired::processes_needed;
use crate::stats::{mean, median, process_pairs};

struct Pair {
    /// Pairs that ran the same layouts are not independent, and count as one.
    unit: (Option<u32>, Option<u32>),
    log_ratio: f64,
    means: [f64; 2],
}

/// Also returns how far layout moves the cost, where layouts were varied.
pub(super) fn evidence(old: &Side, new: &Side, rows: usize) -> Option<(Evidence, Option<f64>)> {
    let mut pairs = Vec::new();
    for &(number, ref old) in old.iter() {
        let Some(new) = new.get(&number) else {
            continue;
        };
        pairs.push(Pair {
            unit: (old.layout, old.layout.is_none().then_some(number)),
            log_ratio: over_turns(old, new).unwrap_or((new.ns.median / old.ns.median).ln()),
            means: [old.ns.mean, new.ns.mean],
        });
    }
    let alpha = process_pairs::alpha_at(pairs.len(), rows);
    let mut log_ratios: Vec<f64> = pairs.iter().map(|pair| pair.log_ratio).collect();
    // A phase that only some pairs had does not alternate from place to place.
    let is_unbroken = old.keys().copied().eq(0..pairs.len() as u32);
    let adjusted = is_unbroken && process_pairs::remove_order_effect(&mut log_ratios);
    for (pair, log_ratio) in pairs.iter_mut().zip(log_ratios) {
        pair.log_ratio = log_ratio;
    }
    let (mut by_unit, mut log_ratios, mut means) = (Vec::new(), Vec::new(), Vec::new());
    for unit in grouped(&pairs, |pair| pair.unit) {
        let repeats: Vec<f64> = unit.iter().map(|pair| pair.log_ratio).collect();
        log_ratios.push(mean(repeats.iter().copied())?);
        by_unit.push(repeats);
        let side_mean = |side: usize| mean(unit.iter().map(|pair| pair.means[side]));
        means.push([side_mean(0)?, side_mean(1)?]);
    }

    let mut typical = process_pairs::typical(&log_ratios, adjusted, alpha)?;
    let mut in_total = process_pairs::in_total(&means, alpha)?;
    for change in [&mut typical, &mut in_total] {
        change.interval.confident &= pairs.len() >= processes_needed(rows);
    }
    let evidence = Evidence::new(
        typical,
        in_total,
        in_total.centre,
        is_mostly_uneven(old) || is_mostly_uneven(new),
    );
    Some((evidence, process_pairs::layout_spread(&by_unit)))
}

/// Each turn is held against the other build's turns before and after it, which cancels drift.
/// One that ran side by side with another is held against that alone.
fn over_turns(old: &ProcessCost, new: &ProcessCost) -> Option<f64> {
    let mut log_ratios = Vec::new();
    for (turn, ns) in new.turns.iter() {
        if let Some(old_ns) = old.turns.get(turn) {
            log_ratios.push((ns / old_ns).ln());
            continue;
        }
        let later = old.turns.partition_point(|(other, _)| other < turn);
        let neighbours = later.saturating_sub(1)..old.turns.len().min(later + 1);
        for (_, old_ns) in &old.turns[neighbours] {
            log_ratios.push((ns / old_ns).ln());
        }
    }
    median(log_ratios)
}

#[cfg(test)]
mod tests {
    use crate::analysis::between::{Basis, compare_role};
    use crate::analysis::synthetic::records;
    use crate::model::{Comparison, Design, Record, Row, Verdict};
    use crate::schedule::stopping::{is_settled, is_suspect, layout_of, next_look};
    use crate::stats::random::Random;
    use crate::stats::synthetic::noise;

    /// The cost of a process of the old (0) or the new (1) build.
    type Process = fn(&mut Random, usize) -> f64;

    /// Processes lie in two clusters 3% apart, and one in twenty is a fifth slower.
    fn ordinary(random: &mut Random) -> f64 {
        let cluster = [1.0, 1.0, 1.0, 1.03][random.below(4)];
        let odd = if random.below(20) == 0 { 1.2 } else { 1.0 };
        cluster * odd * (1.0 + 0.004 * noise(random))
    }

    /// Takes pairs, on a machine whose speed wanders, for as long as the stopping rule asks.
    fn measure(random: &mut Random, threshold: Option<f64>, process: Process) -> Comparison {
        let (mut sides, mut pairs) = ([Row::default(), Row::default()], 0);
        loop {
            let look = next_look(pairs).unwrap();
            for pair in pairs..look {
                let level = 100.0 + random.below(70) as f64;
                for (side, row) in sides.iter_mut().enumerate() {
                    row.raw.records.push(Record {
                        process: pair as u32,
                        turn: Some(((side + pair) % 2) as u32),
                        ..records(1, level * process(random, side)).remove(0)
                    });
                }
            }
            pairs = look;
            let found = compare_role(
                &[&sides[0]],
                &[&sides[1]],
                Basis::of(Design::Turns, 1),
                &mut Vec::new(),
            );
            if is_settled(&found, threshold) || next_look(pairs).is_none() {
                return found;
            }
        }
    }

    fn count(
        runs: usize,
        threshold: Option<f64>,
        process: Process,
        test: fn(&Comparison) -> bool,
    ) -> usize {
        let mut random = Random::default();
        (0..runs)
            .filter(|_| test(&measure(&mut random, threshold, process)))
            .count()
    }

    fn is_change(found: &Comparison) -> bool {
        matches!(found.verdict, Verdict::Slower | Verdict::Faster)
    }

    fn fails_the_gate(found: &Comparison) -> bool {
        found.verdict == Verdict::Slower && found.change.unwrap().low > 0.01
    }

    #[test]
    fn a_noisy_estimate_just_under_the_threshold_is_worth_more_time() {
        let mut found = measure(&mut Random::default(), None, |_, side| 1.0 + side as f64);
        let mut is_suspect_at = |median: f64, reach: f64| {
            let change = found.change.as_mut().unwrap();
            (change.median, change.mean) = (median, median);
            (change.low, change.high) = (median - reach, median + reach);
            is_suspect(&found, Some(0.02), 1)
        };
        assert!(is_suspect_at(0.015, 0.03) && is_suspect_at(0.021, 0.003));
        assert!(!is_suspect_at(0.015, 0.006) && !is_suspect_at(0.005, 0.03));
    }

    #[test]
    fn repeated_looks_call_equal_builds_different_in_at_most_1_of_100() {
        assert!(count(400, None, |random, _| ordinary(random), is_change) <= 4);
        // So noisy that it never settles, and takes every look.
        assert!(count(300, None, |random, _| 1.0 + 0.1 * noise(random), is_change) <= 3);
    }

    #[test]
    fn a_change_right_at_the_threshold_fails_the_gate_in_at_most_1_of_100() {
        let process: Process = |random, side| [1.0, 1.01][side] * (1.0 + 0.01 * noise(random));
        assert!(count(200, Some(0.01), process, fails_the_gate) <= 2);
    }

    #[test]
    fn two_percent_fails_a_gate_of_one() {
        let process: Process = |random, side| [1.0, 1.02][side] * ordinary(random);
        assert!(count(100, Some(0.01), process, fails_the_gate) >= 98);
    }

    #[test]
    fn a_slowdown_in_a_quarter_of_the_processes_fails_the_gate() {
        let process: Process = |random, side| match (side, random.below(4)) {
            (1, 0) => 2.25 * ordinary(random),
            _ => ordinary(random),
        };
        assert!(count(100, Some(0.01), process, fails_the_gate) >= 98);
    }

    #[test]
    fn a_clear_answer_stops_at_the_first_look() {
        let process: Process = |random, side| [1.0, 1.5][side] * ordinary(random);
        assert_eq!(
            count(20, None, process, |found| found.baseline_cost.processes
                == 24),
            20
        );
    }

    #[test]
    fn more_pairs_of_the_same_layouts_add_no_certainty_about_others() {
        let interval = |pairs: usize| {
            let side = |costs: [f64; 8]| {
                let mut row = Row::default();
                for pair in 0..pairs {
                    let (process, layout) = (pair as u32, layout_of(pair, 8));
                    let record = records(1, costs[layout]).remove(0);
                    row.raw.records.push(Record {
                        process,
                        layout: Some(layout as u32),
                        ..record
                    });
                }
                row
            };
            let (old, new) = (
                side([100.0; 8]),
                side([98.0, 99.0, 99.0, 100.0, 102.0, 103.0, 104.0, 105.0]),
            );
            let found = compare_role(
                &[&old],
                &[&new],
                Basis::of(Design::Turns, 1),
                &mut Vec::new(),
            );
            assert!(found.verdict == Verdict::Unresolved && found.layout_spread.unwrap() > 0.01);
            found.change.unwrap().low
        };
        assert!(interval(24) < -0.02 && interval(400) < -0.02);
    }
}
