//! `time_bench history`: which commits changed the cost of today's benchmarks.

mod findings;
mod page;
mod show;
mod text;

#[cfg(unix)]
mod journal;
#[cfg(unix)]
mod levels;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod search;
#[cfg(unix)]
mod walk;

#[cfg(unix)]
pub use run::run;
pub use show::print;

#[cfg(windows)]
pub fn run(_: &crate::args::HistoryArgs) -> Result<(), time_bench::Error> {
    Err(crate::base::refusal())
}
