//! Counts of single operations' times.

use super::codec::encoded;
use super::sort_by;

/// Times are rounded to this many bits after the first, so each is within 0.4%.
const KEPT_BITS: u32 = 7;
/// Finer than any clock, and it keeps the buckets near zero few.
const FINEST_NS: f64 = 0.125;

encoded! {
    /// The latencies of some operations. Unlike percentiles, two of these can be added.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Histogram {
        pub process: u32,
        /// Which stretch of its process's samples it is.
        pub block: u32,
        /// Whether another thread shared the core, for want of samples in which none did.
        pub is_disturbed: bool,
        /// Times up to this cannot be told from zero.
        pub floor_ns: f64,
        /// Nanoseconds, and how many operations took that long, ascending.
        pub counts: Vec<(f64, u64)>,
        /// The nanoseconds of operations that are left out, as a preemption accounts for them.
        pub preempted_ns: Vec<f64>,
        /// How many more are left out as they may have queued behind one of those.
        #[encoded(sparse)]
        pub queued_behind: u64,
    }
}

/// The latencies of one call of a loop function, or of one of its phases.
#[derive(Clone, Debug, Default)]
pub(crate) struct LatencySample {
    /// Workers' samples of one call share this.
    pub call: u32,
    pub phase: Option<String>,
    pub core_width: Option<f64>,
    /// Time that other tasks took from this thread.
    pub stolen_ns: f64,
    pub histogram: Histogram,
}

impl Histogram {
    /// The widest that a bucket is, as a share of its time.
    pub const BUCKET_WIDTH: f64 = 1.0 / (1 << KEPT_BITS) as f64;

    pub fn of(times_ns: &[f64]) -> Self {
        let mut histogram = Self {
            counts: times_ns.iter().map(|&ns| (bucket(ns), 1)).collect(),
            ..Self::default()
        };
        histogram.tidy();
        histogram
    }

    /// The sum of all, in the place of the first. `None` if there are none.
    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut all = all.into_iter();
        let mut sum = all.next()?.clone();
        let (mut floors_ns, mut parts) = (sum.floor_ns, 1.0);
        for other in all {
            sum.counts.extend_from_slice(&other.counts);
            sum.preempted_ns.extend_from_slice(&other.preempted_ns);
            sum.queued_behind = sum.queued_behind.saturating_add(other.queued_behind);
            sum.is_disturbed |= other.is_disturbed;
            (floors_ns, parts) = (floors_ns + other.floor_ns, parts + 1.0);
        }
        sum.floor_ns = (floors_ns / parts * 100.0).round() / 100.0;
        sum.tidy();
        Some(sum)
    }

    fn tidy(&mut self) {
        sort_by(&mut self.counts, &|a, b| a.0.total_cmp(&b.0));
        self.counts.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                earlier.1 = earlier.1.saturating_add(later.1);
            }
            is_same
        });
        self.counts.shrink_to_fit();
    }

    pub fn operations(&self) -> u64 {
        (self.counts.iter()).fold(0, |sum, bucket| sum.saturating_add(bucket.1))
    }

    /// The least time that this share of the operations stayed within, and at least the floor.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        // The slack keeps a share that is not exact in binary from moving the rank.
        let rank = (share * self.operations() as f64 - 1e-6).ceil();
        let mut seen = 0.0;
        for &(ns, count) in &self.counts {
            seen += count as f64;
            if seen >= rank {
                return Some(ns.max(self.floor_ns));
            }
        }
        None
    }
}

fn bucket(ns: f64) -> f64 {
    let dropped = f64::MANTISSA_DIGITS - 1 - KEPT_BITS;
    let steps = (ns / FINEST_NS).round();
    let bits = if steps > 0.0 { steps.to_bits() } else { 0 };
    f64::from_bits((bits + (1 << (dropped - 1))) >> dropped << dropped) * FINEST_NS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_within_half_its_width_of_the_time() {
        for step in 0..2000 {
            let ns = 16.0 * 1.0101_f64.powi(step);
            assert!((bucket(ns) / ns - 1.0).abs() <= Histogram::BUCKET_WIDTH);
        }
        assert_eq!([bucket(-3.0), bucket(0.01), bucket(21.0)], [0.0, 0.0, 21.0]);
    }

    #[test]
    fn percentiles_of_a_sum_are_those_of_all_its_operations() {
        let (few_slow, many_quick) = (Histogram::of(&[200.0; 10]), Histogram::of(&[10.0; 990]));
        let sum = Histogram::sum([&few_slow, &many_quick, &Histogram::default()]).unwrap();
        assert_eq!(sum.counts, [(10.0, 990), (200.0, 10)]);
        let found = [0.5, 0.99, 0.991, 1.0].map(|share| sum.percentile(share).unwrap());
        assert_eq!(found, [10.0, 10.0, 200.0, 200.0]);
        assert_eq!(Histogram::default().percentile(0.5), None);
    }
}
