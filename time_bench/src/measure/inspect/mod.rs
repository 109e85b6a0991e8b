//! Looking inside timed spans: which instructions run, with what registers, and where the time goes.
//!
//! All slow the code down, so each is a pass of its own, and its timings are thrown away.

mod count;
mod operations;
mod poll;
mod sites;
mod slow_path;
mod time;
mod trace;
mod watcher;

pub(crate) use count::count_instructions;
pub(crate) use poll::Poll;
pub(crate) use time::{Snapshots, profile_time};
pub(crate) use trace::trace_worker;
pub(super) use watcher::Watcher;

use crate::measure::Recorder;
use crate::model::{Error, LoopResult};

/// Runs passes on all workers of a team at once.
pub(crate) trait Inspector: Sync {
    /// `call` calls the loop function of the arm with that index.
    fn inspect(
        &self,
        recorder: &mut Recorder,
        call: &mut dyn FnMut(usize, &mut Recorder) -> LoopResult,
    ) -> Result<(), Error>;
}

#[cfg(all(
    test,
    target_arch = "x86_64",
    target_os = "linux",
    not(feature = "internal-portable")
))]
mod tests;
