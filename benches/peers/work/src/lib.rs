//! The work that every harness is given.

#[cfg(not(target_arch = "x86_64"))]
compile_error!("the chains of known cost are written for x86-64");

pub mod skew;

use std::hint::black_box;

/// The latency of `crc32` on AMD's Zen and on Intel's big cores.
pub const CYCLES_PER_LINK: f64 = 3.0;

/// Chain lengths. Each rung is compared with the one before: no change, then +0.1%, +0.5% and
/// +1%. A harness that compares with its last run thus needs five runs, not eight.
pub const LADDER: [u32; 5] = [984, 984, 985, 990, 1000];

/// What a program is to time. It goes by the program's file name, so that two copies of one
/// program stand for two builds, and the command line is left to the harness.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Chains of 1, 10 and 100 links, and [`sort`].
    Costs,
    /// One [`rung`], under the name `chain`.
    Rung(usize),
    /// The rung before this one and this one, side by side.
    Pair(usize),
    /// [`skew::operation`] on two threads.
    Skew,
}

impl Job {
    pub fn file_name(self) -> String {
        match self {
            Self::Costs => "costs".into(),
            Self::Rung(rung) => format!("rung-{rung}"),
            Self::Pair(rung) => format!("pair-{rung}"),
            Self::Skew => "skew".into(),
        }
    }

    pub fn current() -> Self {
        let program = std::env::current_exe().expect("a program has a path");
        let rungs = (0..LADDER.len()).flat_map(|rung| [Self::Rung(rung), Self::Pair(rung)]);
        (rungs.chain([Self::Costs, Self::Skew]))
            .find(|job| program.ends_with(job.file_name()))
            .expect("this program is run by `peers`, under the name of its job")
    }
}

/// `LINKS` dependent `crc32` instructions. time_bench's own reference is a chain of `imul`.
///
/// The value stays in r11 from one call to the next, so calls depend on each other too, however a
/// harness holds its closure. `COPY` keeps the compiler from merging two chains of one length.
#[inline(always)]
#[expect(unsafe_code)]
pub fn chain<const LINKS: u32, const COPY: u32>() {
    // SAFETY: it changes only r11, which is declared, and nothing uses the value. A CPU without
    // SSE4.2 would trap, which is not undefined behaviour.
    unsafe {
        std::arch::asm!(
            ".rept {links}", "crc32 r11, r11", ".endr", "/* {copy} */",
            links = const LINKS,
            copy = const COPY,
            out("r11") _,
            options(nomem, nostack, preserves_flags),
        );
    }
}

/// The chain of `LADDER[index]` links.
pub fn rung(index: usize) -> fn() {
    let rungs = [
        chain::<{ LADDER[0] }, 0>,
        chain::<{ LADDER[1] }, 1>,
        chain::<{ LADDER[2] }, 2>,
        chain::<{ LADDER[3] }, 3>,
        chain::<{ LADDER[4] }, 4>,
    ];
    rungs[index]
}

/// Ordinary code, with branches, loads and stores, whose true cost nobody knows.
#[inline(never)]
pub fn sort() {
    let mut keys: [u32; 256] = std::array::from_fn(|at| (at as u32).wrapping_mul(0x9E37_79B9));
    black_box(&mut keys).sort_unstable();
    black_box(&keys);
}
