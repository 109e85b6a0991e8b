//! A benchmark binary with one benchmark of each kind that the harness must deal with.

use std::hint::black_box;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use time_bench::{Bench, CountingAllocator, CpuSet, Error, LoopResult, Recorder};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

fn work(rec: &mut Recorder) -> LoopResult {
    rec.iter(|| black_box(2.0_f64).cbrt())
}

fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn main() -> ExitCode {
    time_bench::main(|suite| {
        suite.bench("good/alloc", || vec![0_u8; black_box(24)]);
        for step in [8, 64] {
            suite.add(Bench::new("good/step").step(step), |bench| bench.run(work));
        }
        suite.add(Bench::new("good/cpus"), |bench| {
            bench.run_concurrent(&CpuSet::allowed()?, work)
        });
        suite.add(Bench::new("loud").loops(500).samples(9), |bench| {
            say("set up");
            bench.run(|rec| {
                say(&format!("called for {}", rec.loops()));
                work(rec)
            })
        });
        suite.add(Bench::new("bad/error"), |bench| {
            bench.run(|_| Err("no disk".into()))
        });
        suite.add(Bench::new("bad/set_up"), |_| panic!("no input"));
        suite.add(Bench::new("skips"), |_| Err(Error::skipped("needs a GPU")));
        suite.add(Bench::new("last"), |bench| bench.run(work));
        for _ in 0..2 {
            suite.add(Bench::new("twin").ignore(), |bench| bench.run(work));
        }
        suite.add(Bench::new("waits").ignore(), |bench| {
            say("waiting");
            bench.run(|rec| {
                while !rec.cancelled() {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Ok(())
            })
        });
        suite.add(Bench::new("crashes").ignore(), |_| std::process::exit(99));
    })
}
