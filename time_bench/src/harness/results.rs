//! What this process has measured itself, and ending the program with it when a thread is stuck.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::driver::{Benchmark, overran};
use super::keeper::Keeper;
use super::plans::report_of;
use crate::format::{Format, write_stderr};
use crate::model::{Error, Kind, Report, Warning};
use crate::run::protocol::Event;
use crate::run::{Bench, EndProgram, Parent, lock};
use crate::sys::exit::exit_at_once;
use crate::sys::stdout::Diversion;

/// Prints a run's results. The last argument says whether they may replace a baseline, which those
/// of a failed gate or of a run that was cut short may not.
pub type Deliver = fn(&Report, Format, bool) -> Result<(), Error>;

/// A stuck thread has the suite borrowed, so the thread that ends the program shares this.
#[derive(Debug)]
pub(super) struct Results {
    pub benchmarks: Vec<Benchmark>,
    pub keeper: Keeper,
    pub output: Format,
    pub deliver: Deliver,
    /// It must end before results are printed.
    pub diversion: Option<Diversion>,
}

/// `None` unless this process measures for itself.
pub(super) type SharedResults = Arc<Mutex<Option<Results>>>;

impl Results {
    pub fn add(&mut self, benchmark: Benchmark) {
        self.benchmarks.push(benchmark);
        self.keeper.checkpoint(&|| report_of(&self.benchmarks));
    }

    fn print_and_save(self, failure: Warning) -> Result<(), Error> {
        drop(self.diversion);
        let mut report = report_of(&self.benchmarks);
        report.add_warnings([failure, Warning::cut_short()]);
        let saved = self.keeper.finish(&report);
        saved.and((self.deliver)(&report, self.output, false))
    }
}

/// Fails `bench`, and ends the program with what has finished.
pub(super) fn ending(
    bench: &Bench,
    results: &SharedResults,
    parent: Option<&Parent>,
) -> EndProgram {
    let (id, name, step) = (bench.id(), bench.name.clone(), bench.step);
    let (results, parent) = (
        Arc::clone(results),
        Mutex::new(parent.and_then(Parent::try_clone)),
    );
    Box::new(move |error| {
        if let Some(parent) = lock(&parent).take() {
            parent.send_last(&Event::Abandoned(error.to_string()));
            exit_at_once(error.exit_code());
        }
        write_stderr(format_args!("error: {id}: {error}"));
        let failure = Warning::about(&name, step, Kind::Failed, error.to_string());
        if let Some(Err(error)) = lock(&results).take().map(|own| own.print_and_save(failure)) {
            write_stderr(format_args!("error: {error}"));
        }
        exit_at_once(error.exit_code())
    })
}

/// Runs `work`, and ends the program if that takes longer than `timeout`. It is for tests, since
/// a second thread would take the allocator off its single-threaded paths.
pub(super) fn within<T>(
    timeout: Duration,
    end_program: &EndProgram,
    work: impl FnOnce() -> T,
) -> T {
    let (began, is_over) = (Instant::now(), Mutex::new(()));
    std::thread::scope(|scope| {
        let working = is_over.lock();
        let watchdog = scope.spawn(|| {
            while let Err(std::sync::TryLockError::WouldBlock) = is_over.try_lock() {
                match timeout.checked_sub(began.elapsed()) {
                    Some(left) => std::thread::park_timeout(left),
                    None => end_program(Error::failed(overran(timeout))),
                }
            }
        });
        let outcome = work();
        drop(working);
        watchdog.thread().unpark();
        outcome
    })
}
