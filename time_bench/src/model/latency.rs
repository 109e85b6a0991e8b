//! Percentiles of single operations, and how they changed.

use super::accessors::accessors;
use super::codec::encoded;
use super::{Estimate, Verdict};

encoded! {
    /// How long single operations took, in nanoseconds; see [`Bench::latency`](crate::Bench::latency).
    ///
    /// A percentile is `None` unless ten operations or more lie beyond it. No figure is below the
    /// [`floor`](Self::floor), and one that equals it means "this or less".
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Latency {
        pub(crate) p50: Option<f64>,
        pub(crate) p90: Option<f64>,
        pub(crate) p99: Option<f64>,
        pub(crate) p999: Option<f64>,
        pub(crate) max: f64,
        pub(crate) floor: f64,
        pub(crate) operations: u64,
        pub(crate) preempted: u64,
        pub(crate) preempted_max: Option<f64>,
    }
}

impl Latency {
    accessors! {
        /// The median. It takes 20 operations.
        p50: Option<f64>;
        /// Nine in ten took this or less. It takes 100 operations.
        p90: Option<f64>;
        /// 99% took this or less. It takes 1,000 operations.
        p99: Option<f64>;
        /// 99.9% took this or less. It takes 10,000 operations.
        p999: Option<f64>;
        /// The longest, which is often one that an interrupt hit.
        max: f64;
        /// How far the timer's readings scatter, and so how far any of these figures may be off.
        floor: f64;
        /// How many operations these figures are of.
        operations: u64;
        /// How many more are left out, as this thread or a fellow worker lost its CPU meanwhile.
        preempted: u64;
        /// The longest of those.
        preempted_max: Option<f64>;
    }
}

encoded! {
    /// How the 99th percentile of a candidate's latency differs from a baseline's.
    #[derive(Clone, Debug, PartialEq)]
    pub struct TailChange {
        pub(crate) role: Option<String>,
        pub(crate) baseline_ns: f64,
        pub(crate) candidate_ns: f64,
        pub(crate) change: Option<Estimate>,
        pub(crate) verdict: Verdict,
        /// Whether it takes more long runs to tell if the short turns hold.
        #[encoded(sparse)]
        pub(crate) needs_stretches: bool,
    }
}

impl TailChange {
    accessors! {
        /// The role compared, in a concurrent benchmark.
        role: Option<&str> = as_deref;
        /// The baseline's p99, over all its operations.
        baseline_ns: f64;
        /// The candidate's p99.
        candidate_ns: f64;
        /// The change, as a fraction. `None` if there were too few operations for an interval.
        change: Option<Estimate>;
        /// What the interval says. Here `same` means within 5%. `--fail-p99-above` goes by it.
        verdict: Verdict;
    }
}
