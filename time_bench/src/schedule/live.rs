//! The turns of two live processes, one of each build.

use super::plan::{Plan, Timings};
use super::trials;
use super::turns::shared_loops;
use crate::measure::{Timing, Turn};
use crate::stats::error_of_median;
use crate::stats::random::Random;

/// Turns of 100 to 600 µs are equally precise. At 3 ms the machine changes too much between them.
const TURN_NS: f64 = 400e3;
/// A call longer than this refills the caches in a small part of its time, and needs no warm-up.
const SELF_WARMING_NS: f64 = 1e6;
/// For a fresh process to fault its pages in and train the predictors.
const WARM_UP_NS: f64 = 800e3;
const MIN_ROUNDS: usize = 6;
const MIN_SLICED_ROUNDS: usize = 3;
/// Where one call takes this long, more pairs are a better use of the time than more rounds.
const SLOW_CALL_NS: f64 = 50e6;
/// Processes differ by about this much. While a pair's own error is larger, more turns narrow the
/// interval faster than more pairs do.
const PAIR_ERROR: f64 = 0.01;
/// The most that noise adds to each side's time. Beyond it, fresh pairs are as good a use of the time.
const OVERTIME_NS: f64 = 6e6;

/// One loop function in one of the two processes, as a run of it alone showed it.
#[derive(Clone, Copy)]
pub(crate) struct Arm {
    pub plan: Plan,
    pub timings: Timings,
}

/// Has a side's arm, by its place, take a turn.
pub(crate) type TakeTurn<'a, E> = dyn FnMut(usize, usize, Turn) -> Result<Timing, E> + 'a;

/// What carries over from one run to the next, in one pair of processes.
pub(crate) struct Turns {
    /// The side that goes first: 0 for the old build, or 1.
    first: usize,
    taken: u32,
    random: Random,
}

impl Turns {
    pub fn of_pair(pair: usize) -> Self {
        Self {
            first: pair % 2,
            taken: 0,
            random: Random::seeded(pair as u64),
        }
    }

    /// Has the old and the new side of each arm alternate, for about `side_ns` each unless their
    /// plans say otherwise. So every turn finds the caches as the other build left them.
    pub fn take<E>(
        &mut self,
        arms: &[[Arm; 2]],
        side_ns: f64,
        is_sliced: bool,
        take: &mut TakeTurn<E>,
    ) -> Result<(), E> {
        let mut all = Vec::from_iter(arms.iter().map(|arm| Calls::of(arm, side_ns, is_sliced)));
        for (place, calls) in all.iter().enumerate() {
            for side in [self.first, 1 - self.first] {
                take(side, place, calls.opening[side])?;
            }
        }
        self.go_through(&mut all, is_sliced, take)?;
        // Last, so that they cannot change the cost per operation.
        for (arm, calls) in arms.iter().zip(&mut all) {
            if arm.iter().all(|side| side.plan.latency) {
                *calls = Calls::for_latency(arm, side_ns);
            }
        }
        self.go_through(&mut all, false, take)
    }

    /// Has each side of each arm make a trial on an untrained CPU. That ends their turns.
    pub fn try_untrained<E>(&self, arms: &[[Arm; 2]], take: &mut TakeTurn<E>) -> Result<(), E> {
        for (place, arm) in arms.iter().enumerate() {
            if let [Some(old), Some(new)] =
                arm.map(|side| trials::untrained(&side.plan, &side.timings))
            {
                for side in [self.first, 1 - self.first] {
                    take(side, place, [old, new][side])?;
                }
            }
        }
        Ok(())
    }

    fn go_through<E>(
        &mut self,
        all: &mut [Calls],
        is_sliced: bool,
        take: &mut TakeTurn<E>,
    ) -> Result<(), E> {
        while all.iter().any(|calls| calls.samples_left > 0) {
            for (place, calls) in all.iter_mut().enumerate() {
                let Some(turn) = calls.next_turn(&mut self.random) else {
                    continue;
                };
                let turns = calls.opening.map(|own| Turn {
                    loops: own.loops,
                    is_for_latency: own.is_for_latency,
                    is_sliced,
                    ..turn
                });
                let [old_ns, new_ns] = self.round(place, turns, take)?;
                calls.note_round(old_ns, new_ns);
            }
        }
        Ok(())
    }

