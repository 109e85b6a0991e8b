//! What trials say of the cost on an untrained or a cold CPU, and of a change in the former.

use super::layout;
use super::row::ns_per_op;
use crate::model::{Amounts, Comparison, Design, Estimate, Row, Series, Trial, UntrainedChange};
use crate::stats::{Change, Interval, median, sorted};

/// Where the witness lost less of its training, the scrub does not work on this machine. On Zen 3
/// it loses as little as 0.45 when ordinary code has lost all, since each branch keeps its bias.
const MIN_FORGOTTEN: f64 = 0.35;
/// The fewest trials for a figure, and for a verdict.
const MIN_TRIALS: [usize; 2] = [5, 12];
/// Input is learned over several passes, so the second still pays this share of what the first did.
/// What caches lost to a neighbour during the scrub is paid by the first alone.
const SECOND_SHARE: f64 = 0.06;
/// A cache that has lost much takes a second pass too. But its loss differs from trial to trial,
/// and mispredictions do not. So the share must be higher by this part of the first calls' scatter.
const SHARE_OF_SCATTER: f64 = 0.25;
/// A busy sibling thread can double the control, which also takes a moment to start. If it is dearer
/// still, the caches were lost, and the trials say nothing of branches.
const MAX_CONTROL_RATIO: f64 = 2.1;
const START_NS: f64 = 100.0;
/// An untrained cost is clearly higher from this ratio on.
const CLEAR_RATIO: f64 = 1.25;
/// A call also pays for branches that any input would teach. Those can take this long.
const REGULAR_NS: f64 = 700.0;
/// In an operation this long they count for little.
const LONG_NS: f64 = 2000.0;
/// Two copies of one function may differ by this much in what a scrub does to them. Between runs,
/// the machine's drift is added. Both are logarithms.
const METHOD_ERROR: f64 = 0.05;
const DRIFT: f64 = 0.2;

/// Fills in both costs of a row that has its usual one.
pub(super) fn summarise(row: &mut Row) {
    let Some(usual_ns) = row.ns_per_op().map(|ns| ns.median) else {
        return;
    };
    let trials = &row.raw.untrained_trials;
    let is_told = |cost: &Estimate| usual_ns >= LONG_NS || is_clear(cost, trials, usual_ns);
    row.figures.untrained_ns_per_op = untrained_cost(row, false).filter(is_told);
    let cold = |trial: &Trial| {
        (
            0,
            usual_ns.max((trial.ns - trial.control_ns) / trial.ops as f64),
        )
    };
    row.figures.cold_ns_per_op = Estimate::of(row.raw.cold_trials.iter().map(cold));
}

/// A row's untrained cost, if that is clearly higher than its usual one.
pub(crate) fn clear_cost(row: &Row) -> Option<Estimate> {
    let (cost, usual) = row.untrained_ns_per_op().zip(row.ns_per_op())?;
    is_clear(&cost, &row.raw.untrained_trials, usual.median).then_some(cost)
}

/// The same question of one process.
pub(crate) fn is_learned(Series { subject, raw, .. }: &Series) -> bool {
    let trials = &raw.untrained_trials;
    let usual_ns = ns_per_op(&raw.records, subject.waits).map_or(f64::MAX, |ns| ns.median);
    cost_by(trials, usual_ns, false).is_some_and(|cost| is_clear(&cost, trials, usual_ns))
}

fn is_clear(cost: &Estimate, trials: &[Trial], usual_ns: f64) -> bool {
    let ops = trials.first().map_or(0.0, |trial| trial.ops as f64);
    cost.median > CLEAR_RATIO * usual_ns
        && (cost.median - usual_ns) * ops > REGULAR_NS
        && cost.low > usual_ns
}

/// A time that the loop function reports, or that is spent asleep, has nothing to do with branches.
fn untrained_cost(row: &Row, is_known_to_learn: bool) -> Option<Estimate> {
    let computes = row.raw.is_on_our_clock() && row.cycles_per_op().is_some();
    cost_by(
        &row.raw.untrained_trials,
        row.ns_per_op()?.median,
        is_known_to_learn,
    )
    .filter(|_| computes)
}

