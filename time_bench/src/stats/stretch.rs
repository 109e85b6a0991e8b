//! What a stretch cost, and whether the stretches of two sides agree with their short turns.

use super::calm::is_full;
use super::clock_pace::own_pace_ns;
use super::student::critical_value;
use super::{Change, Interval, median, sorted};
use crate::model::Piece;

/// The gaps between calls this long are under 1% of the time.
pub(crate) const PIECE_NS: f64 = 1e6;
/// On a CPU that other tasks share, calls are this short, to show what the code does within a time slice.
pub(crate) const SHORT_PIECE_NS: f64 = 160e3;
/// The first operations meet cold caches, an empty queue or a full bucket. In a long loop they
/// count for nothing, so this part of them is left out. Few operations are all needed.
const LEAD_IN: u64 = 6;
const MIN_OPS_FOR_LEAD_IN: u64 = 36;
/// A piece this many times the median holds a slow path. A busy sibling thread only doubles it.
const SPIKE_RATIO: f64 = 3.0;
const MAX_SLOWDOWN: f64 = 2.2;

/// These are standard deviations of a logarithm: of the steadiest stretch, of one whose core was
/// never calm, and of a round in which that befell one side.
const LEAST_NOISE: f64 = 0.01;
const NEVER_CALM_NOISE: f64 = 0.15;
const ONE_SIDE_CALM_NOISE: f64 = 0.35;

/// A smaller gap between stretches and turns is left to the turns.
const SLACK: f64 = 0.05;
/// They agree only once a gap of this size is ruled out. A fifth more is 0.18.
const MAX_HIDDEN: f64 = 0.14;
/// The fewest rounds whose own spread gives an interval, and the chance that it misses.
const MIN_ROUNDS: usize = 4;
const ALPHA: f64 = 0.005;
const MAX_ROUNDS: usize = 20;
/// For the rounds of one benchmark, unless the user gives another.
pub(crate) const BUDGET_NS: f64 = 40e9;

/// The fewest rounds that give a verdict are taken however long they last.
pub(crate) fn may_go_on(rounds: usize, has_budget: bool) -> bool {
    rounds < MIN_ROUNDS || rounds < MAX_ROUNDS && has_budget
}

/// How much longer than the first the stretches of a round are. Each length cuts a cycle of work
/// at another point.
pub(crate) fn length_of_round(round: usize) -> f64 {
    1.0 + 0.6 * (round as f64 * 0.382).fract()
}

/// One thread's stretch, and how to read it.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub pieces: &'a [Piece],
    /// What the probe reads on a calm core, if a sibling's share is to be taken out.
    pub calm_width: Option<f64>,
    /// Whether time that other tasks took is left out.
    pub without_stolen: bool,
}

/// What an operation cost in all.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub ns: f64,
    /// In its typical piece, which holds no rare slow path.
    pub typical_ns: f64,
    pub noise: f64,
    /// Whether enough of it was calm to take a sibling's share out of the rest.
    pub was_calm: bool,
}

impl Stretch<'_> {
    pub fn operations(&self) -> u64 {
        (self.pieces.iter()).fold(0, |sum, piece| sum.saturating_add(piece.ops))
    }

    /// Over its first `operations`.
    pub fn cost(&self, operations: u64) -> Option<Cost> {
        let lead_in = match operations {
            MIN_OPS_FOR_LEAD_IN.. => operations / LEAD_IN,
            _ => 0,
        };
        // Each piece's operations and time, and whether its core was calm.
        let (mut counted, mut done, mut was_calm) = (Vec::new(), 0_u64, true);
        let mut wall_ns = 0.0;
        for piece in self.pieces {
            let widths = piece.core_width.zip(self.calm_width);
            let is_calm = widths.is_none_or(|(own, full)| is_full(own, full));
            let ns = piece.ns
                - if self.without_stolen {
                    piece.stolen_ns
                } else {
                    0.0
                };
            if (lead_in..operations).contains(&done) && piece.ops > 0 {
                counted.push((piece.ops as f64, ns, is_calm && was_calm));
                wall_ns += piece.ns;
            }
            (done, was_calm) = (done.saturating_add(piece.ops), is_calm);
        }
        let typical_ns = median(counted.iter().map(|(ops, ns, _)| ns / ops))?;
        let spike_ns = SPIKE_RATIO * typical_ns;
        let (mut all, mut usual, mut costs) = ([[0.0; 2]; 2], [[0.0; 2]; 2], Vec::new());
        for &(ops, ns, is_calm) in &counted {
            let add = |[own_ops, own_ns]: [f64; 2]| [own_ops + ops, own_ns + ns];
            all[usize::from(is_calm)] = add(all[usize::from(is_calm)]);
            if ns / ops < spike_ns {
                usual[usize::from(is_calm)] = add(usual[usize::from(is_calm)]);
                costs.push(ns / ops);
            }
        }
        let ([busy, calm], [busy_ns, calm_ns]) = (all, usual.map(|[ops, ns]| ns / ops));
        let ops = busy[0] + calm[0];
        let least_ns = *sorted(costs.iter().copied()).get(costs.len() / 10)?;
        let was_calm = calm[0] > ops / 20.0;
        let (slowdown, noise) = match was_calm {
            // Bursts between the probes leave about half as much as calm pieces vary by.
            true => (
                (busy_ns / calm_ns).min(MAX_SLOWDOWN),
                (calm_ns / least_ns).ln() / 2.0,
            ),
            false => (1.0, NEVER_CALM_NOISE),
        };
        let slowdown = if busy[0] > 0.0 {
            slowdown.max(1.0)
        } else {
            1.0
        };
        let mut ns = (calm[1] + busy[1] / slowdown) / ops;
        if let Some(pace_ns) = own_pace_ns(self.pieces).filter(|_| self.without_stolen) {
            ns = ns.max(pace_ns.min(wall_ns / ops));
        }
        (ns > 0.0 && ns.is_finite()).then_some(Cost {
            ns,
            typical_ns,
            noise: noise.max(LEAST_NOISE),
            was_calm,
        })
    }
}

