//! The benchmarks that `tests/profile.rs` looks into.
//!
//! Called by a name that ends in `slower`, it stands for a build with regressions.

use std::hint::black_box;
use std::process::ExitCode;
use std::sync::mpsc::channel;
use std::time::Duration;

use time_bench::{Bench, CountingAllocator, CpuSet, LoopResult, Recorder};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

#[inline(always)]
fn spin(mut turns: u64) {
    while turns > 0 {
        turns = black_box(turns - 1);
    }
}

#[inline(never)]
fn steady() {
    spin(5);
}

#[inline(never)]
fn regressed(turns: u64) {
    spin(turns);
}

#[inline(never)]
fn untimed() {
    spin(1000);
}

fn allocating(rec: &mut Recorder) -> LoopResult {
    rec.start();
    rec.phase("keep");
    let kept = black_box(vec![0_u8; 1000]);
    rec.phase("churn");
    for _ in 0..3 {
        black_box(vec![0_u8; 200]);
    }
    drop(kept);
    rec.stop(1);
    Ok(())
}

fn main() -> ExitCode {
    let is_slower = (std::env::args().next()).is_some_and(|name| name.ends_with("slower"));
    let factor: u64 = if is_slower { 20 } else { 1 };
    time_bench::main(|suite| {
        suite.add(Bench::new("work").loops(4), |bench| {
            bench.run(|rec| {
                untimed();
                rec.iter(|| {
                    steady();
                    regressed(50 * factor);
                    vec![0_u8; 8 * factor as usize]
                })
            })
        });
        suite.add(Bench::new("nap").waits().loops(2), |bench| {
            let nap = Duration::from_micros(100 * factor);
            bench.run(|rec| rec.iter(|| std::thread::sleep(nap)))
        });
        suite.add(Bench::new("allocating").loops(1), |bench| {
            bench.run(allocating)
        });
        suite.add(Bench::new("holding"), |bench| {
            // Both builds allocate the same, and the slower one frees it later.
            let hold = |()| {
                let first = black_box(vec![0_u8; 5000]);
                let held = is_slower.then_some(first);
                drop(black_box((vec![0_u8; 5000], held)));
                vec![0_u8; 1000]
            };
            bench.run(|rec| rec.iter_with(|| (), hold))
        });
        suite.add(Bench::new("odd <b>;\x1b[2J").loops(4), |bench| {
            bench.run(|rec| rec.iter(steady))
        });
        suite.add(Bench::new("together"), |bench| {
            bench.run_concurrent(&CpuSet::new(CpuSet::allowed()?.iter().take(1))?, |rec| {
                rec.iter(steady)
            })
        });
        suite.add(Bench::new("handing_over").loops(2), |bench| {
            let ((ask, asked), (tell, told)) = (channel(), channel());
            std::thread::spawn(move || asked.iter().map(spin).try_for_each(|()| tell.send(())));
            bench.run(|rec| rec.iter(|| (ask.send(100_000), told.recv())))
        });
        suite.bench("spawning", || std::thread::spawn(steady).join());
        suite.add(Bench::new("broken"), |_| panic!("no input"));
    })
}
