//! Ordinary code, on which time_bench's own accuracy is measured.
//!
//! A copy of this program whose file name ends in `@102` does 2% more work in every job, and so
//! stands for a build with that regression. Given `--plain SECONDS NAME`, it prints the nanoseconds
//! that a job takes in a plain loop, which is the truth that our figures are held against.

mod jobs;
mod learned;
mod long_run;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use time_bench::Bench;

/// The work that each job does, in percent, unless the file name says otherwise.
const WORK: usize = 100;

fn main() -> ExitCode {
    let name = std::env::args().next().unwrap_or_default();
    let dial = name
        .rsplit_once('@')
        .and_then(|(_, dial)| dial.parse().ok());
    let (dial, all) = (
        dial.unwrap_or(WORK),
        [&jobs::ALL[..], &long_run::ALL, &learned::ALL].concat(),
    );
    if let [_, flag, seconds, wanted] = &Vec::from_iter(std::env::args())[..]
        && flag == "--plain"
    {
        let (_, make) = all
            .iter()
            .find(|job| job.0 == wanted)
            .expect("a job's name");
        println!(
            "{}",
            plain_loop(make(dial), seconds.parse().expect("a number"))
        );
        return ExitCode::SUCCESS;
    }
    time_bench::main(|suite| {
        for (name, make) in all {
            suite.add(Bench::new(name), |bench| {
                let mut job = make(dial);
                bench.run(|rec| rec.iter(&mut job))
            });
        }
    })
}

/// The batches grow, so that reading the clock costs next to nothing.
fn plain_loop(mut job: jobs::Job, seconds: f64) -> f64 {
    let (began, mut calls) = (Instant::now(), 0_u64);
    while began.elapsed().as_secs_f64() < seconds {
        let batch = calls / 8 + 1;
        for _ in 0..batch {
            black_box(job());
        }
        calls += batch;
    }
    began.elapsed().as_nanos() as f64 / calls as f64
}
