//! The benchmarks whose changes no count of instructions explains, for `tests/explain.rs`.
//!
//! Called by a name that ends in `slower`, it stands for a build with regressions.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Duration;

use time_bench::Bench;

/// It calls nothing, even in a debug build.
#[inline(always)]
fn work(mut turns: u64) -> u64 {
    let mut mixed = 0;
    while turns > 0 {
        (mixed, turns) = ((mixed >> 1) ^ turns, turns - 1);
    }
    mixed
}

#[inline(never)]
fn steady(turns: u64) -> u64 {
    work(turns) | 1
}

#[inline(never)]
fn regressed(turns: u64) -> u64 {
    work(turns)
}

fn main() -> ExitCode {
    let is_slower = (std::env::args().next()).is_some_and(|name| name.ends_with("slower"));
    let factor: u64 = if is_slower { 10 } else { 1 };
    time_bench::main(|suite| {
        suite.bench("long", || {
            steady(black_box(40_000)) ^ regressed(black_box(20_000 * factor))
        });
        suite.add(Bench::new("seldom").loops(1), |bench| {
            let mut calls = 0_u64;
            bench.run(|rec| {
                rec.iter(|| {
                    calls += 1;
                    let is_due = calls.is_multiple_of(100);
                    steady(black_box(300)) ^ regressed(u64::from(is_due) * 20_000 * factor)
                })
            })
        });
        suite.add(Bench::new("nap").waits().loops(1), |bench| {
            let nap = Duration::from_micros(300 * factor);
            bench.run(|rec| rec.iter(|| std::thread::sleep(nap)))
        });
    })
}
