//! The scheduler: one sampler alone, or several in balanced turns.

use super::plan::{MAX_SAMPLES, MIN_SAMPLES, Plan, Timings};
use super::warm_up::{Warm, warm_up};
use super::{steadiness, stretch, trials};
use crate::measure::{Sampler, Timing, Turn};
use crate::model::{Drift, Error};
use crate::stats::calm::{MAX_SAMPLE_NS, Streak, full_width};
use crate::stats::median;
use crate::stats::paired::samples_needed;
use crate::stats::random::Random;
use crate::stats::stretch::{BUDGET_NS, length_of_round, may_go_on};

/// Samplers whose loop counts are this close share the first one's, so that whatever a sample
/// costs besides its operations weighs the same in both.
const SHARED_LOOPS_RATIO: u64 = 4;

/// Samples that had not settled are dropped for this many times the sampling time, at most.
const MAX_SETTLING: f64 = 10.0;

/// The most that a fresh process warms up for, for its caches to fill.
const MAX_FILLING_NS: f64 = 150e6;

/// Slow operations get this many times the sampling time, to reach the count that p99 needs.
const MAX_LATENCY_TIME: f64 = 10.0;
const LATENCIES_FOR_P99: u64 = 1100;

/// Warms each sampler up, and then has them take samples in turn until the plan is complete.
pub(crate) fn run(
    plan: &Plan,
    samplers: &mut [&mut dyn Sampler],
    when_warm: &mut dyn FnMut(),
) -> Result<Vec<Timings>, Error> {
    let mut lanes: Vec<Lane> = Vec::new();
    for sampler in samplers.iter_mut() {
        let warm = warm_up(plan, *sampler)?;
        let loops = lanes
            .first()
            .map_or(warm.loops, |first| shared_loops(first.loops, warm.loops));
        lanes.push(Lane {
            sampler: *sampler,
            loops,
            warm,
            stretches: Vec::new(),
            samples: Vec::new(),
            settling_ns: 0.0,
        });
    }
    when_warm();
    let mut rounds = Rounds {
        plan,
        order: Mirrored::new(lanes.len()),
        lanes,
        elapsed_ns: 0.0,
        is_for_latency: false,
    };
    // First, so that the samples find the state of a long run.
    if plan.stretch_ns > 0.0 {
        rounds.take_stretches(1.0)?;
    }
    rounds.complete_plan()?;
    let has_settled = rounds.settle()?;
    let waited_ns = rounds.await_calm()?;
    while rounds.arms_need_stretches() {
        rounds.take_stretches(length_of_round(rounds.lanes[0].stretches.len()))?;
    }
    let lanes = rounds.lanes.iter();
    let mut all_timings: Vec<_> = lanes.map(|l| l.timings(has_settled, waited_ns)).collect();
    if plan.latency {
        all_timings[0].waited_ns += rounds.take_latencies(&all_timings)?;
    }
    rounds.take_trials(&all_timings)?;
    Ok(all_timings)
}

/// A sampler, and how its calls have gone.
struct Lane<'a> {
    sampler: &'a mut dyn Sampler,
    loops: u64,
    warm: Warm,
    stretches: Vec<Vec<(u64, Timing)>>,
    samples: Vec<Timing>,
    settling_ns: f64,
}

impl Lane<'_> {
    fn typical_ns(&self) -> f64 {
        let each = self
            .samples
            .iter()
            .map(|sample| (sample.timed_ns - sample.stolen_ns) / (1.0 - sample.untimed_share));
        median(each).unwrap_or_default() / self.loops as f64
    }

    fn timings(&self, has_settled: bool, waited_ns: f64) -> Timings {
        let typical =
            |value: fn(&Timing) -> f64| median(self.samples.iter().map(value)).unwrap_or_default();
        let long_run = self.stretches.first().map_or(&[][..], Vec::as_slice);
        let calls = [&self.warm.calls, long_run].concat();
        let drift = (!has_settled)
            .then_some(Drift::Falls)
            .or_else(|| steadiness::collapse(&self.warm.calls, self.typical_ns()))
            .or_else(|| steadiness::rise(&Vec::from_iter(long_run.iter().map(|call| call.1))))
            .or_else(|| steadiness::rise(&self.samples));
        Timings {
            loops: self.loops,
            call_ns: typical(|sample| sample.elapsed_ns),
            timed_ns: typical(|sample| sample.timed_ns),
            filling_ns: steadiness::filling_ns(&calls, &self.samples, self.loops)
                .min(MAX_FILLING_NS),
            warm_up_ns: self.warm.elapsed_ns,
            settling_ns: self.settling_ns,
            waited_ns,
            drift,
        }
    }
}