fn cost_by(trials: &[Trial], usual_ns: f64, is_known_to_learn: bool) -> Option<Estimate> {
    let forgotten = median(trials.iter().map(|trial| trial.forgotten))?;
    if forgotten < MIN_FORGOTTEN || trials.len() < MIN_TRIALS[0] {
        return None;
    }
    let control_ns = median(quicker_half(trials, |trial| trial.control_ns))?;
    if control_ns > MAX_CONTROL_RATIO * usual_ns + START_NS / trials[0].ops as f64 {
        return None;
    }
    let calls = match is_known_to_learn || shows_learning(trials, control_ns)? {
        true => quicker_half(trials, |trial| trial.ns),
        false => quicker_half(trials, |trial| trial.second_ns.min(trial.control_ns)),
    };
    // A busy sibling lengthens mispredicted code about half as much as it does the control.
    let slowdown = (control_ns / usual_ns).max(1.0).sqrt();
    let cost = |ns: f64| (0, usual_ns + (ns - control_ns).max(0.0) / slowdown);
    Estimate::of(calls.map(cost))
}

/// Neighbours only add to a single call, so the quicker half counts.
fn quicker_half(trials: &[Trial], ns: fn(&Trial) -> f64) -> impl Iterator<Item = f64> {
    let all = sorted(trials.iter().map(|trial| ns(trial) / trial.ops as f64));
    all.into_iter().take(trials.len().div_ceil(2))
}

/// Whether the first calls were dear for their branches, and not for caches that a neighbour took.
fn shows_learning(trials: &[Trial], control_ns: f64) -> Option<bool> {
    let first_extra_ns = median(quicker_half(trials, |trial| trial.ns))? - control_ns;
    let second_extra = |trial: &Trial| (trial.second_ns - trial.control_ns) / trial.ops as f64;
    let second_extra_ns = median(trials.iter().map(second_extra))?;
    let firsts = sorted(trials.iter().map(|trial| trial.ns));
    let scatter = firsts[firsts.len() * 3 / 4] / firsts[firsts.len() / 5] - 1.0;
    let least_share = SECOND_SHARE + SHARE_OF_SCATTER * scatter;
    Some(second_extra_ns > least_share * first_extra_ns.max(control_ns / 2.0))
}

