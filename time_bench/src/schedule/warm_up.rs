//! Warming a sampler up, while finding its loop count.

use super::plan::Plan;
use crate::measure::{Sampler, Timing, Turn};
use crate::model::Error;

/// Calibration ends here, which only work that was optimised away reaches.
pub(super) const MAX_CALIBRATED_LOOPS: u64 = 1 << 32;
/// A call may take this much longer than its timed part before calibration stops growing it.
const MAX_UNTIMED_NS: f64 = 5e6;
/// A call this long is not put down to an interruption when it happens twice.
const LONG_CALL_NS: f64 = 50e6;

/// The calls that are kept, to see how the cost began. Those of a default warm-up are fewer.
const KEPT_CALLS: usize = 256;

pub(super) struct Warm {
    /// The count to measure with.
    pub loops: u64,
    /// The least that a call of that count took, timed or not.
    /// It means nothing where the count is fixed.
    pub call_ns: f64,
    pub elapsed_ns: f64,
    /// The first ones, each with its loop count.
    pub calls: Vec<(u64, Timing)>,
}

pub(super) fn warm_up(plan: &Plan, sampler: &mut dyn Sampler) -> Result<Warm, Error> {
    let mut calibration = Calibration::new(plan.loops.unwrap_or(1));
    if plan.loops.is_some() && plan.warm_up == Some(0) && !plan.first_round_apart {
        return Ok(Warm {
            loops: calibration.loops,
            call_ns: 0.0,
            elapsed_ns: 0.0,
            calls: Vec::new(),
        });
    }
    let (mut calls, mut elapsed_ns, mut first_calls) = (0, 0.0, Vec::new());
    loop {
        let first_round = plan.first_round_apart && calls == 0;
        let timing = sampler.take(Turn {
            loops: calibration.loops,
            first_round,
            warm_ups: u32::from(!first_round),
            ..Turn::default()
        })?;
        calls += 1;
        if calls <= KEPT_CALLS {
            first_calls.push((calibration.loops, timing));
        }
        // One-time set-up in the first call must not use up the warm-up.
        if calls > 1 || plan.loops.is_some() {
            elapsed_ns += timing.elapsed_ns;
        }
        let calibrated = plan.loops.is_some() || calibration.settles(timing, plan.sample_ns);
        let warm = match plan.warm_up {
            Some(wanted) => calls >= wanted,
            None => elapsed_ns >= plan.warm_up_ns,
        };
        if calibrated && warm {
            return Ok(Warm {
                loops: calibration.loops,
                call_ns: calibration.call_ns.max(calibration.timed_ns),
                elapsed_ns,
                calls: first_calls,
            });
        }
    }
}

/// What calls with the current loop count took. Interruptions and cold caches only add time, so
/// the shortest is the one to go by.
struct Calibration {
    loops: u64,
    calls: usize,
    timed_ns: f64,
    call_ns: f64,
    /// Of the count before this one.
    previous_call_ns: f64,
}

impl Calibration {
    fn new(loops: u64) -> Self {
        Self {
            loops,
            calls: 0,
            timed_ns: f64::INFINITY,
            call_ns: f64::INFINITY,
            previous_call_ns: f64::INFINITY,
        }
    }

    /// Grows the loop count if it is too small, and says whether it has settled.
    fn settles(&mut self, timing: Timing, sample_ns: f64) -> bool {
        self.calls += 1;
        self.timed_ns = self.timed_ns.min(timing.timed_ns);
        self.call_ns = self.call_ns.min(timing.elapsed_ns);

        // Untimed work that grows with the count, such as making inputs, would run away with it.
        let set_up_grows =
            self.call_ns > sample_ns + MAX_UNTIMED_NS && self.call_ns > 1.5 * self.previous_call_ns;
        let too_short = self.timed_ns < 0.75 * sample_ns;
        if too_short && !set_up_grows && self.loops < MAX_CALIBRATED_LOOPS {
            let factor = (sample_ns / self.timed_ns).min(10.0);
            let loops = (self.loops as f64 * factor).ceil() as u64;
            *self = Self {
                previous_call_ns: self.call_ns,
                ..Self::new(loops.min(MAX_CALIBRATED_LOOPS))
            };
            return false;
        }
        self.calls >= if self.call_ns > LONG_CALL_NS { 2 } else { 3 }
    }
}
