//! Repeatable pseudo-random choices, for ordering and dithering. A crate for these few lines
//! would be compiled by every importer.

/// A 64-bit linear congruential generator with Knuth's MMIX constants.
#[derive(Debug, Default)]
pub struct Random(u64);

impl Random {
    pub(crate) fn seeded(seed: u64) -> Self {
        // Or neighbouring seeds would begin alike.
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32))
    }

    /// Any number under `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005))
            .wrapping_add(1_442_695_040_888_963_407);
        // Scaling uses the high bits, which are the random ones.
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }

    /// All of its bits are random.
    pub fn word(&mut self) -> u64 {
        let [high, low] = [self.below(1 << 32), self.below(1 << 32)];
        (high as u64) << 32 | low as u64
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
