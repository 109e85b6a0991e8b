//! One loop function running alone and without a break, for long in both time and operations.
//!
//! Short samples never reach a flush or a rehash, and the gaps between them refill rate limiters
//! and drain queues. A stretch pays for all of that, as a plain loop would.

use super::plan::Plan;
use super::warm_up::MAX_CALIBRATED_LOOPS;
use crate::measure::{Sampler, Timing, Turn};
use crate::model::{Error, Piece};
use crate::stats::calm::full_width;
use crate::stats::stretch::{PIECE_NS, Round, SHORT_PIECE_NS, Stretch, check, common_operations};
use crate::stats::{Change, Interval};

/// It holds what every 16th operation pays twice, unless that takes too long, and else once.
const OPERATIONS: [u64; 2] = [40, 17];
const TOO_LONG_NS: f64 = 10e9;
/// Whether a stretch just holds one more slow call, or just misses it, is to matter this little.
const MAX_SHARE_OF_A_CALL: f64 = 0.05;
/// Rehashes grow as a table does, so their share never falls.
const MAX_EXTENSION: f64 = 4.0;

/// Takes the stretch of this `number`, which lasts `factor` times the plan's. A call of `loops`
/// operations is known to take `call_ns`. Returns each call, with its loop count.
pub(super) fn take(
    plan: &Plan,
    sampler: &mut dyn Sampler,
    number: u32,
    factor: f64,
    (loops, call_ns): (u64, f64),
) -> Result<Vec<(u64, Timing)>, Error> {
    let loops_for = |piece_ns: f64| {
        let longer = (loops as f64 * (piece_ns / call_ns.max(1.0)).max(1.0)) as u64;
        plan.loops.unwrap_or(longer.min(MAX_CALIBRATED_LOOPS))
    };
    let mut turn = Turn {
        samples: 1,
        stretch: Some(number),
        ..Turn::default()
    };
    let (mut calls, mut progress) = (Vec::new(), Progress::default());
    while !progress.is_complete(factor * plan.stretch_ns, plan.is_hurried) {
        turn.loops = loops_for(if progress.shares_cpu() {
            SHORT_PIECE_NS
        } else {
            PIECE_NS
        });
        let timing = sampler.take(turn)?;
        progress.add(turn.loops, &timing);
        calls.push((turn.loops, timing));
    }
    Ok(calls)
}

/// Whether more stretches are needed to tell if two arms differ by the logarithm `turns` in a long
/// run too. Analysis makes the same check, and gives the verdict.
pub(super) fn is_open(
    arms: [&[Vec<(u64, Timing)>]; 2],
    turns: f64,
    rows: usize,
    plan: &Plan,
) -> bool {
    let piece = |&(ops, call): &(u64, Timing)| Piece {
        ops: (ops as f64 * (1.0 - call.untimed_share)).ceil() as u64,
        ns: call.timed_ns,
        stolen_ns: call.stolen_ns,
        core_width: call.core_width,
        idle_ns: 0.0,
    };
    let calls = arms.into_iter().flatten().flatten();
    let calm_width = full_width(calls.filter_map(|call| call.1.core_width), plan.least_width);
    let mut rounds = Vec::new();
    for (old, new) in arms[0].iter().zip(arms[1]) {
        let pieces = [old, new].map(|calls| Vec::from_iter(calls.iter().map(piece)));
        let [old, new] = pieces.each_ref().map(|pieces| Stretch {
            pieces,
            calm_width,
            without_stolen: true,
        });
        let limits = common_operations([old.operations(), new.operations()]);
        let costs = old.cost(limits[0]).zip(new.cost(limits[1]));
        rounds.extend(costs.map(|both| Round::of(both.into())));
    }
    let interval = Interval {
        low: turns,
        high: turns,
        confident: true,
    };
    let found = check(
        &rounds,
        &Change {
            centre: turns,
            interval,
        },
        0.0,
        rows,
    );
    // Where they decide, they should tell the size of the change too.
    let is_wide = |own: Change| own.interval.high - own.centre > own.centre.abs().max(0.1) / 2.0;
    turns.is_finite()
        && found.is_some_and(|found| found.is_open || found.overruling.is_some_and(is_wide))
}

#[derive(Default)]
struct Progress {
    operations: u64,
    /// Less what other tasks took, or a busy machine would shorten it.
    ns: f64,
    stolen_ns: f64,
    quickest_ns: Option<f64>,
    slowest_ns: f64,
}

impl Progress {
    fn add(&mut self, loops: u64, call: &Timing) {
        let own_ns = call.timed_ns - call.stolen_ns;
        self.operations = self.operations.saturating_add(loops);
        self.ns += own_ns.max(call.elapsed_ns - call.stolen_ns).max(1.0);
        self.stolen_ns += call.stolen_ns;
        self.quickest_ns = Some(own_ns.min(self.quickest_ns.unwrap_or(own_ns)));
        self.slowest_ns = self.slowest_ns.max(own_ns);
    }

    /// Whether other tasks have taken a tenth as much, and more than a time slice or two.
    fn shares_cpu(&self) -> bool {
        self.stolen_ns > (self.ns / 10.0).max(10e6)
    }

    fn is_complete(&self, wanted_ns: f64, is_hurried: bool) -> bool {
        if is_hurried || self.ns < wanted_ns {
            return self.ns >= wanted_ns;
        }
        let is_too_long = self.ns > TOO_LONG_NS.max(wanted_ns);
        let extra_ns = self.slowest_ns - self.quickest_ns.unwrap_or_default();
        let usual_ns = self.ns / self.operations as f64 * OPERATIONS[0] as f64;
        let is_steady = extra_ns < MAX_SHARE_OF_A_CALL * self.ns
            || self.ns > MAX_EXTENSION * wanted_ns.max(usual_ns);
        self.operations >= OPERATIONS[usize::from(is_too_long)] && (is_steady || is_too_long)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls and seconds of a stretch whose nth call, from 1, takes `ms(n)`.
    fn length(ms: fn(u64) -> f64) -> (u64, f64) {
        let mut progress = Progress::default();
        while !progress.is_complete(600e6, false) {
            let call = Timing {
                timed_ns: 1e6 * ms(progress.operations + 1),
                ..Timing::default()
            };
            progress.add(1, &call);
        }
        (progress.operations, progress.ns / 1e9)
    }

    #[test]
    fn it_is_long_in_both_time_and_operations() {
        assert_eq!(length(|_| 1.0), (600, 0.6));
        assert_eq!(length(|_| 100.0), (40, 4.0));
        assert_eq!(length(|_| 2000.0), (17, 34.0));
    }

    #[test]
    fn it_goes_on_until_one_slow_call_counts_for_little_but_not_for_ever() {
        let flushes = length(|call| if call % 200 == 0 { 51.0 } else { 1.0 });
        assert_eq!(flushes, (801, 1.001));
        let rehashes = length(|call| {
            if call.is_power_of_two() {
                call as f64
            } else {
                1.0
            }
        });
        assert!((2.4..4.0).contains(&rehashes.1), "{rehashes:?}");
    }
}
