//! What analysis makes of a row's samples.

use super::accessors::accessors;
use super::codec::encoded;
use super::{Estimate, InstructionsSource, Latency, Named};

encoded! {
    #[derive(Clone, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Figures {
        pub ns_per_op: Option<Estimate>,
        pub tsc_per_op: Option<Estimate>,
        pub cycles_per_op: Option<Estimate>,
        pub cycles_source: Option<CyclesSource>,
        pub gb_per_s: Option<Estimate>,
        pub elements_per_s: Option<Estimate>,
        pub ipc: Option<Estimate>,
        pub instructions_per_op: Option<Estimate>,
        pub instructions_source: Option<InstructionsSource>,
        pub latency_ns: Option<Latency>,
        pub asleep_share: Option<f64>,
        #[encoded(sparse)]
        pub stretch_operations: Option<u64>,
        #[encoded(sparse)]
        pub untrained_ns_per_op: Option<Estimate>,
        #[encoded(sparse)]
        pub cold_ns_per_op: Option<Estimate>,
        pub counters: Named<Counter>,
        pub metrics: Named<Estimate>,
        /// `None` where the core's full width is unknown.
        pub calm: Option<Calm>,
        /// What the machine did to it.
        #[encoded(sparse)]
        pub disturbances: Vec<String>,
    }
}

encoded! {
    /// How much of a row was measured with the core to itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct Calm {
        /// What the probe reads on a calm core.
        pub width: f64,
        /// Of the samples, those that read it.
        pub share: f64,
        /// The processes whose calm samples give the median. `None` where samples are not chosen.
        pub processes: Option<usize>,
    }
}

encoded! {
    /// Where a figure in cycles comes from.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum CyclesSource {
        /// Counted by the CPU's performance monitoring unit.
        Pmu as "pmu",
        /// Time, divided by the length of a cycle as a reference chain beside each sample shows it.
        Estimated as "estimated",
    }
}

encoded! {
    /// An event that was counted.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Counter {
        pub(crate) per_op: Estimate,
        pub(crate) counted_share: f64,
    }
}

impl Calm {
    /// Before any sample has been looked at.
    pub fn of_width(width: f64) -> Self {
        Self {
            width,
            ..Self::default()
        }
    }
}

impl Counter {
    accessors! {
        /// Events an operation. For a rare event, read the mean.
        per_op: Estimate;
        /// The share of the time in which it was counted. Below 1 it was multiplexed, and scaled up.
        counted_share: f64;
    }
}