/// Only where a side's untrained cost is clearly higher. `usual` is the comparison of the same rows.
pub(super) fn compare(old: &Row, new: &Row, usual: &Comparison) -> Option<UntrainedChange> {
    clear_cost(old).or(clear_cost(new))?;
    // Both go by their first calls. If each were judged apart, a near miss would pass for a change.
    let (before, after) = untrained_cost(old, true).zip(untrained_cost(new, true))?;
    let doubt = match usual.change {
        _ if usual.design == Some(Design::Apart) => DRIFT,
        Some(by) if usual.allows_for_layout => by.median.ln_1p().abs().min(layout::MOST),
        _ => 0.0,
    };
    let error = METHOD_ERROR + doubt;
    let change = Change {
        centre: (after.median / before.median).ln(),
        interval: Interval {
            low: (after.low / before.high).ln() - error,
            high: (after.high / before.low).ln() + error,
            confident: [old, new]
                .iter()
                .all(|row| row.raw.untrained_trials.len() >= MIN_TRIALS[1]),
        },
    };
    let change = change.scaled(Amounts::factor(Amounts::between(old, new)));
    Some(UntrainedChange {
        baseline_ns: before.median,
        change: change.estimate(change.centre)?,
        verdict: change.verdict(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, report, row};
    use crate::model::{Report, Verdict};

    /// Usually `usual_ns`, and `untrained_ns` after a scrub that leaves `forgotten` forgotten.
    fn tried(usual_ns: f64, untrained_ns: f64, forgotten: f64) -> Row {
        let mut row = row(records(50, usual_ns));
        let ops = if usual_ns < 200.0 { 64 } else { 1 };
        let trial = |at: u32| {
            // A neighbour spoils one trial in six.
            let call = |ns: f64| ops as f64 * ns * if at.is_multiple_of(6) { 1.7 } else { 1.0 };
            Trial {
                ops,
                ns: call(untrained_ns),
                second_ns: call(usual_ns.midpoint(untrained_ns)),
                control_ns: call(usual_ns),
                forgotten,
            }
        };
        row.raw.untrained_trials = Vec::from_iter((0..16).map(trial));
        summarise(&mut row);
        row
    }

    #[test]
    fn a_figure_needs_a_scrub_that_works_and_an_operation_that_shows_it() {
        let figures = |row: Row| {
            [row.untrained_ns_per_op(), clear_cost(&row)].map(|ns| ns.map(|ns| ns.median))
        };
        assert_eq!(figures(tried(400.0, 5000.0, 1.0)), [Some(5000.0); 2]);
        assert_eq!(figures(tried(10.0, 60.0, 1.0)), [Some(60.0); 2]);
        assert_eq!(figures(tried(3000.0, 3500.0, 1.0)), [Some(3500.0), None]);
        assert_eq!(figures(tried(400.0, 700.0, 1.0)), [None; 2]);
        assert_eq!(figures(tried(1.0, 2.0, 1.0)), [None; 2]);
        assert_eq!(figures(tried(400.0, 5000.0, 0.2)), [None; 2]);

        let mut evicted = tried(3000.0, 6000.0, 1.0);
        for trial in &mut evicted.raw.untrained_trials {
            trial.second_ns = trial.control_ns;
        }
        summarise(&mut evicted);
        assert_eq!(figures(evicted), [Some(3000.0), None]);

        let mut wandering = tried(10.0, 90.0, 1.0);
        for trial in &mut wandering.raw.untrained_trials {
            trial.control_ns *= 3.0;
        }
        summarise(&mut wandering);
        assert_eq!(figures(wandering), [None; 2]);

        let mut scattered = tried(3000.0, 6000.0, 1.0);
        for (trial, factor) in scattered.raw.untrained_trials.iter_mut().zip(1..) {
            trial.ns *= f64::from(factor);
        }
        summarise(&mut scattered);
        assert_eq!(figures(scattered), [Some(3000.0), None]);
    }

    fn arms(old: [f64; 2], new: [f64; 2]) -> Report {
        let arm = |name: &str, [usual, untrained]: [f64; 2]| {
            let mut row = tried(usual, untrained, 1.0);
            row.subject.arm = Some(name.into());
            row
        };
        Report::pool([
            report(vec![arm("old", old), arm("new", new)]),
            Report::new(),
        ])
    }

    #[test]
    fn an_order_that_flips_has_no_winner_and_fails_the_gate() {
        let mut flipped = arms([2000.0, 2000.0], [500.0, 7000.0]);
        let found = &flipped.comparisons()[0];
        assert_eq!(
            (found.verdict, found.untrained.unwrap().verdict),
            (Verdict::Faster, Verdict::Slower)
        );
        let sentence = "which is quicker depends on the input. On repeated input new is 4.00 times \
            as fast as old, and on new input old is 3.33 to 3.68 times as fast as new.";
        let words = Vec::from_iter(flipped.to_string().split_whitespace().map(str::to_owned));
        assert!(words.join(" ").contains(sentence), "{flipped}");
        assert_eq!(flipped.gate(0.02).unwrap_err().exit_code(), 1);
    }

    #[test]
    fn a_side_whose_learning_just_fails_to_show_is_no_change() {
        let (old, mut new) = (tried(6000.0, 9000.0, 1.0), tried(6000.0, 9000.0, 1.0));
        for trial in &mut new.raw.untrained_trials {
            trial.second_ns = trial.control_ns;
        }
        summarise(&mut new);
        let both = Report::between(report(vec![old]), report(vec![new])).unwrap();
        assert_eq!(both.comparisons()[0].untrained.unwrap().change.median, 0.0);
    }

    #[test]
    fn verdicts_that_agree_keep_their_winner_and_code_without_such_branches_has_one_verdict() {
        let mut agreed = arms([2000.0, 9000.0], [500.0, 3000.0]);
        assert!(
            agreed
                .to_string()
                .contains("work: new is 4.00 times as fast as old.")
        );
        agreed.gate(0.02).unwrap();
        assert_eq!(
            arms([3000.0; 2], [2500.0, 2700.0]).comparisons()[0].untrained,
            None
        );
    }
}
