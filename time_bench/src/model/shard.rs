//! Parts of a suite that run on different machines.

use std::str::FromStr;

use super::codec::encoded;

/// More would be a slip of the finger.
const MAX_SHARDS: usize = 10_000;

/// One of `count` parts, from 1. Benchmarks are dealt out to them in the suite's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Whether it has the benchmark at this place in the suite, from 0.
    pub(crate) fn has(self, place: usize) -> bool {
        place % self.count + 1 == self.number
    }

    pub(crate) fn of_suite(self, benchmarks: usize) -> Shards {
        Shards {
            present: [self.number].into(),
            count: self.count,
            benchmarks,
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, count) = text.split_once('/').unwrap_or_default();
        match (number.trim().parse(), count.trim().parse()) {
            (Ok(number), Ok(count @ ..=MAX_SHARDS)) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err(format!(
                "write it as 1/4, counting from 1, with at most {MAX_SHARDS} shards"
            )),
        }
    }
}

encoded! {
    /// The shards that a report holds.
    #[derive(Clone, Debug, PartialEq)]
    pub(crate) struct Shards {
        pub present: Vec<usize>,
        pub count: usize,
        /// In the whole suite.
        pub benchmarks: usize,
    }
}

impl Shards {
    /// Whether both are parts of one suite, split in one way.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.count, self.benchmarks) == (other.count, other.benchmarks)
    }

    /// Says which are missing, if any are.
    pub fn missing(&self) -> Option<String> {
        let absent =
            (1..=self.count.min(MAX_SHARDS)).filter(|number| !self.present.contains(number));
        let absent: Vec<String> = absent
            .map(|number| format!("{number}/{}", self.count))
            .collect();
        (!absent.is_empty()).then(|| format!("these shards are missing: {}", absent.join(", ")))
    }
}
