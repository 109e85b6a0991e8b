//! Warm-up, calibration and when to stop. It is told the time, and reads no clock.

/// Calibration ends here, which only work that was optimised away reaches.
const MAX_CALIBRATED_LOOPS: u64 = 1 << 32;
/// Unless a count is given, sampling ends within these whatever the time.
const MIN_SAMPLES: usize = 7;
pub(crate) const MAX_SAMPLES: usize = 20_000;
/// A call may take this much longer than its timed part before calibration stops growing it.
const MAX_UNTIMED_NS: f64 = 5e6;
/// A call this long is not put down to an interruption when it happens twice.
const LONG_CALL_NS: f64 = 50e6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub loops: Option<u64>,
    pub samples: Option<usize>,
    pub warm_up: Option<usize>,
    pub first_round_apart: bool,
    /// How long to sample for.
    pub time_ns: f64,
    /// How long a sample should be.
    pub sample_ns: f64,
}

impl Plan {
    /// Whether sampling is over. It never depends on what the samples say.
    pub fn is_complete(&self, taken: usize, at_least: usize, elapsed_ns: f64) -> bool {
        match self.samples {
            Some(samples) => taken >= samples,
            None => taken >= MAX_SAMPLES || taken >= at_least && elapsed_ns >= self.time_ns,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Call {
    pub loops: u64,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    FirstRound,
    WarmUp,
    Measure,
}

#[derive(Debug)]
pub(crate) struct Planner {
    plan: Plan,
    call: Call,
    /// Calls of the current stage, warming up or measuring, and when that stage began.
    calls: usize,
    stage_began_ns: f64,
    last_ns: f64,
    level: Level,
    previous_call_ns: f64,
}

/// What calls with the current loop count took. Interruptions and cold caches only add time, so
/// the shortest is the one to go by.
#[derive(Clone, Copy, Debug)]
struct Level {
    calls: usize,
    timed_ns: f64,
    call_ns: f64,
}

impl Level {
    const UNTRIED: Self = Self {
        calls: 0,
        timed_ns: f64::INFINITY,
        call_ns: f64::INFINITY,
    };
}

impl Planner {
    pub fn new(plan: Plan) -> Self {
        let purpose = match plan {
            Plan {
                first_round_apart: true,
                ..
            } => Purpose::FirstRound,
            Plan {
                loops: Some(_),
                warm_up: Some(0),
                ..
            } => Purpose::Measure,
            _ => Purpose::WarmUp,
        };
        Self {
            plan,
            call: Call {
                loops: plan.loops.unwrap_or(1),
                purpose,
            },
            calls: 0,
            stage_began_ns: 0.0,
            last_ns: 0.0,
            level: Level::UNTRIED,
            previous_call_ns: f64::INFINITY,
        }
    }

    pub fn first(&self) -> Call {
        self.call
    }

    /// The next call, given the last one's timed part and the time since the first call began.
    pub fn next(&mut self, timed_ns: f64, now_ns: f64) -> Option<Call> {
        let call_ns = now_ns - std::mem::replace(&mut self.last_ns, now_ns);
        self.calls += 1;
        if self.call.purpose == Purpose::Measure {
            let elapsed_ns = now_ns - self.stage_began_ns;
            return (!self.plan.is_complete(self.calls, MIN_SAMPLES, elapsed_ns))
                .then_some(self.call);
        }

        if self.calls == 1 && self.plan.loops.is_none() {
            // One-time set-up in the first call must not use up the warm-up.
            self.stage_began_ns = now_ns;
        }
        let calibrated = self.plan.loops.is_some() || self.calibrate(timed_ns, call_ns);
        let warm = match self.plan.warm_up {
            Some(calls) => self.calls >= calls,
            None => now_ns - self.stage_began_ns >= self.plan.time_ns / 10.0,
        };
        self.call.purpose = Purpose::WarmUp;
        if calibrated && warm {
            (self.call.purpose, self.calls, self.stage_began_ns) = (Purpose::Measure, 0, now_ns);
        }
        Some(self.call)
    }

    /// Grows the loop count if it is too small, and says whether it has settled.
    fn calibrate(&mut self, timed_ns: f64, call_ns: f64) -> bool {
        let level = &mut self.level;
        level.calls += 1;
        level.timed_ns = level.timed_ns.min(timed_ns);
        level.call_ns = level.call_ns.min(call_ns);

        // Untimed work that grows with the count, such as making inputs, would run away with it.
        let set_up_grows = level.call_ns > self.plan.sample_ns + MAX_UNTIMED_NS
            && level.call_ns > 1.5 * self.previous_call_ns;
        let too_short = level.timed_ns < 0.75 * self.plan.sample_ns;
        if too_short && !set_up_grows && self.call.loops < MAX_CALIBRATED_LOOPS {
            let factor = (self.plan.sample_ns / level.timed_ns).min(10.0);
            let loops = (self.call.loops as f64 * factor).ceil() as u64;
            self.call.loops = loops.min(MAX_CALIBRATED_LOOPS);
            self.previous_call_ns = std::mem::replace(level, Level::UNTRIED).call_ns;
            return false;
        }
        level.calls >= if level.call_ns > LONG_CALL_NS { 2 } else { 3 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: Plan = Plan {
        loops: None,
        samples: None,
        warm_up: None,
        first_round_apart: false,
        time_ns: 50e6,
        sample_ns: 20e3,
    };

    struct Trace {
        calls: Vec<Call>,
        total_ns: f64,
    }

    impl Trace {
        /// `cost` maps a call's index and loop count to its timed and untimed nanoseconds.
        fn of(plan: Plan, cost: impl Fn(usize, f64) -> (f64, f64)) -> Self {
            let mut planner = Planner::new(plan);
            let (mut calls, mut total_ns) = (Vec::new(), 0.0);
            let mut next = Some(planner.first());
            while let Some(call) = next {
                let (timed, untimed) = cost(calls.len(), call.loops as f64);
                total_ns += timed + untimed + 1e4;
                calls.push(call);
                next = planner.next(timed, total_ns);
            }
            Self { calls, total_ns }
        }

        fn count(&self, purpose: Purpose) -> usize {
            self.calls
                .iter()
                .filter(|call| call.purpose == purpose)
                .count()
        }

        fn loops(&self) -> u64 {
            self.calls.last().unwrap().loops
        }
    }

    #[test]
    fn samples_get_their_length_and_the_run_keeps_its_budget() {
        for ns_per_op in [0.2, 7.0, 900.0] {
            let trace = Trace::of(DEFAULT, |_, loops| (loops * ns_per_op, 0.0));
            assert!((15e3..22e3).contains(&(trace.loops() as f64 * ns_per_op)));
            assert!((55e6..56e6).contains(&trace.total_ns));
        }
    }

    #[test]
    fn slow_first_calls_do_not_end_calibration() {
        let lazy = |call, loops| (loops + if call == 0 { 1e9 } else { 0.0 }, 0.0);
        assert_eq!(Trace::of(DEFAULT, lazy).loops(), 20_000);
        let preempted = |call, loops| (loops + if (2..4).contains(&call) { 4e6 } else { 0.0 }, 0.0);
        assert_eq!(Trace::of(DEFAULT, preempted).loops(), 20_000);
    }

    #[test]
    fn a_slow_operation_runs_only_as_often_as_it_must() {
        let trace = Trace::of(DEFAULT, |_, loops| (loops * 1e9, 0.0));
        assert_eq!((trace.loops(), trace.calls.len()), (1, 2 + MIN_SAMPLES));
    }

    #[test]
    fn work_that_takes_no_time_ends() {
        assert_eq!(
            Trace::of(DEFAULT, |_, _| (0.0, 0.0)).loops(),
            MAX_CALIBRATED_LOOPS
        );
        assert_eq!(
            Trace::of(DEFAULT, |_, loops| (0.0, loops * 1e3)).loops(),
            10_000
        );
    }

    #[test]
    fn a_fixed_set_up_does_not_stop_the_count_from_growing() {
        assert_eq!(Trace::of(DEFAULT, |_, loops| (loops, 30e6)).loops(), 20_000);
    }

    #[test]
    fn fixed_counts_are_kept_exactly() {
        let fixed = Plan {
            loops: Some(1 << 40),
            samples: Some(3),
            warm_up: Some(0),
            ..DEFAULT
        };
        let counts = |plan| {
            let trace = Trace::of(plan, |_, _| (1.0, 0.0));
            assert!(trace.calls.iter().all(|call| call.loops == 1 << 40));
            [Purpose::FirstRound, Purpose::WarmUp, Purpose::Measure].map(|p| trace.count(p))
        };
        assert_eq!(counts(fixed), [0, 0, 3]);
        assert_eq!(
            counts(Plan {
                first_round_apart: true,
                ..fixed
            }),
            [1, 0, 3]
        );
        assert_eq!(
            counts(Plan {
                first_round_apart: true,
                warm_up: Some(3),
                ..fixed
            }),
            [1, 2, 3]
        );
    }
}
