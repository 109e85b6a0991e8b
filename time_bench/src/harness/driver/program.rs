//! Starts the processes of one build, and sees them end.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::build::Build;
use super::failure::{Failure, FailureKind, Reached, Stop, TWINS};
use super::process::{Answer, Patience, Process};
use crate::model::{Error, Samples};
use crate::run::protocol::{Measured, Method, Passes, Request};
use crate::stats::random::Random;
use crate::sys::addresses::FixedAddresses;

/// Offsets beyond a page change with every process anyway.
const MAX_PADDING: usize = 4096;

/// A timeout is meant for one benchmark, and a program's own set-up may take longer.
const LEAST_LISTING_TIMEOUT: Duration = Duration::from_secs(30);
/// Once that set-up has been timed, it gets this long, plus so many times as long as it took.
const LEAST_START_UP_TIMEOUT: Duration = Duration::from_secs(10);
const START_UP_FACTOR: u32 = 10;

/// Counts do not depend on what earlier benchmarks left in the heap, as each gets a fresh process.
/// But a program that takes longer than this to start goes through them all in one.
const DEAR_START_UP: Duration = Duration::from_millis(250);

pub(crate) struct Program {
    pub build: Build,
    /// Its benchmarks, in the order that it runs them.
    pub ids: Vec<String>,
    /// What a process spends outside its benchmarks.
    pub start_up: Duration,
    /// Whether one process goes on from benchmark to benchmark.
    pub keeps_processes: bool,
    /// Of processes that crashed as they cleaned up, each with the last benchmark that it ran.
    pub(super) crashes: Vec<(String, Failure)>,
    kept: Option<Kept>,
}

struct Kept {
    process: Process,
    /// The last benchmark that it ran.
    id: String,
    launch: Launch,
}

/// What sets one process of a program apart from the others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Launch {
    pub number: usize,
    pub layout: Option<usize>,
    /// Whether to drop its stderr, since an earlier process has printed the same.
    pub is_muted: bool,
}

impl Program {
    /// A program whose benchmarks are known.
    pub fn known(build: Build, ids: Vec<String>, start_up: Duration) -> Self {
        Self {
            build,
            ids,
            start_up,
            keeps_processes: true,
            crashes: Vec::new(),
            kept: None,
        }
    }

    /// Has a process go through its suite without running anything.
    pub fn open(build: Build, timeout: Option<Duration>) -> Result<Self, Error> {
        let limit = timeout.map(|timeout| timeout.max(LEAST_LISTING_TIMEOUT));
        let began = Instant::now();
        let mut process = Process::start(build.command_to_list()?, false)?;
        process.hang_up();
        let answer = process.answer(Patience {
            program: limit,
            benchmark: limit,
        });
        let ids = process.ids.take();
        let status = process.close(limit)?;
        let problem = match (ids, answer, status) {
            (Some(ids), ..) => return Ok(Self::known(build, ids, began.elapsed())),
            (_, Err(Stop::Error(error)), _) => return Err(error),
            (.., Some(status)) if status.success() => "it does not answer; its main must be \
                time_bench::main, built with the same release of time_bench as this program"
                .to_owned(),
            (.., Some(status)) => format!("cannot list its benchmarks ({status})"),
            (.., None) => "it hangs, or waits for something that this process holds".to_owned(),
        };
        Err(Error::usage(problem).at(build.executable.display()))
    }

    /// For a process whose benchmark may take `timeout`.
    pub(super) fn patience(&self, timeout: Option<Duration>) -> Patience {
        let usual = LEAST_START_UP_TIMEOUT + START_UP_FACTOR * self.start_up;
        Patience {
            program: timeout.map(|timeout| timeout.max(usual)),
            benchmark: timeout,
        }
    }

    /// A process that has been asked to begin `id`: the one that was kept if it has not passed
    /// that yet, or else a fresh one.
    pub(super) fn begin(
        &mut self,
        id: &str,
        method: Method,
        launch: Launch,
    ) -> Result<Process, Error> {
        let place_of = |id: &str| self.ids.iter().position(|own| own == id);
        let fits = |kept: &mut Kept| kept.launch == launch && place_of(&kept.id) < place_of(id);
        let mut process = match self.kept.take_if(fits) {
            Some(kept) => kept.process,
            None => {
                self.release()?;
                Process::start(self.command(launch)?, true)?
            }
        };
        process.begin(Request {
            id: id.to_owned(),
            method,
            padding: Random::seeded(launch.number as u64).below(MAX_PADDING),
        });
        Ok(process)
    }

