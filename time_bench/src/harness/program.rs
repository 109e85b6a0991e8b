//! Runs the benchmarks of one build, in child processes.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::build::Build;
use super::child::{Child, Silence, overran};
use super::server::{Progression, Server};
use crate::model::{Error, ErrorKind, Kind, Report};
use crate::run::protocol::{Done, Event, Manner, Outcome, Request, Trim};
use crate::stats::random::Random;

/// Offsets beyond a page change with every process anyway.
const MAX_PADDING: usize = 4096;

/// A program that starts this quickly may be started again for each benchmark of each repeat.
const CHEAP_START_UP: Duration = Duration::from_millis(50);

/// A timeout is meant for one benchmark, and a suite's own set-up and clean-up may take longer.
const LEAST_SUITE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) const TWINS: &str = "another benchmark has the same name and step";
pub(super) const NOT_FOUND: &str = "it was listed, but the next process had no benchmark of this name; \
    give it a name that is the same in every process";

/// The arguments that every process of a program gets.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// `--bench`, and flags such as `--time=5ms`.
    pub measuring: Vec<String>,
    /// Such as `--exact`, then `--` and the filters.
    pub selecting: Vec<String>,
}

pub(super) struct Program {
    pub build: Build,
    arguments: Arguments,
    /// Its benchmarks, in the order that it runs them.
    pub ids: Vec<String>,
    /// The first release has none, and can only print a report.
    pub has_channel: bool,
    /// How long a process takes with no benchmark to run.
    pub start_up: Duration,
    /// Whether one process goes on from benchmark to benchmark.
    pub keeps_processes: bool,
    /// How long a process may stay silent. It may be waiting for something that its parent holds.
    pub patience: Option<Duration>,
    /// A benchmark that takes longer than this in one process has failed.
    pub timeout: Option<Duration>,
    kept: Option<Kept>,
}

struct Kept {
    server: Server,
    /// The place in `ids` of the last benchmark that it ran.
    place: Option<usize>,
    launch: Launch,
}

/// What sets one process of a program apart from the others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Launch {
    pub number: usize,
    pub layout: Option<usize>,
    /// Whether an earlier process has run the same. Its stderr is then dropped.
    pub is_repeat: bool,
}

impl Launch {
    pub fn request(self, id: &str, manner: Manner) -> Request {
        let padding = Random::seeded(self.number as u64).below(MAX_PADDING);
        Request {
            id: id.to_owned(),
            manner,
            padding,
        }
    }
}

impl Program {
    /// A program of this release, whose benchmarks are known.
    pub fn known(build: Build, ids: Vec<String>, start_up: Duration) -> Self {
        Self {
            build,
            arguments: Arguments::default(),
            ids,
            has_channel: true,
            start_up,
            keeps_processes: true,
            patience: None,
            timeout: None,
            kept: None,
        }
    }

    /// Asks the program for its benchmarks.
    pub fn open(
        build: Build,
        arguments: Arguments,
        patience: Option<Duration>,
        timeout: Option<Duration>,
    ) -> Result<Self, Error> {
        let mut program = Self::known(build, Vec::new(), Duration::ZERO);
        (program.arguments, program.patience, program.timeout) = (arguments, patience, timeout);
        let selecting = program.arguments.selecting.clone();
        (program.ids, program.has_channel, program.start_up) = program.list(&selecting)?;
        Ok(program)
    }

    fn list(&self, selecting: &[String]) -> Result<(Vec<String>, bool, Duration), Error> {
        let mut command = self.command(Launch::default())?;
        command
            .args(["--list", "--format=terse"])
            .args(selecting)
            .stdout(Stdio::piped());
        let mut child = Child::start_with_channel(command, false)?;
        let began = Instant::now();
        let limit = self.patience.or(self.suite_timeout());
        let listed = child.receive(limit);
        let status = match listed {
            Err(Silence::TimedOut) => None,
            _ => child.wait_within(limit)?,
        };
        let status = status.ok_or_else(no_answer)?;
        match listed {
            Err(Silence::Error(error)) => Err(error),
            _ if !status.success() => {
                let path = self.build.executable.display();
                Err(Error::usage(format!(
                    "{path}: cannot list its benchmarks ({status})"
                )))
            }
            Ok(Event::Listed(ids)) => Ok((ids, true, began.elapsed())),
            _ => {
                let printed = String::from_utf8_lossy(&child.printed);
                let ids = printed
                    .lines()
                    .filter_map(|line| line.strip_suffix(": benchmark"));
                Ok((ids.map(str::to_owned).collect(), false, began.elapsed()))
            }
        }
    }

    fn suite_timeout(&self) -> Option<Duration> {
        let least = LEAST_SUITE_TIMEOUT + 10 * self.start_up;
        self.timeout.map(|timeout| timeout.max(least))
    }

