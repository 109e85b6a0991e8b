//! Makes the branch predictor forget what it has learned, and checks that it did.

use std::hint::black_box;
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use super::arch;
use super::clock::Clock;
use crate::stats::random::Random;

/// A million random branches. After a quarter of that, Zen 5 has forgotten only in part.
const SCRUB_WORDS: u32 = 16_384;
/// The witness is a job whose answer is known: 1024 random branches, which any predictor of the
/// last ten years learns in a few passes.
const WITNESS_WORDS: u32 = 16;
const LESSONS: usize = 24;

/// Each length has code of its own, so the witness shares no branch with the scrub.
#[inline(never)]
fn random_branches<const WORDS: u32>(seed: u64) {
    let mut random = Random::seeded(black_box(seed));
    for _ in 0..black_box(WORDS) {
        arch::branch_on_bits(random.word());
    }
}

/// Returns the share that the witness lost of what it had gained by being repeated. That is 0 where
/// repeating gains nothing. It touches no data, so the caches stay as they are.
pub(crate) fn scrub(clock: Clock) -> f64 {
    let witness = |seed| clock.time(|| random_branches::<WITNESS_WORDS>(seed));
    let seed = clock.before();
    let learned = (0..LESSONS).map(|_| witness(seed)).fold(f64::MAX, f64::min);
    random_branches::<SCRUB_WORDS>(!seed);
    let [again, fresh] = [seed, seed ^ 1].map(witness);
    match fresh > 1.5 * learned {
        true => (again - learned) / (fresh - learned),
        false => 0.0,
    }
}

/// Keeps the core busy, and leaves the predictor alone.
pub(crate) fn idle(time: Duration) {
    const ROUNDS: NonZeroU64 = NonZeroU64::new(256).unwrap();
    let began = Instant::now();
    while began.elapsed() < time {
        arch::multiply_chain(ROUNDS);
    }
}
