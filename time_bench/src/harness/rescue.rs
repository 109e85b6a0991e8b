//! Ending the program from another thread, with what has finished, when a benchmark is stuck.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::child::overran;
use super::keeper::Keeper;
use super::options::Options;
use crate::format::{Format, write_stderr};
use crate::measure::when_stuck;
use crate::model::{Error, Kind, Report, Warning};
use crate::run::{Bench, LastWord};
use crate::sys::exit::exit_at_once;
use crate::sys::stdout::Diversion;

/// Its own copy of all that it needs, since the stuck thread has the suite borrowed.
struct Rescue {
    /// The name and step of the benchmark that is running.
    running: Option<(String, u64)>,
    results: Option<Results>,
    parent: Option<LastWord>,
}

struct Results {
    finished: Report,
    keeper: Keeper,
    output: Format,
    diversion: Option<Diversion>,
}

static RESCUE: Mutex<Rescue> = Mutex::new(Rescue {
    running: None,
    results: None,
    parent: None,
});

fn rescue() -> MutexGuard<'static, Rescue> {
    RESCUE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn install(parent: Option<LastWord>) {
    rescue().parent = parent;
    when_stuck(|error| {
        let message = format!(
            "{error}; another worker did not stop, so the run ends here (a loop that waits for \
             other workers must ask cancelled())"
        );
        end_program(&message, error.exit_code())
    });
}

/// While this lives, results are kept for printing. It holds the diversion of stdout, since that
/// must end before they are printed.
#[derive(Debug)]
pub(super) struct KeptResults(());

impl KeptResults {
    pub fn new(options: &Options, diversion: Option<Diversion>) -> Result<Self, Error> {
        rescue().results = Some(Results {
            finished: Report::new(),
            // Made now, since later it would take this target's checkpoints for another's results.
            keeper: Keeper::new(options.save.as_deref())?,
            output: options.output,
            diversion,
        });
        Ok(Self(()))
    }
}

impl Drop for KeptResults {
    fn drop(&mut self) {
        rescue().results = None;
    }
}

pub(super) fn note_running(bench: &Bench) {
    rescue().running = Some((bench.name.clone(), bench.step));
}

pub(super) fn note_finished(report: &Report) {
    if let Some(results) = &mut rescue().results {
        results.finished.append(report.clone());
    }
}

pub(super) fn note_gap(gap: &Warning) {
    if let Some(results) = &mut rescue().results {
        results.finished.add_warnings([gap.clone()]);
    }
}

/// Runs `work`, and ends the program if that takes longer than `timeout`. It is for tests, since
/// a second thread would take the allocator off its single-threaded paths.
pub(super) fn within<T>(timeout: Duration, work: impl FnOnce() -> T) -> T {
    let (began, is_over) = (Instant::now(), Mutex::new(()));
    std::thread::scope(|scope| {
        let working = is_over.lock();
        let watchdog = scope.spawn(|| {
            while let Err(std::sync::TryLockError::WouldBlock) = is_over.try_lock() {
                match timeout.checked_sub(began.elapsed()) {
                    Some(left) => std::thread::park_timeout(left),
                    None => end_program(&overran(timeout), 1),
                }
            }
        });
        let outcome = work();
        drop(working);
        watchdog.thread().unpark();
        outcome
    })
}

fn end_program(cause: &str, exit_code: u8) -> ! {
    let mut rescue = rescue();
    if let Some(parent) = rescue.parent.take() {
        parent.say(cause);
        exit_at_once(exit_code);
    }
    let (name, step) = rescue.running.take().unwrap_or_default();
    let id = crate::model::id(&name, step);
    write_stderr(format_args!("error: {id}: {cause}"));
    if let Some(mut results) = rescue.results.take() {
        drop(results.diversion);
        let failure = Warning::about(&name, step, Kind::Failed, cause);
        (results.finished).add_warnings([failure, Warning::cut_short()]);
        let saved = results.keeper.finish(&results.finished);
        let printed = results.finished.print(results.output);
        if let Err(error) = saved.and(printed) {
            write_stderr(format_args!("error: {error}"));
        }
    }
    exit_at_once(exit_code)
}
