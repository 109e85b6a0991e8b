//! The verdict on p99.

use super::latency::{counted, percentiles};
use crate::model::{Design, Histogram, Row, Series, SortedMap, TailChange, Verdict};
use crate::stats::unpaired::{self, Process};
use crate::stats::{Change, Interval, median, paired, process_pairs, sorted};

const SHARE: f64 = 0.99;
/// Processes or blocks are taken together until each group has this many operations.
const MIN_OPERATIONS: u64 = 500;
const MIN_GROUPS: usize = 4;
/// A tail is never known as well as a cost, so `same` has a wider margin.
const MARGIN: f64 = 0.05;
/// A long run tells another story if its change lies this far outside the interval, as a logarithm.
const LONG_RUN_GAP: f64 = 0.4;
const LONG_RUNS_TO_OVERRULE: usize = 4;

/// Compares the workers of one role. `rows` verdicts share the chance of a false alarm.
pub(super) fn compare(
    old: &[&Row],
    new: &[&Row],
    design: Design,
    rows: usize,
) -> Option<TailChange> {
    let (before, after) = (percentiles(old)?, percentiles(new)?);
    let (mut baseline_ns, mut candidate_ns) = (before.p99?, after.p99?);
    let change = match design {
        Design::Apart => apart(old, new, rows),
        Design::Turns | Design::Alternating => in_pairs(old, new, rows),
    };
    // Every group may be rounded the same way, which their spread does not show.
    let widened = |mut change: Change| {
        let rounding = (before.floor / baseline_ns).max(after.floor / candidate_ns);
        let rounding = (rounding + Histogram::BUCKET_WIDTH).ln_1p();
        change.interval.low -= rounding;
        change.interval.high += rounding;
        change
    };
    let change = change.filter(|change| change.interval.confident);
    let mut change = change.map(widened);
    let mut needs_stretches = false;
    if let Some(turns) = &mut change
        && let Some(rounds) = dissenting_rounds(old, new, turns.interval)
    {
        let ratios = sorted(rounds.iter().map(|[old, new]| (new / old).ln()));
        let (low, high) = (ratios[0], ratios[ratios.len() - 1]);
        needs_stretches = rounds.len() < LONG_RUNS_TO_OVERRULE;
        if needs_stretches {
            turns.interval.low = turns.interval.low.min(low);
            turns.interval.high = turns.interval.high.max(high);
        } else {
            (turns.interval.low, turns.interval.high) = (low, high);
            turns.centre = median(ratios)?;
            baseline_ns = median(rounds.iter().map(|[old, _]| *old))?;
            candidate_ns = median(rounds.iter().map(|[_, new]| *new))?;
        }
    }
    Some(TailChange {
        role: new[0].subject.role.clone(),
        baseline_ns,
        candidate_ns,
        needs_stretches,
        change: change.and_then(|change| change.estimate((candidate_ns / baseline_ns).ln())),
        verdict: change.map_or(Verdict::Unresolved, |change| change.verdict_within(MARGIN)),
    })
}

/// That of one process, if it made a stretch and has latencies.
pub(crate) fn stretch_p99_ns(series: &Series) -> Option<Option<f64>> {
    let raw = &series.raw;
    (!raw.stretches.is_empty() && !raw.histograms.is_empty())
        .then(|| tail_of(&Vec::from_iter(&raw.histograms)))
}

/// Both sides' p99 in each long run, if all of those lie far to one side of the short turns. Turns
/// never reach a stall that comes once in many thousand operations.
fn dissenting_rounds(old: &[&Row], new: &[&Row], turns: Interval) -> Option<Vec<[f64; 2]>> {
    let worst = |workers: &[&Row], round: usize| {
        let each = workers
            .iter()
            .filter_map(|row| *row.raw.stretch_p99_ns.get(round)?);
        each.reduce(f64::max)
    };
    let count = new.iter().map(|row| row.raw.stretch_p99_ns.len()).max()?;
    let both = |round| Some([worst(old, round)?, worst(new, round)?]);
    let rounds = Vec::from_iter((0..count).filter_map(both));
    let ratios = || rounds.iter().map(|[old, new]| (new / old).ln());
    let dissent = ratios().all(|ratio| ratio > turns.high + LONG_RUN_GAP)
        || ratios().all(|ratio| ratio < turns.low - LONG_RUN_GAP);
    (dissent && !rounds.is_empty()).then_some(rounds)
}

