//! The cost of operations that find the CPU unprepared: its predictor untrained, or its caches cold.

use super::accessors::accessors;
use super::codec::encoded;
use super::{Estimate, Verdict};

encoded! {
    /// A call on an unprepared CPU, and a control that holds what is not to be counted.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Trial {
        pub ops: u64,
        pub ns: f64,
        pub control_ns: f64,
        /// These two are of a scrub: the call after the first, and how well the predictor forgot.
        #[encoded(sparse)]
        pub second_ns: f64,
        #[encoded(sparse)]
        pub forgotten: f64,
    }
}

encoded! {
    /// How a candidate's cost differs from a baseline's on input that the CPU has not learned.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct UntrainedChange {
        pub(crate) baseline_ns: f64,
        pub(crate) change: Estimate,
        pub(crate) verdict: Verdict,
    }
}

impl UntrainedChange {
    accessors! {
        /// What an operation of the baseline costs on such input.
        baseline_ns: f64;
        /// The change, as a fraction of that.
        change: Estimate;
        /// What the interval says. A gate goes by this verdict too.
        verdict: Verdict;
    }

    pub(crate) fn exceeds(&self, threshold: f64) -> bool {
        self.verdict == Verdict::Slower && self.change.low > threshold
    }
}
