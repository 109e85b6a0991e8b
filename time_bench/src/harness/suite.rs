//! The benchmarks of one binary.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::keeper::Keeper;
use super::options::Options;
use super::program::TWINS;
use super::progress::Progress;
use super::repeats::Original;
use super::rescue;
use crate::format::{first_figures, plain, write_stderr, write_stdout};
use crate::model::{Error, ErrorKind, Key, Kind, Report, Warning};
use crate::run::protocol::Outcome;
use crate::run::{Bench, Parent, Settings, scheduled_time};
use crate::sys::exit::ExitGuard;
use crate::sys::signal::interrupted;

type Benchmark<'a> = Box<dyn FnOnce(Bench) -> Result<Report, Error> + 'a>;

/// The benchmarks of a binary; see [`main`](crate::main).
///
/// A benchmark runs as it is added, if the command line selects it. So its closure may borrow
/// whatever is at hand, and should hold all of its set-up, which is then skipped with it.
#[derive(Debug)]
pub struct Suite<'a> {
    options: &'a Options,
    pub(super) mode: Mode,
    ids: HashSet<String>,
    /// The name and the settings of the groups that are open.
    group: Bench,
    /// The process that this one measures for, if any.
    pub(super) parent: Option<Parent>,
    pub(super) keeper: Keeper,
    /// What was measured, and the warnings about what was not.
    pub(super) originals: Vec<Original>,
    pub(super) gaps: Vec<Warning>,
    /// The rows so far, as two with one key would be taken for repeats of each other.
    keys: HashSet<String>,
    pub(super) census: Census,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    List,
    Test,
    Measure,
    /// Measuring what a parent process asks for.
    Serve,
}

#[derive(Debug, Default)]
pub(super) struct Census {
    pub listed: Vec<String>,
    /// Those that are selected and not ignored, in any shard, as filters match them.
    pub runnable: Vec<String>,
    pub passed: usize,
    pub failed: usize,
    pub ignored: usize,
    pub filtered_out: usize,
    /// Of the runnable, those that turned out not to have the step or arm that a filter names.
    pub without_the_part: usize,
}

impl Census {
    pub fn has_no_match(&self) -> bool {
        self.listed.is_empty() && self.runnable.len() == self.without_the_part
    }
}

impl<'a> Suite<'a> {
    pub(super) fn new(options: &'a Options, mode: Mode) -> Result<Self, Error> {
        let save = options.save.as_deref().filter(|_| mode == Mode::Measure);
        Ok(Self {
            options,
            mode,
            ids: HashSet::new(),
            group: Bench::new(""),
            parent: None,
            keeper: Keeper::new(save)?,
            originals: Vec::new(),
            gaps: Vec::new(),
            keys: HashSet::new(),
            census: Census::default(),
        })
    }

    /// Adds a benchmark that times a closure, as [`Recorder::iter`](crate::Recorder::iter) does.
    pub fn bench<R>(&mut self, name: impl Into<String>, mut operation: impl FnMut() -> R) {
        self.add(Bench::new(name), |bench| {
            bench.run(|rec| rec.iter(&mut operation))
        });
    }

    /// Adds a benchmark. `run` gets `bench` back with the command line's settings, and calls one
    /// of its runners.
    ///
    /// Filters match `name`, or `name/step` if there is a step; no two benchmarks may share that.
    /// An error or a panic fails this benchmark alone, and [`Error::skipped`] skips it.
    ///
    /// A filter may go on to name a step or an arm, as in `zero/64` or `find linear`. The runners
    /// then leave out the others, and return an empty report if that leaves nothing.
    pub fn add(&mut self, bench: Bench, run: impl FnOnce(Bench) -> Result<Report, Error>) {
        self.add_boxed(bench, Box::new(run));
    }

