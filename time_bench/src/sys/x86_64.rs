//! The instructions that are particular to x86-64.

use std::arch::asm;
use std::ops::RangeInclusive;

use super::chain::{LINKS, OPERAND};
use crate::stats::calm::NO_OP_ROUND;

pub(crate) const COUNTER_NAME: &str = "tsc";

/// Cycles that a 64-bit `imul` takes: 3 on Zen and Intel's big cores, up to 6 on small ones.
pub(crate) const MULTIPLY_LATENCIES: RangeInclusive<f64> = 3.0..=6.0;

fn leaf(leaf: u32) -> std::arch::x86_64::CpuidResult {
    #[allow(unused_unsafe, reason = "`__cpuid` is safe only in newer Rust")]
    // SAFETY: every x86-64 CPU has CPUID, and an unknown leaf does not fault.
    unsafe {
        std::arch::x86_64::__cpuid(leaf)
    }
}

/// No-ops a cycle that a calm core of this design reaches, and a shared one does not. Those of Zen 3,
/// 4 and 5 and of Ice Lake are measured.
pub(crate) fn least_width() -> Option<f64> {
    // The width that the maker gives, less two cycles a round that the loop's branch may cost.
    let unmeasured = |width: f64| {
        let round = NO_OP_ROUND as f64;
        Some(round / (round / width + 2.0))
    };
    match design() {
        // Zen 4 is 6 wide, and fuses no-ops in pairs. Shared, it reads from 6 to 11.
        (b"Auth", 0x19, 0x10..=0x1f | 0x60..=0xaf) => Some(12.0),
        // Zen 3.
        (b"Auth", 0x19, _) => Some(6.0),
        // Zen 5 is 8 wide, and takes 16 cycles for a round of 120. Shared, it reads up to 6.4.
        (b"Auth", 0x1a, _) => Some(7.5),
        // Zen and Zen 2.
        (b"Auth", 0x17, _) => unmeasured(5.0),
        // Skylake and Cascade Lake Xeons.
        (b"Genu", 6, 0x55) => unmeasured(4.0),
        // Ice Lake Xeons are 5 wide, and read a little less after a sample of milliseconds.
        (b"Genu", 6, 0x6a | 0x6c) => Some(4.8),
        // Sapphire, Emerald and Granite Rapids.
        (b"Genu", 6, 0x8f | 0xcf | 0xad) => unmeasured(6.0),
        _ => None,
    }
}

/// Whether this is Zen 3, the design on which [`no_ops_behind_chains`] was measured.
pub(crate) fn has_measured_window() -> bool {
    matches!(design(), (b"Auth", 0x19, 0x00..=0x0f | 0x20..=0x5f))
}

/// The start of the maker's name, the family and the model. CPUID traps in a guest, so it is asked once.
fn design() -> (&'static [u8; 4], u32, u32) {
    static DESIGN: std::sync::OnceLock<([u8; 4], u32)> = std::sync::OnceLock::new();
    let (maker, signature) = DESIGN.get_or_init(|| (leaf(0).ebx.to_le_bytes(), leaf(1).eax));
    let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    (maker, family, signature >> 4 & 0xf | signature >> 12 & 0xf0)
}

/// Whether the TSC ticks at one rate in every power state, and `rdtscp` exists to read it.
pub(crate) fn counter_is_steady() -> bool {
    let has_rdtscp = leaf(0x8000_0001).edx & (1 << 27) != 0;
    let invariant = leaf(0x8000_0000).eax >= 0x8000_0007 && leaf(0x8000_0007).edx & (1 << 8) != 0;
    has_rdtscp && invariant
}

/// Reads the counter ahead of timed work.
///
/// The first fence lets earlier instructions finish, and the second holds later ones back.
/// CPUID would do both, but it traps in a guest and costs thousands of ticks there.
#[inline(always)]
pub(crate) fn counter_before() -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: writes only the two registers named. Leaving out `nomem` keeps the compiler from
    // moving memory accesses across the read.
    unsafe {
        asm!("lfence", "rdtsc", "lfence", out("eax") low, out("edx") high, options(nostack));
    }
    u64::from(high) << 32 | u64::from(low)
}

/// Reads the counter after timed work. `rdtscp` itself waits for earlier instructions.
///
/// Only for a machine where [`counter_is_steady`].
#[inline(always)]
pub(crate) fn counter_after() -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: writes only the three registers named. A CPU without `rdtscp` would trap, which
    // is not undefined behaviour, and `Clock` does not come here on one.
    unsafe {
        asm!("rdtscp", "lfence", out("eax") low, out("edx") high, out("ecx") _, options(nostack));
    }
    u64::from(high) << 32 | u64::from(low)
}

macro_rules! chain {
    ($(#[$doc:meta])* $name:ident, $instruction:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name(rounds: std::num::NonZeroU64) {
            // SAFETY: arithmetic on the registers named; the loop ends as `rounds` is not zero.
            unsafe {
                asm!(
                    ".p2align 6", "2:", ".rept {links}", $instruction, ".endr",
                    "dec {rounds}", "jnz 2b",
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
    multiply_chain, "imul {value}, {operand}"
);
chain!(
    /// Runs `rounds` of dependent adds. Both operands are registers, since recent Intel cores
    /// fold an add of a constant away.
    add_chain, "add {value}, {operand}"
);

/// Runs `rounds` of no-ops, as many a cycle as the core is wide.
#[inline(always)]
pub(crate) fn no_ops(rounds: std::num::NonZeroU64) {
    // SAFETY: changes only the register named; the loop ends as `rounds` is not zero.
    unsafe {
        asm!(
            ".p2align 6", "2:", ".rept {count}", ".byte 0x0f, 0x1f, 0x00", ".endr",
            "dec {rounds}", "jnz 2b",
            count = const NO_OP_ROUND - 2,
            rounds = inout(reg) rounds.get() => _,
            options(nomem, nostack),
        );
    }
}

/// As [`no_ops`], but each round begins with ten dependent multiplies. They cost next to nothing
/// for as long as the core can keep two rounds in flight.
#[inline(always)]
pub(crate) fn no_ops_behind_chains(rounds: std::num::NonZeroU64) {
    // SAFETY: arithmetic on the registers named; the loop ends as `rounds` is not zero.
    unsafe {
        asm!(
            ".p2align 6", "2:", "imul {value}, {rounds}, 3", ".rept 9", "imul {value}, {value}", ".endr",
            ".rept {count}", ".byte 0x0f, 0x1f, 0x00", ".endr", "dec {rounds}", "jnz 2b",
            count = const NO_OP_ROUND - 12,
            rounds = inout(reg) rounds.get() => _,
            value = out(reg) _,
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
            ".rept 64", "shr {word}, 1", "jc 2f", "nop", "2:", ".endr",
            word = inout(reg) word => _,
            options(nomem, nostack),
        );
    }
}

/// Runs through 64 KiB of no-ops, which take the place of other code in the first-level cache.
#[inline(never)]
pub(crate) fn long_code() {
    // SAFETY: they do nothing.
    unsafe { asm!(".fill 16384, 4, 0x00401f0f", options(nomem, nostack)) }
}

/// Starts the following code on a cache line, so that equal loops are laid out equally.
#[inline(always)]
pub(crate) fn align_code() {
    // SAFETY: the assembler pads with no-ops.
    unsafe { asm!(".p2align 6", options(nomem, nostack, preserves_flags)) }
}
