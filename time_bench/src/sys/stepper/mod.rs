//! Runs timed spans one instruction at a time, and notes each address.

#[cfg_attr(
    all(
        target_arch = "x86_64",
        target_os = "linux",
        not(feature = "internal-portable")
    ),
    path = "x86_64.rs"
)]
#[cfg_attr(
    not(all(
        target_arch = "x86_64",
        target_os = "linux",
        not(feature = "internal-portable")
    )),
    path = "unsupported.rs"
)]
mod arch;

pub(crate) use arch::Stepper;

/// Why instructions were not counted, with the remedy.
pub(crate) type Obstacle = &'static str;

/// One instruction that ran.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Step {
    pub address: u64,
    /// As it was before the instruction.
    pub stack_pointer: u64,
    /// Whether the step before this one was a call.
    pub begins_function: bool,
}

/// What ran between two readings of the clock.
#[derive(Debug)]
pub(crate) struct Span {
    /// The number that its phase was given.
    pub phase: usize,
    pub steps: Vec<Step>,
}

/// The spans of one call of a loop function.
#[derive(Debug)]
pub(crate) struct Trace {
    pub spans: Vec<Span>,
    /// What it cost to take: every trap, the recorder's own too.
    pub traps: u64,
}