    fn command(&self, launch: Launch) -> Result<Command, Error> {
        let mut command = self.build.command(launch.layout)?;
        if launch.is_muted {
            command.stderr(Stdio::null());
        }
        Ok(command)
    }

    /// Takes back a process that has been asked for `id`.
    pub(super) fn hand_back(
        &mut self,
        process: Process,
        id: &str,
        launch: Launch,
    ) -> Result<(), Error> {
        self.release()?;
        let is_kept = self.keeps_processes && process.is_free;
        self.kept = Some(Kept {
            process,
            id: id.to_owned(),
            launch,
        });
        if is_kept { Ok(()) } else { self.release() }
    }

    /// Lets the process that was kept run to its end.
    pub fn release(&mut self) -> Result<(), Error> {
        let Some(Kept { process, id, .. }) = self.kept.take() else {
            return Ok(());
        };
        let (was_well, limit) = (process.is_free, self.patience(Some(Duration::ZERO)).program);
        // An exit code tells nothing, since the program may miss the results that we passed over.
        let crash = (process.close(limit)?).filter(|status| was_well && status.code().is_none());
        if let Some(status) = crash.filter(|_| !crate::sys::signal::interrupted()) {
            let failure = Failure {
                kind: FailureKind::Failed,
                cause: format!("the process crashed after it ({status})"),
                reached: Reached::Sampling,
            };
            self.crashes.push((id, failure));
        }
        Ok(())
    }

    /// Looks into one benchmark.
    pub fn inspect(
        &mut self,
        id: &str,
        passes: Passes,
        layout: Option<usize>,
        timeout: Option<Duration>,
    ) -> Result<Samples, Stop> {
        self.keeps_processes = self.start_up > DEAR_START_UP;
        let _fixed = FixedAddresses::for_children();
        let launch = Launch {
            // No process that has been timed is to go on to this.
            number: usize::MAX,
            layout,
            // What a benchmark prints as it is counted, it has printed as it was timed.
            is_muted: !passes.are_both(),
        };
        Ok(self
            .run(id, &Method::Inspected(passes), launch, timeout)?
            .samples)
    }

    /// Steps through a concurrent benchmark. Each `round` finds its heap and its stack elsewhere.
    pub fn trace(&mut self, id: &str, round: usize, timeout: Duration) -> Result<Samples, Stop> {
        let launch = Launch {
            number: usize::MAX - 1 - round,
            layout: None,
            is_muted: true,
        };
        let measured = self.run(id, &Method::Inspected(Passes::COUNT), launch, Some(timeout))?;
        self.release()?;
        Ok(measured.samples)
    }

    /// Runs a benchmark that takes no turns.
    pub fn run(
        &mut self,
        id: &str,
        method: &Method,
        launch: Launch,
        timeout: Option<Duration>,
    ) -> Result<Measured, Stop> {
        if self.ids.iter().filter(|own| *own == id).count() > 1 {
            return Err(Stop::Failure(Failure {
                kind: FailureKind::Failed,
                cause: TWINS.into(),
                reached: Reached::SetUp,
            }));
        }
        let may_have_passed = self.kept.is_some();
        let mut process = self.begin(id, method.clone(), launch)?;
        let answer = process.answer(self.patience(timeout));
        if !matches!(answer, Err(Stop::Error(_))) {
            self.hand_back(process, id, launch)?;
        }
        match answer {
            Ok(Answer::Done(measured)) => Ok(*measured),
            Ok(_) => Err(Error::usage("a child process asks for turns unbidden").into()),
            // The order may differ between processes, as when the names come from a hash map.
            Err(Stop::Failure(failure))
                if may_have_passed && failure.kind == FailureKind::Missing =>
            {
                self.run(id, method, launch, timeout)
            }
            Err(stop) => Err(stop),
        }
    }
}
