//! Looking inside timed spans: which instructions run, and where the time goes.
//!
//! Both slow the code down, so each is a pass of its own, and its timings are thrown away.

mod count;
mod operations;
mod sites;
mod slow_path;
mod time;
mod watcher;

pub(crate) use count::count_instructions;
pub(crate) use time::profile_time;
pub(super) use watcher::Watcher;

#[cfg(all(
    test,
    target_arch = "x86_64",
    target_os = "linux",
    not(feature = "internal-portable")
))]
mod tests;