/// How many operations of each to compare. Work that grows, such as rehashing, is comparable only
/// over the same count. But that must not cost the quicker side most of its stretch.
pub(crate) fn common_operations([old, new]: [u64; 2]) -> [u64; 2] {
    match old.max(new) as f64 <= 1.35 * old.min(new) as f64 {
        true => [old.min(new); 2],
        false => [old, new],
    }
}

/// A stretch of each side, one after the other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Round {
    pub log_ratio: f64,
    pub noise: f64,
}

impl Round {
    pub fn of([old, new]: [Cost; 2]) -> Self {
        Self {
            log_ratio: (new.ns / old.ns).ln(),
            noise: match old.was_calm == new.was_calm {
                true => old.noise.hypot(new.noise),
                false => ONE_SIDE_CALM_NOISE,
            },
        }
    }
}

/// What the rounds so far say of the turns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Check {
    /// The change to go by, if not that of the turns.
    pub overruling: Option<Change>,
    /// Whether more rounds are needed to tell if the turns hold.
    pub is_open: bool,
    /// Meanwhile, a larger change than that of the turns, which the rounds point to.
    pub feared: Option<f64>,
}

/// `spread` is how much one pair of processes differs from the next, by the turns. `rows` verdicts
/// share the chance of a false alarm.
pub(crate) fn check(rounds: &[Round], turns: &Change, spread: f64, rows: usize) -> Option<Check> {
    let count = rounds.len() as f64;
    let weight = |round: &Round| 1.0 / (round.noise.powi(2) + spread.min(SLACK).powi(2));
    let total: f64 = rounds.iter().map(weight).sum();
    let average = |value: &dyn Fn(&Round) -> f64| {
        let weighted = rounds.iter().map(|round| weight(round) * value(round));
        weighted.sum::<f64>() / total
    };
    let centre = Some(average(&|round| round.log_ratio)).filter(|centre| centre.is_finite())?;
    let scatter = average(&|round| (round.log_ratio - centre).powi(2));
    // What is known of the noise counts as one round, so that the first has an error too.
    let expected = average(&|round| round.noise.powi(2)) + spread.powi(2);
    let error = ((expected / count + scatter) / count).sqrt();

    // A large change need not be confirmed as finely.
    let (gap, size) = ((centre - turns.centre).abs(), turns.centre.abs());
    let slack = SLACK + size / 8.0;
    if gap < slack.max(2.0 * error) && gap + 2.0 * error < MAX_HIDDEN + size / 2.0 {
        return Some(Check {
            overruling: None,
            is_open: false,
            feared: None,
        });
    }
    let feared = (centre > turns.centre + slack + error).then_some(centre);
    let around = |reach: f64| Interval {
        low: centre - reach,
        high: centre + reach,
        confident: true,
    };
    if rounds.len() < MIN_ROUNDS {
        let mut interval = around(3.0 * error);
        interval.low = interval.low.min(turns.interval.low);
        interval.high = interval.high.max(turns.interval.high);
        interval.confident = turns.interval.confident;
        return Some(Check {
            overruling: (gap > slack + 2.5 * error).then_some(Change { centre, interval }),
            is_open: true,
            feared,
        });
    }
    // A few stretches may all have missed a slowdown that only some processes have.
    let clears = turns.interval.low > centre.max(0.0) || turns.interval.high < centre.min(0.0);
    let least = if clears { spread } else { 0.0 }.max(LEAST_NOISE);
    let own_error = (scatter / (count - 1.0)).max(least.powi(2) / count).sqrt();
    let reach = own_error * critical_value(rounds.len() - 1, ALPHA / rows.max(1) as f64);
    let differs = gap > reach.max(slack);
    let interval = around(reach);
    Some(Check {
        overruling: (differs || gap > 2.0 * slack).then_some(Change { centre, interval }),
        is_open: !differs,
        feared,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::random::Random;
    use crate::stats::synthetic::noise;

    /// 600 pieces of 1000 operations, by their cost and the probe's reading.
    fn cost(piece_at: fn(usize) -> (f64, f64)) -> Cost {
        let piece = |(ns, width): (f64, f64)| Piece {
            ops: 1000,
            ns: 1000.0 * ns + 77.0,
            stolen_ns: 77.0,
            core_width: Some(width),
            idle_ns: 0.0,
        };
        let stretch = Stretch {
            pieces: &Vec::from_iter((0..600).map(piece_at).map(piece)),
            calm_width: Some(6.0),
            without_stolen: true,
        };
        stretch.cost(stretch.operations()).unwrap()
    }

    #[test]
    fn a_stretch_holds_rare_work_and_neither_its_start_nor_a_siblings_share() {
        let flushes = cost(|at| (if at % 250 == 0 { 510.0 } else { 10.0 }, 6.0));
        assert_eq!(flushes.ns, 12.0);
        assert_eq!(cost(|at| (if at < 80 { 50.0 } else { 10.0 }, 6.0)).ns, 10.0);
        let shared = cost(|at| if at > 300 { (17.0, 3.0) } else { (10.0, 6.0) });
        assert_eq!((shared.ns, shared.noise), (10.0, LEAST_NOISE));
        assert_eq!(cost(|_| (17.0, 3.0)).noise, NEVER_CALM_NOISE);
    }

    /// The change to go by once rounds have been taken for as long as they are asked for.
    fn settled(turns: f64, truth: f64, scatter: f64, random: &mut Random) -> (Change, usize) {
        let interval = Interval {
            low: turns - 0.002,
            high: turns + 0.002,
            confident: true,
        };
        let (turns, mut rounds) = (
            Change {
                centre: turns,
                interval,
            },
            Vec::new(),
        );
        loop {
            rounds.push(Round {
                log_ratio: truth + scatter * noise(random),
                noise: scatter,
            });
            let found = check(&rounds, &turns, 0.005, 1).unwrap();
            if !found.is_open || rounds.len() == MAX_ROUNDS {
                return (found.overruling.unwrap_or(turns), rounds.len());
            }
        }
    }

    fn count(turns: f64, truth: f64, scatter: f64, test: fn(&Change, usize) -> bool) -> usize {
        let random = &mut Random::default();
        let all = (0..500).map(|_| settled(turns, truth, scatter, random));
        all.filter(|(change, rounds)| test(change, *rounds)).count()
    }

    #[test]
    fn what_only_stretches_show_is_found_whatever_the_turns_say() {
        for (turns, scatter, least) in [(0.0, 0.02, 500), (-0.2, 0.02, 500), (0.0, 0.08, 490)] {
            let found = count(turns, 0.182, scatter, |change, _| change.interval.low > 0.0);
            assert!(found >= least, "{turns} {scatter}: {found}");
        }
    }

    #[test]
    fn one_round_is_heeded_as_far_as_its_noise_allows() {
        let (turns, _) = settled(0.0, 0.0, 0.01, &mut Random::default());
        let heeded = |log_ratio, noise| {
            let found = check(&[Round { log_ratio, noise }], &turns, 0.005, 1).unwrap();
            (found.overruling.is_some(), found.feared.is_some())
        };
        assert_eq!(heeded(0.18, 0.045), (true, true));
        assert_eq!(heeded(0.18, 0.1), (false, true));
        assert_eq!(heeded(0.35, ONE_SIDE_CALM_NOISE), (false, false));
    }

    #[test]
    fn turns_that_hold_keep_their_precision_and_seldom_need_a_second_round() {
        assert!(count(0.02, 0.02, 0.015, |_, rounds| rounds == 1) >= 495);
        for scatter in [0.03, 0.1] {
            assert!(count(0.02, 0.02, scatter, |change, _| change.centre == 0.02) >= 495);
        }
    }
}