struct Rounds<'a> {
    plan: &'a Plan,
    lanes: Vec<Lane<'a>>,
    order: Mirrored,
    /// For each lane, in the samples that are kept.
    elapsed_ns: f64,
    is_for_latency: bool,
}

impl Rounds<'_> {
    /// Goes through the plan again, timing single operations. It comes last, so that it cannot
    /// change the cost per operation. Returns how long it waited for a calm core.
    fn take_latencies(&mut self, all_timings: &[Timings]) -> Result<f64, Error> {
        for (lane, timings) in self.lanes.iter_mut().zip(all_timings) {
            lane.loops = self.plan.latency_loops(timings);
            lane.samples.clear();
        }
        (self.elapsed_ns, self.is_for_latency) = (0.0, true);
        self.complete_plan()?;
        let loops = self.lanes.iter().map(|lane| lane.loops).min().unwrap_or(1);
        while self.plan.samples.is_none()
            && loops.saturating_mul(self.taken() as u64) < LATENCIES_FOR_P99
            && self.elapsed_ns < MAX_LATENCY_TIME * self.plan.time_ns
        {
            self.take()?;
        }
        self.await_calm()
    }

    /// They come last, since they undo what the warm-up did.
    fn take_trials(&mut self, all_timings: &[Timings]) -> Result<(), Error> {
        let plan = self.plan;
        for round in 0..plan.untrained_trials + plan.cold_trials {
            for &index in self.order.next_round() {
                let turn = match round < plan.untrained_trials {
                    true => trials::untrained(plan, &all_timings[index]),
                    false => Some(trials::cold(plan)),
                };
                if let Some(turn) = turn {
                    self.lanes[index].sampler.take(turn)?;
                }
            }
        }
        Ok(())
    }

    /// A stretch from each lane, which lasts `factor` times the plan's.
    fn take_stretches(&mut self, factor: f64) -> Result<(), Error> {
        let (number, count) = (self.lanes[0].stretches.len(), self.lanes.len());
        for place in 0..count {
            let lane = &mut self.lanes[if number % 2 == 0 {
                place
            } else {
                count - 1 - place
            }];
            let usual = (lane.warm.loops, lane.warm.call_ns);
            let calls = stretch::take(self.plan, lane.sampler, number as u32, factor, usual)?;
            lane.stretches.push(calls);
        }
        Ok(())
    }

    /// Whether the stretches of some arm and the first leave it open if their samples hold.
    fn arms_need_stretches(&self) -> bool {
        let (first, rest) = (&self.lanes[0], &self.lanes[1..]);
        let is_open = |lane: &Lane| {
            let turns = (lane.typical_ns() / first.typical_ns()).ln();
            stretch::is_open(
                [&first.stretches, &lane.stretches],
                turns,
                rest.len(),
                self.plan,
            )
        };
        let calls = self.lanes.iter().flat_map(|lane| &lane.stretches).flatten();
        let spent_ns: f64 = calls.map(|(_, call)| call.elapsed_ns).sum();
        self.plan.compares_arms
            && !self.plan.shares_cpus
            && may_go_on(first.stretches.len(), spent_ns < BUDGET_NS)
            && rest.iter().any(is_open)
    }

    /// One sample from each lane.
    fn take(&mut self) -> Result<(), Error> {
        let count = self.lanes.len() as f64;
        for &index in self.order.next_round() {
            let lane = &mut self.lanes[index];
            let timing = lane.sampler.take(Turn {
                loops: lane.loops,
                samples: 1,
                is_for_latency: self.is_for_latency,
                ..Turn::default()
            })?;
            self.elapsed_ns += timing.elapsed_ns / count;
            lane.samples.push(timing);
        }
        Ok(())
    }

    fn taken(&self) -> usize {
        self.lanes[0].samples.len()
    }

    fn complete_plan(&mut self) -> Result<(), Error> {
        while !self
            .plan
            .is_complete(self.taken(), self.at_least(), self.elapsed_ns)
        {
            self.take()?;
        }
        Ok(())
    }

    /// Arms get a verdict for the whole and for each phase, and more verdicts need more samples.
    fn at_least(&self) -> usize {
        let parts = |lane: &Lane| lane.samples.last().map_or(1, |last| last.parts.max(1));
        match self.lanes.len() {
            1 => self.plan.min_samples.max(1),
            // A brief process is one value of many, and needs no verdict of its own.
            _ if self.plan.shares_cpus && self.plan.min_samples < MIN_SAMPLES => {
                2 * self.plan.min_samples
            }
            _ => samples_needed(self.lanes[1..].iter().map(parts).sum()),
        }
    }

    /// Replaces the first samples for as long as they cost more than the last. Says whether that
    /// came to an end. Whoever fixes the samples or the warm-up has decided this already.
    fn settle(&mut self) -> Result<bool, Error> {
        if self.plan.samples.or(self.plan.warm_up).is_some() {
            return Ok(true);
        }
        loop {
            let most = self
                .lanes
                .iter()
                .map(|lane| steadiness::unsettled(&lane.samples))
                .max();
            // An even number keeps each order with its mirror image.
            let count = most.unwrap_or(0) / 2 * 2;
            if count == 0 || self.lanes[0].settling_ns > MAX_SETTLING * self.plan.time_ns {
                return Ok(count == 0);
            }
            let lanes = self.lanes.len() as f64;
            for lane in &mut self.lanes {
                lane.sampler.discard(count as u32)?;
                let dropped_ns: f64 = lane
                    .samples
                    .drain(..count)
                    .map(|sample| sample.elapsed_ns)
                    .sum();
                lane.settling_ns += dropped_ns;
                self.elapsed_ns -= dropped_ns / lanes;
            }
            self.complete_plan()?;
        }
    }

    /// Goes on until there are calm samples enough, or patience ends. Returns the time that it took.
    fn await_calm(&mut self) -> Result<f64, Error> {
        let samples = &self.lanes[0].samples;
        let readings = || samples.iter().filter_map(|sample| sample.core_width);
        let can_tell = self.plan.samples.is_none()
            && readings().count() * 2 > samples.len()
            && median(samples.iter().map(|sample| sample.timed_ns)) < Some(MAX_SAMPLE_NS);
        let Some(width) = full_width(readings(), self.plan.least_width).filter(|_| can_tell) else {
            return Ok(0.0);
        };
        let mut streaks = Vec::from_iter(self.lanes.iter().map(|_| Streak::default()));
        let (began_ns, mut seen, mut idle_ns) = (self.elapsed_ns, 0, 0.0);
        loop {
            for (streak, lane) in streaks.iter_mut().zip(&self.lanes) {
                for sample in &lane.samples[seen..] {
                    streak.push(sample.core_width, width, sample.timed_ns);
                }
            }
            seen = self.taken();
            let waited_ns = idle_ns + (self.elapsed_ns - began_ns) * self.lanes.len() as f64;
            let is_over = waited_ns >= self.plan.patience_ns || seen >= MAX_SAMPLES;
            if is_over || streaks.iter().all(Streak::is_enough) {
                return Ok(waited_ns);
            }
            if streaks.iter().any(Streak::is_broken) {
                idle_ns += self.lanes[0]
                    .sampler
                    .await_calm(width, self.plan.patience_ns - waited_ns);
            }
            self.take()?;
        }
    }
}

pub(super) fn shared_loops(first: u64, own: u64) -> u64 {
    match first.max(own) / first.min(own) < SHARED_LOOPS_RATIO {
        true => first,
        false => own,
    }
}

/// Each order is run forwards and then backwards, which cancels drift. Shuffling keeps a sampler
/// from always following the same other, or from keeping step with a timer interrupt.
struct Mirrored {
    order: Vec<usize>,
    random: Random,
    forwards: bool,
}

impl Mirrored {
    fn new(samplers: usize) -> Self {
        Self {
            order: (0..samplers).collect(),
            random: Random::default(),
            forwards: false,
        }
    }

    fn next_round(&mut self) -> &[usize] {
        self.forwards = !self.forwards;
        match self.forwards {
            true => self.random.shuffle(&mut self.order),
            false => self.order.reverse(),
        }
        &self.order
    }
}
