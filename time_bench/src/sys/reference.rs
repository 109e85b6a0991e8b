//! The length of a core cycle, from timing a dependent chain whose cycles are known.

use std::num::NonZeroU64;

use super::arch;
use super::chain::LINKS;
use super::clock::Clock;
use crate::stats::calm::NO_OP_ROUND;
use crate::stats::random::Random;

const PROBE_NS: f64 = 2_000.0;
/// A reading is used for this long. A dependent chain leaves most of the core idle, and on Zen 3
/// one beside every sample made ordinary code 10 to 30% slower.
const READING_LIFE_NS: f64 = 250_000.0;
/// Behind a slow chain, no-ops take 1.1 times as long on a calm core and 1.5 times on a shared one.
const WINDOW_ALLOWANCE: f64 = 0.8;
/// The lengths of probes suit a clock that steps by this or less, as AMD's counters do. On a
/// coarser one they are longer in proportion.
const FINE_STEP_NS: f64 = 10.0;

/// A reference for one CPU. Cores of a hybrid chip differ in their multiply latency.
#[derive(Debug)]
pub(crate) struct Reference {
    pub cpu: usize,
    pub multiply_latency: f64,
    clock: Clock,
    multiply: Chain,
    add: Chain,
    no_ops: Chain,
    window: Option<Chain>,
    random: Random,
    /// The counter's value at the latest reading, and that reading.
    latest: Option<(u64, f64)>,
}

impl Reference {
    pub fn calibrate(clock: Clock, cpu: usize) -> Self {
        let multiply = Chain::new(&clock, time_multiplies, LINKS, PROBE_NS);
        let add = Chain::new(&clock, time_adds, LINKS, PROBE_NS);
        let (mut multiply_ticks, mut add_ticks) = (f64::MAX, f64::MAX);
        for _ in 0..9 {
            multiply_ticks = multiply_ticks.min(multiply.ticks_per_link(&clock, 0));
            add_ticks = add_ticks.min(add.ticks_per_link(&clock, 0));
        }
        Self {
            cpu,
            multiply_latency: whole_latency(multiply_ticks / add_ticks),
            clock,
            multiply,
            add,
            no_ops: Chain::new(&clock, time_no_ops, NO_OP_ROUND, PROBE_NS),
            window: arch::has_measured_window()
                .then(|| Chain::new(&clock, time_window, NO_OP_ROUND, PROBE_NS / 2.0)),
            random: Random::default(),
            latest: None,
        }
    }

    /// Nanoseconds that a core cycle lasts, by a recent reading.
    pub fn cycle_ns(&mut self) -> f64 {
        let now = self.clock.before();
        let is_recent = |(then, _): &(u64, f64)| {
            (now.wrapping_sub(*then) as f64) * self.clock.ns_per_tick < READING_LIFE_NS
        };
        let reading = self
            .latest
            .filter(is_recent)
            .unwrap_or_else(|| (now, reconcile(self.read_cycle_ns(), self.read_cycle_ns())));
        self.latest.insert(reading).1
    }

    fn read_cycle_ns(&mut self) -> f64 {
        // Counters advance in steps. Varying the length keeps the rounding from being a bias.
        let extra_rounds = self.random.below(16) as u64;
        let ticks = self.multiply.ticks_per_link(&self.clock, extra_rounds);
        ticks * self.clock.ns_per_tick / self.multiply_latency
    }

    /// Nanoseconds that a no-op takes right now. They need the core's whole width, so they take
    /// about twice as long while its other hardware thread is busy.
    ///
    /// A sibling that mostly waits for memory leaves the width alone and still halves the window
    /// of instructions in flight, which no-ops behind a slow chain show.
    pub fn no_op_ns(&self) -> f64 {
        // The timed code may have pushed the loop out of the caches.
        time_no_ops(&self.clock, NonZeroU64::MIN.saturating_add(2));
        let ticks = self.no_ops.ticks_per_link(&self.clock, 0);
        let window_ticks = self
            .window
            .as_ref()
            .map_or(0.0, |window| window.ticks_per_link(&self.clock, 0));
        ticks.max(WINDOW_ALLOWANCE * window_ticks) * self.clock.ns_per_tick
    }

