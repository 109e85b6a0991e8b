//! How many inputs to make at a time.
//!
//! What an input holds on the heap cannot be seen, but the time that it takes to make can. The
//! size only ever grows, so it settles during warm-up and does not follow the loop count.

use super::refills::Refills;

pub(super) const MAX_BATCH: u64 = 2048;

/// A pause adds about half an empty span to the next one, which is little beside this many.
const MIN_SPAN_IN_TIMERS: f64 = 32.0;
/// Beyond this, fewer pauses gain nothing, and results that are kept may fill the cache.
const AMPLE_SPAN_NS: f64 = 10_000.0;
/// In this time a core writes no more than its first cache holds.
const CACHED_SET_UP_NS: f64 = 500.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct BatchSize {
    pub size: u64,
    /// What criterion's `BatchSize` allows.
    pub limit: u64,
    pub refills: Refills,
}

impl BatchSize {
    /// Workers pause together, so they cannot each find a size of their own. Those that share CPUs
    /// take one batch a call, or they would never run for a whole time slice.
    pub fn new(is_worker: bool, is_crowded: bool) -> Self {
        let limit = if is_crowded { u64::MAX } else { MAX_BATCH };
        Self {
            size: if is_worker { limit } else { 1 },
            limit,
            refills: Refills::default(),
        }
    }

    pub fn inputs(&self) -> u64 {
        self.size.min(self.limit)
    }

    /// Grows after a full batch that was too short for the clock, or is sure to fit the cache.
    pub fn learn(&mut self, inputs: u64, set_up_ns: f64, timed_ns: f64, timer_ns: f64) {
        let is_too_short = timed_ns < MIN_SPAN_IN_TIMERS * timer_ns;
        let has_room = set_up_ns < CACHED_SET_UP_NS && timed_ns < AMPLE_SPAN_NS;
        if inputs == self.size && (is_too_short || has_room) {
            // In small steps, so that two builds of like cost get batches of like size.
            self.size = MAX_BATCH.min(self.size + self.size.div_ceil(8));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size after some calls of `loops`, with a timer that costs 20 ns.
    fn settled(loops: u64, make_ns: f64, operation_ns: f64) -> u64 {
        let mut batch = BatchSize::new(false, false);
        for _ in 0..20 {
            let mut left = loops;
            while left > 0 {
                let inputs = batch.inputs().min(left);
                let [set_up_ns, timed_ns] = [make_ns, operation_ns].map(|ns| ns * inputs as f64);
                batch.learn(inputs, set_up_ns, timed_ns, 20.0);
                left -= inputs;
            }
        }
        batch.inputs()
    }

    #[test]
    fn the_size_follows_the_inputs_and_not_the_loop_count() {
        for loops in [2048, 5000, 100_000] {
            assert_eq!(settled(loops, 0.3, 0.3), MAX_BATCH, "a number");
            assert_eq!(settled(loops, 8.0, 8.5), 84, "512 bytes");
            assert_eq!(settled(loops, 1500.0, 1000.0), 1, "64 KiB on the heap");
            assert_eq!(settled(loops, 5000.0, 50.0), 13, "slow to make");
            assert_eq!(settled(loops, 0.0, 3000.0), 4, "a large result");
        }
    }

    #[test]
    fn a_short_last_batch_and_an_interruption_change_nothing() {
        let mut batch = BatchSize::new(false, false);
        batch.size = 64;
        batch.learn(3, 60.0, 60.0, 20.0);
        batch.learn(64, 4e6, 4e6, 20.0);
        assert_eq!(batch.inputs(), 64);
    }
}
