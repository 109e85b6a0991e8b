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

/// The general registers, in the order that x86-64 numbers them.
pub(crate) type Registers = [u64; 16];

/// What ran between two readings of the clock.
#[derive(Debug)]
pub(crate) struct Span {
    /// The number that its phase was given.
    pub phase: usize,
    pub steps: Vec<Step>,
    /// As they were before each step, if the stepper keeps them.
    pub registers: Vec<Registers>,
}

/// The spans of one call of a loop function.
#[derive(Debug)]
pub(crate) struct Trace {
    pub spans: Vec<Span>,
    /// What it cost to take: every trap, the recorder's own too.
    pub traps: u64,
    /// What ended the stepping within the last span. The rest of the call ran at full speed.
    pub obstacle: Option<Obstacle>,
}

impl Trace {
    pub fn whole(self) -> Result<Self, Obstacle> {
        match self.obstacle {
            Some(obstacle) => Err(obstacle),
            None => Ok(self),
        }
    }
}
