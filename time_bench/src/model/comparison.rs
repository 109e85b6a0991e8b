//! A candidate against a baseline.

use super::accessors::{accessors, cost_accessors};
use super::codec::encoded;
use super::{
    CpuSet, CyclesSource, Estimate, FunctionChange, InstructionsSource, Row, TailChange,
    UntrainedChange, Verdict,
};

encoded! {
    /// How a candidate's cost per operation differs from a baseline's.
    ///
    /// For concurrent arms the cost is the time that all workers together take for one operation,
    /// so `slower` means less total throughput. With several roles, it is that of the slowest.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Comparison {
        pub(crate) name: String,
        #[encoded(default)]
        pub(crate) step: u64,
        pub(crate) role: Option<String>,
        pub(crate) phase: Option<String>,
        pub(crate) arm: Option<String>,
        pub(crate) workers: Option<usize>,
        pub(crate) pair: Option<CpuSet>,
        pub(crate) baseline: String,
        pub(crate) candidate: String,
        pub(crate) change: Option<Estimate>,
        pub(crate) verdict: Verdict,
        #[encoded(default)]
        pub(crate) enough_data: bool,
        #[encoded(default)]
        pub(crate) by_mean: bool,
        /// Whether the change is that of the stretches, since the short turns did not hold.
        #[encoded(sparse)]
        pub(crate) by_stretches: bool,
        /// Whether it takes more stretches to tell if the turns hold.
        #[encoded(sparse)]
        pub(crate) needs_stretches: bool,
        /// Whether the interval was widened, since the change may be one of code layout.
        #[encoded(sparse)]
        pub(crate) allows_for_layout: bool,
        pub(crate) clock_sensitivity: Option<f64>,
        pub(crate) design: Option<Design>,
        /// Whether it compares two arms of one run, and not two runs or builds.
        #[encoded(default)]
        pub(crate) of_arms: bool,
        /// Tells the two runs or builds from any others. Only comparisons of the same two are pooled.
        #[encoded(sparse)]
        pub(crate) between: Option<String>,
        pub(crate) amounts: Option<Amounts>,
        /// The standard deviation of one build's cost over its layouts, as a fraction.
        pub(crate) layout_spread: Option<f64>,
        #[encoded(default)]
        pub(crate) baseline_cost: Cost,
        #[encoded(default)]
        pub(crate) candidate_cost: Cost,
        /// Those whose instructions or time changed, from `versus --explain`.
        #[encoded(sparse)]
        pub(crate) functions: Vec<FunctionChange>,
        #[encoded(sparse)]
        pub(crate) p99: Vec<TailChange>,
        #[encoded(sparse)]
        pub(crate) untrained: Option<UntrainedChange>,
    }
}

encoded! {
    /// How the two sides of a comparison were measured.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) enum Design {
        /// Both were alive, and took short turns.
        Turns as "turns",
        /// Whole processes ran in pairs, one straight after the other.
        Alternating as "alternating",
        /// At different times, so that a drift of the machine looks like a change.
        Apart as "apart",
    }
}

encoded! {
    /// How much an operation handles on each side, where that differs. Costs are then compared for
    /// one element or byte.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) struct Amounts {
        pub per: Unit,
        pub baseline: u64,
        pub candidate: u64,
    }
}

encoded! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Unit {
        Element as "element",
        Byte as "byte",
    }
}

impl Amounts {
    /// What turns a ratio of costs per operation into one for an element or a byte.
    pub fn factor(amounts: Option<Self>) -> f64 {
        amounts.map_or(1.0, |of| of.baseline as f64 / of.candidate as f64)
    }

    /// Elements count where both rows declare them, and else bytes.
    pub fn between(old: &Row, new: &Row) -> Option<Self> {
        let elements = old
            .subject
            .elements
            .zip(new.subject.elements)
            .map(|both| (Unit::Element, both));
        let bytes = old
            .subject
            .bytes
            .zip(new.subject.bytes)
            .map(|both| (Unit::Byte, both));
        let (per, (baseline, candidate)) = elements.or(bytes)?;
        (baseline != candidate && baseline.min(candidate) > 0).then_some(Self {
            per,
            baseline,
            candidate,
        })
    }
}

encoded! {
    /// What one side of a [`Comparison`] cost.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Cost {
        pub(crate) ns_per_op: Option<Estimate>,
        pub(crate) tsc_per_op: Option<Estimate>,
        pub(crate) cycles_per_op: Option<Estimate>,
        pub(crate) cycles_source: Option<CyclesSource>,
        pub(crate) instructions_per_op: Option<Estimate>,
        pub(crate) instructions_source: Option<InstructionsSource>,
        pub(crate) allocations_per_op: Option<Estimate>,
        pub(crate) allocated_bytes_per_op: Option<Estimate>,
        #[encoded(sparse)]
        pub(crate) peak_bytes: Option<Estimate>,
        #[encoded(sparse)]
        pub(crate) stretch_operations: Option<u64>,
        pub(crate) processes: usize,
    }
}

impl Cost {
    cost_accessors!();

    accessors! {
        /// The most memory that an operation held in at least five samples, and as `high` in any, under a
        /// [`CountingAllocator`](crate::CountingAllocator).
        peak_bytes: Option<Estimate>;
        /// How many processes measured it.
        processes: usize;
    }
}

impl Comparison {
    accessors! {
        /// The benchmark's name.
        name: &str = as_str;
        /// The benchmark's step, or 0.
        step: u64;
        /// The role compared, in a concurrent benchmark.
        role: Option<&str> = as_deref;
        /// The phase compared, or `None` for the whole.
        phase: Option<&str> = as_deref;
        /// The arm compared, when two runs of a paired benchmark are compared with each other.
        arm: Option<&str> = as_deref;
        /// How many workers ran, in a concurrent benchmark.
        workers: Option<usize>;
        /// The two CPUs, in a pairwise benchmark.
        pair: Option<&CpuSet> = as_ref;
        /// The baseline's name: the first arm's, or `old`.
        baseline: &str = as_str;
        /// The candidate's name: its arm's, or `new`.
        candidate: &str = as_str;
        /// The change, as a fraction of the baseline's cost: 0.01 is 1% slower. Its interval is wider
        /// than 95%, and widens with the number of comparisons. `None` if a side has no figure.
        change: Option<Estimate>;
        /// What the interval says.
        verdict: Verdict;
        /// Whether there were samples or processes enough for any verdict but `unresolved`.
        enough_data: bool;
        /// Whether means were compared, as they are when a median would hide a rare slow path.
        by_mean: bool;
        /// Between runs, how much of the cost follows the core's frequency: at 1 the change is one of
        /// cycles, and at 0 one of time.
        clock_sensitivity: Option<f64>;
        /// What the baseline cost.
        baseline_cost: Cost;
        /// What the candidate cost.
        candidate_cost: Cost;
        /// How the tail of the latency changed, where both sides have one. Concurrent arms have an
        /// entry for each role.
        p99: &[TailChange] = as_slice;
        /// The change on input that the CPU has not learned, where either side costs clearly more on
        /// such input.
        untrained: Option<UntrainedChange>;
    }

    /// `element` or `byte`, if the sides declare different amounts for an operation. The change is
    /// then that of the cost of one of these.
    pub fn per(&self) -> Option<&str> {
        Some(match self.amounts?.per {
            Unit::Element => "element",
            Unit::Byte => "byte",
        })
    }
}