    /// Nanoseconds that an add takes right now: one cycle, unless another thread shares the core.
    pub fn add_ns(&self) -> f64 {
        self.add.ticks_per_link(&self.clock, 0) * self.clock.ns_per_tick
    }
}

/// One figure from the probes on both sides of a sample. An interrupt only lengthens a probe, so
/// where they disagree the shorter is right.
pub(crate) fn reconcile(before_ns: f64, after_ns: f64) -> f64 {
    if (before_ns / after_ns - 1.0).abs() < 0.02 {
        before_ns.midpoint(after_ns)
    } else {
        before_ns.min(after_ns)
    }
}

/// A shared core slows the adds more than the multiplies, so the ratio errs on the low side.
fn whole_latency(multiply_over_add: f64) -> f64 {
    let known = arch::MULTIPLY_LATENCIES;
    let latency = (multiply_over_add - 0.4).ceil();
    latency.max(*known.start()).min(*known.end())
}

#[derive(Debug)]
struct Chain {
    time: fn(&Clock, NonZeroU64) -> f64,
    /// Ticks of a one-round chain, which hold all the fixed costs.
    base_ticks: f64,
    rounds: u64,
    /// Instructions in a round.
    links: u64,
}

impl Chain {
    fn new(clock: &Clock, time: fn(&Clock, NonZeroU64) -> f64, links: u64, probe_ns: f64) -> Self {
        const TRIAL_ROUNDS: u64 = 128;
        let typical = |rounds: u64, tries: usize| {
            let rounds = NonZeroU64::MIN.saturating_add(rounds);
            crate::stats::midmean((0..tries).map(|_| time(clock, rounds))).unwrap_or_default()
        };
        let base_ticks = typical(0, 32);
        let trial_ticks = (typical(TRIAL_ROUNDS, 5) - base_ticks).max(1.0);
        let wanted_ticks = probe_ns * (clock.step_ns() / FINE_STEP_NS).max(1.0) / clock.ns_per_tick;
        let rounds = ((TRIAL_ROUNDS as f64 * wanted_ticks / trial_ticks) as u64).max(16);
        Self {
            time,
            base_ticks,
            rounds,
            links,
        }
    }

    fn ticks_per_link(&self, clock: &Clock, extra_rounds: u64) -> f64 {
        let rounds = self.rounds + extra_rounds;
        let ticks = (self.time)(clock, NonZeroU64::MIN.saturating_add(rounds));
        (ticks - self.base_ticks).max(1.0) / (rounds * self.links) as f64
    }
}

#[inline(never)]
fn time_multiplies(clock: &Clock, rounds: NonZeroU64) -> f64 {
    clock.time(|| arch::multiply_chain(rounds))
}

#[inline(never)]
fn time_adds(clock: &Clock, rounds: NonZeroU64) -> f64 {
    clock.time(|| arch::add_chain(rounds))
}

#[inline(never)]
fn time_no_ops(clock: &Clock, rounds: NonZeroU64) -> f64 {
    clock.time(|| arch::no_ops(rounds))
}

#[inline(never)]
fn time_window(clock: &Clock, rounds: NonZeroU64) -> f64 {
    clock.time(|| arch::no_ops_behind_chains(rounds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latency_survives_a_disturbed_core() {
        for (ratio, latency) in [(3.0, 3.0), (3.0 / 1.08, 3.0), (3.3, 3.0), (5.0 / 1.08, 5.0)] {
            assert_eq!(whole_latency(ratio), latency, "ratio {ratio}");
        }
        assert!(arch::MULTIPLY_LATENCIES.contains(&whole_latency(f64::NAN)));
    }

    #[test]
    fn an_interrupted_probe_is_ignored() {
        assert_eq!(reconcile(0.25, 0.9), 0.25);
        assert_eq!(reconcile(0.9, 0.25), 0.25);
        assert_eq!(reconcile(0.25, 0.252), 0.251);
    }
}
