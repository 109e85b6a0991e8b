//! Where a count of instructions comes from, and which functions changed it.

use super::codec::encoded;

encoded! {
    /// Where a count of instructions comes from.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum InstructionsSource {
        /// Counted by the CPU's performance monitoring unit, during the timed samples.
        Pmu as "pmu",
        /// Counted one by one, in a process of its own. The kernel's instructions are left out.
        Stepped as "stepped",
    }
}

impl InstructionsSource {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pmu => "pmu",
            Self::Stepped => "stepped",
        }
    }
}

encoded! {
    /// What a function's cost is given in, where that is not instructions.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum FunctionUnit {
        /// Estimated from snapshots of the stack.
        Ns as "ns",
    }
}

encoded! {
    /// A function's own cost per operation, on each side of a comparison.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct FunctionChange {
        /// Demangled, with its path.
        pub name: String,
        /// 0 if it did not run there.
        pub baseline: f64,
        /// 0 if it did not run there.
        pub candidate: f64,
        /// Functions that it calls on one side only, and whose cost counts as its own.
        #[encoded(default)]
        pub includes: Vec<String>,
        /// `None` for instructions.
        #[encoded(sparse)]
        pub unit: Option<FunctionUnit>,
        /// How far the difference of the two may be off, if it is estimated.
        #[encoded(sparse)]
        pub margin: Option<f64>,
    }
}

impl FunctionChange {
    /// By how much it changed, in either direction.
    pub fn size(&self) -> f64 {
        (self.candidate - self.baseline).abs()
    }
}
