//! The scheduler, on samplers with made-up times.

use super::*;
use crate::measure::{Sampler, Timing, Turn};
use crate::model::{Drift, Error};
use crate::schedule::warm_up::MAX_CALIBRATED_LOOPS;

const DEFAULT: Plan = Plan {
    untrained_trials: 0,
    cold_trials: 0,
    stretch_ns: 0.0,
    is_hurried: false,
    compares_arms: true,
    shares_cpus: false,
    loops: None,
    samples: None,
    warm_up: None,
    warm_up_ns: 5e6,
    warm_up_is_given: false,
    first_round_apart: false,
    latency: false,
    min_samples: MIN_SAMPLES,
    patience_ns: 1e9,
    least_width: Some(6.0),
    time_ns: 50e6,
    time_is_given: false,
    spin_ns: None,
    sample_ns: 20e3,
};

/// A sampler whose `cost` maps a call's index and loop count to its timed and untimed time.
struct Trace<F> {
    cost: F,
    calls: Vec<Turn>,
    total_ns: f64,
}

impl<F: Fn(usize, f64) -> (f64, f64)> Sampler for Trace<F> {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
        let (timed_ns, untimed_ns) = (self.cost)(self.calls.len(), turn.loops as f64);
        let elapsed_ns = timed_ns + untimed_ns + 1e4;
        self.total_ns += elapsed_ns;
        self.calls.push(turn);
        Ok(Timing {
            timed_ns,
            elapsed_ns,
            ..Timing::default()
        })
    }
}

impl<F: Fn(usize, f64) -> (f64, f64)> Trace<F> {
    fn of(plan: Plan, cost: F) -> Self {
        let mut trace = Self {
            cost,
            calls: Vec::new(),
            total_ns: 0.0,
        };
        run_plan(&plan, &mut [&mut trace]).unwrap();
        trace
    }

    fn count(&self, calls: fn(&Turn) -> u32) -> u32 {
        self.calls.iter().map(calls).sum()
    }

    fn loops(&self) -> u64 {
        self.calls.last().unwrap().loops
    }
}

fn run_plan(plan: &Plan, samplers: &mut [&mut dyn Sampler]) -> Result<Vec<super::Timings>, Error> {
    run(plan, samplers, &mut || ())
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
        [
            trace.count(|t| t.first_round.into()),
            trace.count(|t| t.warm_ups),
            trace.count(|t| t.samples),
        ]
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

/// Each sample's time and probe follow from the time that has passed.
struct Weather {
    at: fn(f64) -> (f64, f64),
    now_ns: f64,
    kept: Vec<f64>,
}

impl Sampler for Weather {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
        let (ns, width) = (self.at)(self.now_ns / 1e6);
        self.now_ns += ns;
        self.kept.extend((turn.samples > 0).then_some(ns));
        Ok(Timing {
            timed_ns: ns,
            elapsed_ns: ns,
            core_width: Some(width),
            ..Timing::default()
        })
    }

    fn discard(&mut self, samples: u32) -> Result<(), Error> {
        self.kept.drain(..samples as usize);
        Ok(())
    }

    fn await_calm(&mut self, width: f64, limit_ns: f64) -> f64 {
        let began_ns = self.now_ns;
        while (self.at)(self.now_ns / 1e6).1 < width && self.now_ns - began_ns < limit_ns {
            self.now_ns += 1e4;
        }
        self.now_ns - began_ns
    }
}

/// The milliseconds that the run took, the samples that it kept, and its drift.
fn through(plan: Plan, at: fn(f64) -> (f64, f64)) -> (f64, Vec<f64>, Option<Drift>) {
    let mut weather = Weather {
        at,
        now_ns: 0.0,
        kept: Vec::new(),
    };
    let all_timings = run_plan(
        &Plan {
            loops: Some(1),
            ..plan
        },
        &mut [&mut weather],
    )
    .unwrap();
    (
        (weather.now_ns / 1e6).round(),
        weather.kept,
        all_timings[0].drift,
    )
}

#[test]
fn calm_is_waited_for_within_bounds() {
    let busy_for_300 = |ms| if ms < 300.0 { (34e3, 3.1) } else { (20e3, 6.0) };
    assert_eq!(through(DEFAULT, |_| (20e3, 6.0)).0, 55.0);
    assert_eq!(through(DEFAULT, busy_for_300).0, 301.0);
    assert_eq!(through(DEFAULT, |_| (34e3, 3.1)).0, 1055.0);
    assert_eq!(
        through(
            Plan {
                least_width: None,
                ..DEFAULT
            },
            busy_for_300
        )
        .0,
        55.0
    );
    assert_eq!(
        through(
            Plan {
                samples: Some(9),
                ..DEFAULT
            },
            busy_for_300
        )
        .1
        .len(),
        9
    );
}

#[test]
fn warm_up_lasts_until_the_cost_is_steady() {
    let (_, kept, drift) = through(DEFAULT, |ms| (if ms < 35.0 { 60e3 } else { 20e3 }, 6.0));
    assert!(drift.is_none() && kept.iter().filter(|&&ns| ns > 20e3).count() < kept.len() / 10);
    let ever_falling = through(DEFAULT, |ms| (1e6 * (-ms / 100.0).exp(), 6.0));
    assert_eq!(ever_falling.2, Some(Drift::Falls));
}

#[test]
fn slow_arms_with_phases_get_samples_enough_for_all_their_verdicts() {
    struct Phased(usize);
    impl Sampler for Phased {
        fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
            self.0 += turn.samples as usize;
            Ok(Timing {
                timed_ns: 1e8,
                elapsed_ns: 1e8,
                parts: 5,
                ..Timing::default()
            })
        }
    }
    let (mut first, mut second) = (Phased(0), Phased(0));
    run_plan(&DEFAULT, &mut [&mut first, &mut second]).unwrap();
    assert_eq!(second.0, crate::stats::paired::samples_needed(5));
}