    /// A turn of each side, and what its last call took. Sliced turns go on by turns until both
    /// are over.
    fn round<E>(
        &mut self,
        arm: usize,
        mut turns: [Turn; 2],
        take: &mut TakeTurn<E>,
    ) -> Result<[f64; 2], E> {
        // Sliced turns run side by side, so they share a number.
        let later = u32::from(!turns[0].is_sliced);
        turns[self.first].number = Some(self.taken);
        turns[1 - self.first].number = Some(self.taken + later);
        self.taken += 1 + later;
        let (mut is_due, mut timed_ns) = ([true; 2], [0.0; 2]);
        while is_due.contains(&true) {
            for side in [self.first, 1 - self.first] {
                if is_due[side] {
                    let timing = take(side, arm, turns[side])?;
                    (is_due[side], timed_ns[side]) = (timing.is_partial, timing.timed_ns);
                }
            }
        }
        Ok(timed_ns)
    }
}

/// The least that lets a runner return a report, for one whose figures are not wanted.
pub(crate) fn token_turn(plan: &Plan, timings: Timings) -> Turn {
    Turn {
        loops: timings.loops,
        first_round: plan.first_round_apart,
        samples: 1,
        ..Turn::default()
    }
}

/// The calls that both sides of an arm make.
struct Calls {
    opening: [Turn; 2],
    warm_ups: u32,
    samples: u32,
    samples_left: usize,
    /// The rounds that noise may still add.
    overtime_rounds: usize,
    /// Of the new side's time to the old one's, in each round so far.
    log_ratios: Vec<f64>,
}

impl Calls {
    fn of([old, new]: &[Arm; 2], side_ns: f64, is_sliced: bool) -> Self {
        let loops = match old.plan.loops.or(new.plan.loops) {
            Some(_) => [old.timings.loops, new.timings.loops],
            None => [
                old.timings.loops,
                shared_loops(old.timings.loops, new.timings.loops),
            ],
        };
        let call_ns = old.timings.call_ns.max(new.timings.call_ns).max(1.0);
        let calls = ((TURN_NS / call_ns) as u32).max(1);
        // Whoever fixes the warm-up may have inputs for just so many calls.
        let warms_up = old.plan.warm_up.or(new.plan.warm_up).is_none();
        let warm_ups = match warms_up && call_ns < SELF_WARMING_NS {
            true => (calls / 3).max(1),
            false => 0,
        };
        let samples = calls.saturating_sub(warm_ups).max(1);

        let side_ns = if new.plan.time_is_given {
            new.plan.time_ns
        } else {
            side_ns
        };
        let min_rounds = match call_ns {
            SLOW_CALL_NS.. => 2,
            _ if is_sliced => MIN_SLICED_ROUNDS,
            _ => MIN_ROUNDS,
        };
        let turn_ns = call_ns * f64::from(warm_ups + samples);
        let rounds = (side_ns / turn_ns) as usize;
        let fixed = [old.plan.samples, new.plan.samples]
            .into_iter()
            .flatten()
            .min();
        let settling_ns = old.timings.settling_ns.max(new.timings.settling_ns);
        let warm_up_ns = if new.plan.warm_up_is_given {
            new.plan.warm_up_ns
        } else {
            WARM_UP_NS + old.timings.filling_ns.max(new.timings.filling_ns) + settling_ns
        };
        let opening = |plan: &Plan, loops| {
            let calls = plan
                .warm_up
                .unwrap_or((warm_up_ns / call_ns).ceil() as usize);
            let first_round = plan.first_round_apart;
            let warm_ups = calls.saturating_sub(first_round.into()) as u32;
            Turn {
                loops,
                first_round,
                warm_ups,
                ..Turn::default()
            }
        };
        Self {
            opening: [opening(&old.plan, loops[0]), opening(&new.plan, loops[1])],
            warm_ups,
            samples,
            samples_left: fixed.unwrap_or(rounds.max(min_rounds) * samples as usize),
            overtime_rounds: match fixed.is_some() || new.plan.time_is_given {
                true => 0,
                false => (OVERTIME_NS / turn_ns) as usize,
            },
            log_ratios: Vec::new(),
        }
    }

    fn for_latency(sides: &[Arm; 2], side_ns: f64) -> Self {
        let mut calls = Self::of(sides, side_ns, false);
        calls.overtime_rounds = 0;
        for (turn, side) in calls.opening.iter_mut().zip(sides) {
            (turn.loops, turn.is_for_latency) = (side.plan.latency_loops(&side.timings), true);
        }
        calls.opening[1].loops = match sides[1].plan.loops {
            Some(loops) => loops,
            None => shared_loops(calls.opening[0].loops, calls.opening[1].loops),
        };
        calls
    }

