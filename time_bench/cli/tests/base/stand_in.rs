//! A bench target that compiles in a moment, since `suite.rs` does the work. It costs `app::COST`.
//! The tests copy it into their repositories.
#![allow(unexpected_cfgs)]

use std::process::ExitCode;

#[cfg(static_suite)]
extern crate suite;

#[cfg(not(static_suite))]
#[link(name = "suite")]
extern "C" {}

extern "Rust" {
    fn run_suite(name: &str, ns_per_op: u32, markers: [fn() -> u32; 4]) -> ExitCode;
}

const NAME: &str = env!("CARGO_CRATE_NAME");

/// Their addresses show how this program was laid out.
#[inline(never)]
fn marker<const N: u32>() -> u32 {
    std::hint::black_box(N)
}

fn main() -> ExitCode {
    let markers = [marker::<0>, marker::<1>, marker::<2>, marker::<3>];
    // SAFETY: suite.rs defines it with this signature, and the same rustc compiled both.
    unsafe { run_suite(NAME, app::COST, markers) }
}
