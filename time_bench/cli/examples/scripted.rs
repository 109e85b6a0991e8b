//! A benchmark binary for the command's tests, whose benchmarks come from a file.
//!
//! Called by the path `old`, it reads `old.script`. That holds entries such as `a=100,b=crash`:
//! a name, and then a made-up cost in nanoseconds or the word `crash`.

use std::process::ExitCode;
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use time_bench::{Bench, Error, Report};

fn main() -> ExitCode {
    let program = std::env::args().next().unwrap();
    let script = std::fs::read_to_string(format!("{program}.script")).unwrap();
    time_bench::main(|suite| {
        for entry in script.split(',') {
            let (name, cost) = entry.split_once('=').unwrap();
            suite.add(Bench::new(name), |bench| run(bench, cost));
        }
    })
}

fn run(bench: Bench, cost: &str) -> Result<Report, Error> {
    println!("something that a benchmark printed");
    if cost == "crash" {
        // Unlike an abort, this leaves no core file.
        kill_process(getpid(), Signal::KILL).unwrap();
    }
    let ns_per_op: u64 = cost.parse().unwrap();
    bench.run(|rec| {
        rec.start();
        rec.set_elapsed(Duration::from_nanos(rec.loops() * ns_per_op));
        rec.stop(rec.loops());
        Ok(())
    })
}