    /// Adds rounds after the last, if the sides' ratio is still unclear. Only the scatter decides,
    /// so that neither side is favoured.
    fn note_round(&mut self, old_ns: f64, new_ns: f64) {
        if old_ns > 0.0 && new_ns > 0.0 {
            self.log_ratios.push((new_ns / old_ns).ln());
        }
        if self.samples_left == 0 && error_of_median(&self.log_ratios) > Some(PAIR_ERROR) {
            let rounds = self.overtime_rounds.min(MIN_ROUNDS);
            self.overtime_rounds -= rounds;
            self.samples_left = rounds * self.samples as usize;
        }
    }

    /// Lengths vary, or a slow path that comes at fixed intervals could always fall in a warm-up.
    fn next_turn(&mut self, random: &mut Random) -> Option<Turn> {
        let half = self.samples as usize / 2;
        let samples =
            (self.samples as usize - half + random.below(2 * half + 1)).min(self.samples_left);
        self.samples_left -= samples;
        (samples > 0).then_some(Turn {
            warm_ups: self.warm_ups,
            samples: samples as u32,
            ..Turn::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::synthetic::noise;

    /// Every turn of one pair, with its side. Calls take `call_ns`, give or take the `scatter`.
    fn noisy_turns(pair: usize, arm: [Arm; 2], scatter: f64) -> Vec<(usize, Turn)> {
        let (mut log, mut random) = (Vec::new(), [1, 2].map(Random::seeded));
        let mut take = |side: usize, _, turn| {
            log.push((side, turn));
            Ok::<_, ()>(Timing {
                timed_ns: arm[side].timings.call_ns * (scatter * noise(&mut random[side])).exp(),
                ..Timing::default()
            })
        };
        (Turns::of_pair(pair).take(&[arm], 3e6, false, &mut take)).unwrap();
        log
    }

    fn arm(plan: Plan, loops: [u64; 2], call_ns: f64) -> [Arm; 2] {
        loops.map(|loops| Arm {
            plan,
            timings: Timings {
                loops,
                call_ns,
                ..Timings::default()
            },
        })
    }

    fn turns(pair: usize, plan: Plan, loops: [u64; 2], call_ns: f64) -> Vec<(usize, Turn)> {
        noisy_turns(pair, arm(plan, loops, call_ns), 0.0)
    }

    #[test]
    fn the_sides_alternate_do_the_same_and_share_the_first_move() {
        for pair in 0..4 {
            let turns = turns(pair, Plan::default(), [100, 130], 35e3);
            assert!(turns.len() > 2 * MIN_ROUNDS);
            for round in turns.chunks(2) {
                assert_eq!([round[0].0, round[1].0], [pair % 2, 1 - pair % 2]);
                let [first, second] = [0, 1].map(|at| Turn {
                    number: None,
                    ..round[at].1
                });
                assert!(first == second && first.loops == 100 && first.warm_ups > 0);
            }
        }
    }

    #[test]
    fn fixed_counts_are_kept_exactly() {
        let plan = Plan {
            loops: Some(1),
            samples: Some(50),
            warm_up: Some(2),
            ..Plan::default()
        };
        let turns = turns(0, plan, [100, 130], 35e3);
        let new = || turns.iter().filter(|turn| turn.0 == 1).map(|turn| turn.1);
        assert_eq!(new().map(|turn| turn.samples).sum::<u32>(), 50);
        assert_eq!(new().map(|turn| turn.warm_ups).sum::<u32>(), 2);
        assert!(new().all(|turn| turn.loops == 130));
    }

    fn samples_at(scatter: f64, plan: Plan) -> [u32; 2] {
        let mut samples = [0; 2];
        for (side, turn) in noisy_turns(0, arm(plan, [1, 1], 35e3), scatter) {
            samples[side] += turn.samples;
        }
        samples
    }

    #[test]
    fn noisy_turns_get_a_bounded_overtime() {
        // A turn is 3 warm-ups and 8 samples: 7 of them fit the time, and 15 the overtime.
        assert_eq!(samples_at(0.003, Plan::default()), [7 * 8; 2]);
        assert_eq!(samples_at(0.2, Plan::default()), [(7 + 15) * 8; 2]);
    }

    #[test]
    fn a_given_time_or_count_gets_no_overtime() {
        let timed = Plan {
            time_ns: 3e6,
            time_is_given: true,
            ..Plan::default()
        };
        let counted = Plan {
            samples: Some(50),
            ..Plan::default()
        };
        assert_eq!(samples_at(0.2, timed), [7 * 8; 2]);
        assert_eq!(samples_at(0.2, counted), [50; 2]);
    }

    #[test]
    fn a_slow_operation_is_called_only_as_often_as_it_must() {
        let turns = turns(0, Plan::default(), [1, 1], 1e9);
        let calls: u32 = turns
            .iter()
            .map(|(_, turn)| turn.warm_ups + turn.samples)
            .sum();
        assert_eq!(calls, 2 * 3);
    }
}