fn in_pairs(old: &[&Row], new: &[&Row], rows: usize) -> Option<Change> {
    // Two builds differ by process even for the same code, so blocks will do only for arms.
    let is_one_process =
        old[0].subject.arm != new[0].subject.arm && old[0].raw.processes().count() == 1;
    let [old, new] = [old, new].map(|side| {
        let all = side.iter().flat_map(|row| &row.raw.histograms);
        units(all, is_one_process)
    });
    let (mut log_ratios, mut group) = (Vec::new(), <[Vec<&Histogram>; 2]>::default());
    for (number, old) in old.iter() {
        let Some(new) = new.get(number) else {
            continue;
        };
        // A busy sibling is fair only if both had it.
        if old[0].is_disturbed != new[0].is_disturbed {
            continue;
        }
        group[0].extend(old);
        group[1].extend(new);
        if let [Some(old), Some(new)] = [tail_of(&group[0]), tail_of(&group[1])] {
            log_ratios.push((new / old).ln());
            group = Default::default();
        }
    }
    process_pairs::typical(&log_ratios, false, paired::ALPHA / rows as f64)
        .filter(|_| log_ratios.len() >= MIN_GROUPS)
}

fn apart(old: &[&Row], new: &[&Row], rows: usize) -> Option<Change> {
    let tails = |side: &[&Row]| {
        let (mut tails, mut group) = (Vec::new(), Vec::<&Histogram>::new());
        for unit in units(counted(side).into_iter(), false).values() {
            group.extend(unit);
            if let Some(ns) = tail_of(&group) {
                tails.push(Process { ns, cycle_ns: None });
                group.clear();
            }
        }
        tails
    };
    Some(unpaired::change(&tails(old), &tails(new), rows)?.change)
}

/// The histograms of each block, or of each process.
fn units<'a>(
    all: impl Iterator<Item = &'a Histogram>,
    by_block: bool,
) -> SortedMap<u32, Vec<&'a Histogram>> {
    let mut units = SortedMap::new();
    for one in all {
        let number = if by_block { one.block } else { one.process };
        units.or_insert(number, Vec::new()).push(one);
    }
    units
}

fn tail_of(group: &[&Histogram]) -> Option<f64> {
    let sum = Histogram::sum(group.iter().copied())?;
    (sum.percentile(SHARE)).filter(|&ns| ns > 0.0 && sum.operations() >= MIN_OPERATIONS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::random::Random;

    /// Processes of 1000 operations, of which 20 take about `slow_ns`.
    fn side(processes: u32, slow_ns: f64, random: &mut Random) -> Row {
        let mut row = Row::default();
        for process in 0..processes {
            let slow_ns = slow_ns * (0.98 + random.below(41) as f64 / 1000.0);
            row.raw.histograms.push(Histogram {
                process,
                floor_ns: 10.0,
                ..Histogram::of(&[&[15.0; 980][..], &[slow_ns; 20]].concat())
            });
        }
        row
    }

    fn verdicts(processes: u32, slow_ns: [f64; 2], design: Design) -> Vec<Verdict> {
        let verdict = |seed| {
            let random = &mut Random::seeded(seed);
            let [old, new] = slow_ns.map(|ns| side(processes, ns, random));
            compare(&[&old], &[&new], design, 1).unwrap().verdict
        };
        (0..100).map(verdict).collect()
    }

    #[test]
    fn a_longer_tail_is_found_and_an_equal_one_is_not() {
        for design in [Design::Turns, Design::Apart] {
            assert_eq!(verdicts(24, [2e3, 24e2], design), [Verdict::Slower; 100]);
            assert_eq!(verdicts(24, [24e2, 2e3], design), [Verdict::Faster; 100]);
            let equal = verdicts(24, [2e3, 2e3], design);
            assert!(!equal.contains(&Verdict::Slower) && !equal.contains(&Verdict::Faster));
        }
        assert_eq!(
            verdicts(24, [2e3, 2e3], Design::Turns),
            [Verdict::Same; 100]
        );
    }

    #[test]
    fn one_step_of_the_timer_or_one_process_gives_no_verdict() {
        let unresolved = [Verdict::Unresolved; 100];
        assert_eq!(verdicts(24, [20.0, 28.0], Design::Turns), unresolved);
        assert_eq!(verdicts(1, [2e3, 4e3], Design::Turns), unresolved);
    }
}