    fn command(&self, launch: Launch) -> Result<Command, Error> {
        let mut command = self.build.command(launch.layout)?;
        command.args(&self.arguments.measuring);
        if launch.is_repeat {
            command.stderr(Stdio::null());
        }
        Ok(command)
    }

    /// A process that has not passed `id` yet: the one that was kept, or else a fresh one.
    pub fn server_for(&mut self, id: &str, launch: Launch) -> Result<Server, Error> {
        let place = self.place_of(id);
        let fits = |kept: &mut Kept| kept.place < place && kept.launch == launch;
        if let Some(kept) = self.kept.take_if(fits) {
            return Ok(kept.server);
        }
        self.release()?;
        let mut command = self.command(launch)?;
        command
            .args(&self.arguments.selecting)
            .stdout(Stdio::null());
        Server::start(command, launch.is_repeat)
    }

    /// Takes back a process that has been asked for `id`.
    pub fn hand_back(&mut self, server: Server, id: &str, launch: Launch) -> Result<(), Error> {
        if !(self.keeps_processes && server.is_free()) {
            return server.close(self.suite_timeout());
        }
        self.kept = Some(Kept {
            server,
            place: self.place_of(id),
            launch,
        });
        Ok(())
    }

    /// Ends the process that was kept.
    pub fn release(&mut self) -> Result<(), Error> {
        let limit = self.suite_timeout();
        (self.kept.take()).map_or(Ok(()), |kept| kept.server.close(limit))
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        self.ids.iter().position(|own| own == id)
    }

    /// Runs a benchmark by its own schedule.
    pub fn run(&mut self, id: &str, manner: Manner, launch: Launch) -> Result<Done, Error> {
        if self.ids.iter().filter(|own| *own == id).count() > 1 {
            return Ok(Outcome::Failed(TWINS.into()).into());
        }
        if !self.has_channel {
            return Ok(self.run_without_channel(id, manner, launch)?.into());
        }
        let mut server = self.server_for(id, launch)?;
        let may_start_over =
            server.has_begun && (!launch.is_repeat || self.start_up < CHEAP_START_UP);
        let timeout = (self.timeout).filter(|&own| self.patience.is_none_or(|other| own < other));
        server.patience = timeout.or(self.patience);
        server.set_up_patience = timeout.and(self.suite_timeout());
        let progression = server.begin(launch.request(id, manner))?;
        let has_begun = server.has_begun;
        self.hand_back(server, id, launch)?;
        match progression {
            // The order may differ between processes, as when the names come from a hash map.
            Progression::Done(done)
                if may_start_over && matches!(done.outcome, Outcome::NotFound) =>
            {
                self.run(id, manner, launch)
            }
            Progression::Done(done) => Ok(*done),
            _ => match timeout {
                Some(timeout) => Ok(Outcome::Failed(overran(timeout)).into()),
                None if has_begun && launch.is_repeat => {
                    Ok(Outcome::Failed(no_answer().to_string()).into())
                }
                None => Err(no_answer()),
            },
        }
    }

    fn run_without_channel(
        &self,
        id: &str,
        manner: Manner,
        launch: Launch,
    ) -> Result<Outcome, Error> {
        let mut command = self.command(launch)?;
        if let Manner::Trimmed(Trim {
            time_ns: Some(ns), ..
        }) = manner
        {
            command.arg(format!("--time={ns}ns"));
        }
        command.args(["--quiet", "--output=json", "--exact", "--", id]);
        let limit = (self.timeout).map(|timeout| timeout.saturating_add(2 * self.start_up));
        let report = match Report::from_command_within(&mut command, limit) {
            Ok(report) if !crate::sys::signal::interrupted() => report,
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                return Ok(Outcome::Failed(error.to_string()));
            }
            _ => return Err(Error::interrupted()),
        };
        let reason = |gap| {
            report
                .warnings_of(gap)
                .next()
                .map(|warning| warning.message.clone())
        };
        if let Some(reason) = reason(Kind::Failed) {
            return Ok(Outcome::Failed(reason));
        }
        if let Some(reason) = reason(Kind::Skipped).filter(|_| report.results().is_empty()) {
            return Ok(Outcome::Skipped(reason));
        }
        // The first release lists the benchmarks that it ignores with the others.
        let if_ignored = ["--ignored", "--exact", "--", id].map(String::from);
        if report.results().is_empty() && self.list(&if_ignored)?.0.is_empty() {
            return Ok(Outcome::NotFound);
        }
        Ok(Outcome::Measured(Box::new(report.0)))
    }
}

fn no_answer() -> Error {
    Error::usage("it gives no answer, as when it hangs or waits for a lock that this process holds")
}