    /// Has the benchmarks that `define` adds begin with `group`'s name, and take from it each
    /// setting that they lack. Groups nest. With an empty name a group only gives defaults, such
    /// as those of a whole suite.
    ///
    /// ```no_run
    /// use std::hint::black_box;
    /// use std::time::Duration;
    /// use time_bench::Bench;
    ///
    /// time_bench::main(|suite| {
    ///     let parse = Bench::new("parse").bytes(4).time(Duration::from_millis(200));
    ///     suite.group(parse, |suite| {
    ///         suite.bench("u32", || black_box("1234").parse::<u32>()); // parse/u32
    ///         suite.bench("f64", || black_box("12.4").parse::<f64>()); // parse/f64
    ///     });
    /// });
    /// ```
    pub fn group(&mut self, group: Bench, define: impl FnOnce(&mut Self)) {
        let inner = group.within(&self.group);
        let outer = std::mem::replace(&mut self.group, inner);
        define(self);
        self.group = outer;
    }

    fn add_boxed(&mut self, bench: Bench, benchmark: Benchmark) {
        let mut bench = bench.within(&self.group);
        let (id, selection) = (bench.id(), &self.options.selection);
        let Some(parts) = selection.parts_of(&bench).map(Arc::new) else {
            self.census.filtered_out += 1;
            return;
        };
        bench.parts = Some(parts.clone());
        if selection.ignores(&bench) {
            self.census.listed.push(id.clone());
            self.census.ignored += 1;
            return self.announce(&id, "ignored");
        }
        self.census.runnable.push(plain(&id));
        if self.mode != Mode::Serve && !self.options.is_in_shard(self.census.runnable.len() - 1) {
            self.census.filtered_out += 1;
            return;
        }
        // A list runs no closure, so it cannot know of steps and arms.
        if self.mode == Mode::List && parts.is_in_doubt() {
            return;
        }
        self.census.listed.push(id.clone());
        let has_failed_fast = self.options.fail_fast && self.census.failed > 0;
        if self.mode == Mode::List || has_failed_fast || interrupted() {
            return;
        }
        if self.mode == Mode::Serve {
            return self.serve(&bench, benchmark);
        }
        let (began, scheduled) = (Instant::now(), scheduled_time());
        let outcome = match self.ids.insert(id.clone()) {
            true => {
                let _guard = ExitGuard::new(plain(&format!(
                    "error: {id}: it called exit(), which ended the run"
                )));
                rescue::note_running(&bench);
                match self.options.timeout.filter(|_| self.mode == Mode::Test) {
                    Some(timeout) => rescue::within(timeout, || self.run(&bench, benchmark)),
                    None => self.run(&bench, benchmark),
                }
            }
            false => Some(Outcome::Failed(TWINS.into())),
        };
        if parts.found_nothing() {
            self.census.listed.pop();
            self.census.filtered_out += 1;
            self.census.without_the_part += 1;
        } else if let Some(outcome) = outcome {
            let took = began.elapsed();
            self.note(
                &bench,
                outcome,
                took,
                took.saturating_sub(scheduled_time() - scheduled),
            );
        }
    }

    fn serve(&mut self, bench: &Bench, benchmark: Benchmark) {
        let Some(mut parent) = self.parent.take() else {
            return;
        };
        self.parent = match parent.wants(&plain(&bench.id())) {
            true => parent.serve(|| self.run(bench, benchmark)),
            false => Some(parent),
        };
    }

