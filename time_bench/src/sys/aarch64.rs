//! The instructions that are particular to aarch64.

use std::arch::asm;
use std::ops::RangeInclusive;

use super::chain::{LINKS, OPERAND};
use crate::stats::calm::NO_OP_ROUND;

pub(crate) const COUNTER_NAME: &str = "cntvct";

/// Cycles that a 64-bit `mul` may take. It differs from one Arm core to the next.
pub(crate) const MULTIPLY_LATENCIES: RangeInclusive<f64> = 2.0..=7.0;

/// The architecture requires the generic timer to tick at one rate.
pub(crate) fn counter_is_steady() -> bool {
    true
}

/// No design's is known, so it is learned from the readings.
pub(crate) fn least_width() -> Option<f64> {
    None
}

pub(crate) fn has_measured_window() -> bool {
    false
}

pub(crate) use no_ops as no_ops_behind_chains;

/// Reads the counter. The first barrier keeps the read from running early, and the second holds
/// later instructions back.
#[inline(always)]
pub(crate) fn counter_before() -> u64 {
    let ticks: u64;
    // SAFETY: Linux lets user space read `cntvct_el0`. Leaving out `nomem` keeps the compiler
    // from moving memory accesses across the read.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", "isb", out(reg) ticks, options(nostack)) }
    ticks
}

pub(crate) use counter_before as counter_after;

macro_rules! chain {
    ($(#[$doc:meta])* $name:ident, $instruction:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name(rounds: std::num::NonZeroU64) {
            // SAFETY: arithmetic on the registers named; the loop ends as `rounds` is not zero.
            unsafe {
                asm!(
                    ".p2align 6", "2:", ".rept {links}", $instruction, ".endr",
                    "subs {rounds}, {rounds}, #1", "b.ne 2b",
                    links = const LINKS,
                    rounds = inout(reg) rounds.get() => _,
                    value = inout(reg) OPERAND => _,
                    operand = in(reg) OPERAND,
                    options(nostack),
                );
            }
        }
    };
}

chain!(
    /// Runs `rounds` of dependent multiplies.
    multiply_chain, "mul {value}, {value}, {operand}"
);
chain!(
    /// Runs `rounds` of dependent adds.
    add_chain, "add {value}, {value}, {operand}"
);

/// Runs `rounds` of no-ops, as many a cycle as the core is wide.
#[inline(always)]
pub(crate) fn no_ops(rounds: std::num::NonZeroU64) {
    // SAFETY: changes only the register named; the loop ends as `rounds` is not zero.
    unsafe {
        asm!(
            ".p2align 6", "2:", ".rept {count}", "nop", ".endr",
            "subs {rounds}, {rounds}, #1", "b.ne 2b",
            count = const NO_OP_ROUND - 2,
            rounds = inout(reg) rounds.get() => _,
            options(nomem, nostack),
        );
    }
}

/// Runs 64 conditional branches, each on the next bit of `word`.
#[inline(always)]
pub(crate) fn branch_on_bits(word: u64) {
    // SAFETY: changes only the register named, and every jump is over one no-op.
    unsafe {
        asm!(
            ".rept 64", "ror {word}, {word}, #1", "tbnz {word}, #0, 2f", "nop", "2:", ".endr",
            word = inout(reg) word => _,
            options(nomem, nostack),
        );
    }
}

/// Runs through 64 KiB of no-ops, which take the place of other code in the first-level cache.
#[inline(never)]
pub(crate) fn long_code() {
    // SAFETY: they do nothing.
    unsafe { asm!(".fill 16384, 4, 0xd503201f", options(nomem, nostack)) }
}

/// Starts the following code on a cache line, so that equal loops are laid out equally.
#[inline(always)]
pub(crate) fn align_code() {
    // SAFETY: the assembler pads with no-ops.
    unsafe { asm!(".p2align 6", options(nomem, nostack, preserves_flags)) }
}
