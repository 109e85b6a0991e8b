//! This is also the bench target of the repository that `versus --base` is tried on. There it
//! cannot go by its name, so a file in each side's folder gives the amount of work.

use time_bench::{Bench, CpuSet, Error, Report};
use work::skew;

fn main() -> std::process::ExitCode {
    work::pad!();
    time_bench::main(|suite| {
        if work::is_for_skew() {
            return suite.add(Bench::new("skew"), two_threads);
        }
        for name in [&work::JOBS[..], &work::LONG_RUN_JOBS, &work::LEARNED_JOBS].concat() {
            suite.add(Bench::new(name), |bench| {
                let in_file = || std::fs::read_to_string("percent").ok()?.parse().ok();
                let percent = work::task().map(|task| task.1).or_else(in_file);
                let mut job = work::job(name, percent.unwrap_or(100));
                bench.run(|rec| rec.iter(&mut job))
            });
        }
    })
}

fn two_threads(bench: Bench) -> Result<Report, Error> {
    let two = CpuSet::allowed()?.first(2);
    let two = two.ok_or_else(|| Error::skipped("needs 2 CPUs"))?;
    let report = bench.run_concurrent(&two, |rec| {
        skew::arm();
        rec.iter(skew::operation)
    });
    report.inspect(|_| skew::print())
}