    /// `None` after Ctrl-C.
    fn run(&mut self, bench: &Bench, benchmark: Benchmark) -> Option<Outcome> {
        let (id, mut bench) = (bench.id(), bench.clone());
        let shows_progress = self.mode == Mode::Measure && !self.options.quiet;
        let _progress =
            shows_progress.then(|| Progress::show(&format!("[{}] {id}", self.ids.len())));
        bench.overrides = match self.mode {
            Mode::Test => Settings {
                loops: Some(1),
                samples: Some(1),
                warm_up: Some(0),
                first_round_apart: Some(false),
                latency: Some(false),
                ..Settings::default()
            },
            _ => self.options.settings.clone(),
        };
        let parts = bench.parts.clone();
        let error = match catch_unwind(AssertUnwindSafe(|| benchmark(bench))) {
            // A closure that nobody asked for may well object to its empty report.
            _ if parts.is_some_and(|parts| parts.found_nothing()) => {
                return Some(self.claim_keys(Report::new()));
            }
            Ok(Ok(report)) => return Some(self.claim_keys(report)),
            Ok(Err(error)) => error,
            Err(payload) => Error::panicked(&*payload),
        };
        let message = error.to_string();
        let cause = message
            .strip_prefix(&format!("{id}: "))
            .unwrap_or(&message)
            .to_owned();
        match error.kind() {
            ErrorKind::Interrupted => None,
            ErrorKind::Skipped => Some(Outcome::Skipped(cause)),
            _ => Some(Outcome::Failed(cause)),
        }
    }

    fn claim_keys(&mut self, report: Report) -> Outcome {
        for row in report.results() {
            let key = Key::of_row(row);
            if !self
                .keys
                .insert(format!("{:?}", (key, row.cpus(), row.side())))
            {
                return Outcome::Failed(format!(
                    "two results are called {}; give each its own name or step",
                    key.label()
                ));
            }
        }
        Outcome::Measured(Box::new(report.0))
    }

    fn note(&mut self, bench: &Bench, outcome: Outcome, took: Duration, set_up: Duration) {
        let id = bench.id();
        match outcome {
            Outcome::Measured(contents) => {
                self.census.passed += 1;
                self.announce(&id, "ok");
                let report = Report(*contents);
                if self.mode == Mode::Measure && !self.options.quiet {
                    Progress::keep(&first_figures(&report));
                }
                rescue::note_finished(&report);
                self.originals.push(Original {
                    id: plain(&id),
                    report,
                    set_up,
                    took,
                });
                let reports = self
                    .originals
                    .iter()
                    .map(|original| original.report.clone());
                self.keeper.checkpoint(|| joined(reports, &self.gaps));
            }
            Outcome::Skipped(cause) => {
                self.census.ignored += 1;
                self.announce(&id, &format!("ignored, {cause}"));
                let kind = Kind::Skipped;
                self.note_gap(Warning::about(&bench.name, bench.step, kind, cause));
            }
            Outcome::Failed(cause) => self.note_failure(&bench.name, bench.step, cause),
            Outcome::NotFound => {}
        }
    }

    pub(super) fn note_failure(&mut self, name: &str, step: u64, cause: String) {
        let id = crate::model::id(name, step);
        self.census.failed += 1;
        self.announce(&id, "FAILED");
        write_stderr(format_args!("error: {id}: {cause}"));
        self.note_gap(Warning::about(name, step, Kind::Failed, cause));
    }

    fn note_gap(&mut self, gap: Warning) {
        rescue::note_gap(&gap);
        self.gaps.push(gap);
    }

    /// Prints libtest's line for one test.
    fn announce(&self, id: &str, outcome: &str) {
        if self.mode == Mode::Test && !self.options.quiet {
            // If stdout is broken, printing the summary reports it.
            let _ = write_stdout(&(plain(&format!("test {id} ... {outcome}")) + "\n"));
        }
    }
}

/// The benchmarks' reports as one.
pub(super) fn joined(reports: impl IntoIterator<Item = Report>, gaps: &[Warning]) -> Report {
    let mut all = Report::new();
    reports.into_iter().for_each(|report| all.append(report));
    all.add_warnings(gaps.iter().cloned());
    all
}

pub(super) fn failures(count: usize) -> Result<(), Error> {
    match count {
        0 => Ok(()),
        1 => Err(Error::failed("1 benchmark failed")),
        _ => Err(Error::failed(format!("{count} benchmarks failed"))),
    }
}
