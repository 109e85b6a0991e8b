//! What the reference chains are alike in on every architecture.

/// Instructions in one round of a chain.
pub(crate) const LINKS: u64 = 32;
/// Odd, so that products never collapse to zero, and wide, as some multipliers finish early.
pub(super) const OPERAND: u64 = 0x9E37_79B9_7F4A_7C15;
