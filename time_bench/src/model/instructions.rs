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
    /// A function's own instructions per operation, on each side of a comparison.
    #[derive(Clone, Debug, PartialEq)]
    pub struct FunctionChange {
        /// Demangled, with its path.
        pub name: String,
        /// 0 if it did not run there.
        pub baseline: f64,
        /// 0 if it did not run there.
        pub candidate: f64,
        /// Functions that it calls on one side only, and whose instructions count as its own.
        #[encoded(default)]
        pub includes: Vec<String>,
    }
}
