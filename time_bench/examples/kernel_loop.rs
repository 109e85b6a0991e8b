//! A loop function in the kernel's style: it owns its loop, and says how much it did.
//!
//!     cargo run --release --example kernel_loop

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder};

static COUNTER: AtomicU64 = AtomicU64::new(0);

fn increment(rec: &mut Recorder) -> LoopResult {
    let loops = rec.loops();
    rec.start();
    for _ in 0..loops {
        COUNTER.fetch_add(1, Relaxed);
    }
    rec.stop(loops);
    Ok(())
}

fn main() -> Result<(), Error> {
    let mut report = Bench::new("alone").run(increment)?;
    report.append(Bench::new("every_cpu").run_concurrent(&CpuSet::allowed()?, increment)?);
    report.print(time_bench::Format::Table)
}
