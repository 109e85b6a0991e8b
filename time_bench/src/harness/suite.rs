//! The benchmarks of one binary.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::{Benchmark, NEW, TWINS};
use super::options::Options;
use super::progress::Progress;
use super::results::{self, SharedResults};
use crate::format::{plain, write_stderr, write_stdout};
use crate::model::{Error, ErrorKind, Key, Kind, Report, Samples, Warning};
use crate::run::protocol::{Event, Measured, Method, Outcome};
use crate::run::{Bench, Parent, Parts, Settings, Task, lock};
use crate::schedule::Limits;
use crate::sys::exit::ExitGuard;
use crate::sys::signal::interrupted;
use crate::sys::{calm, code_pages, memory, os, panics};

type Closure<'a> = Box<dyn FnOnce(Bench) -> Result<Report, Error> + 'a>;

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
    pub(super) results: SharedResults,
    /// A panic on another thread, outside every benchmark. Any later one may depend on that thread.
    stray_panic: Option<String>,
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
    /// Selected or not.
    pub all: Vec<String>,
    pub listed: Vec<String>,
    /// Those that are selected and not ignored, in any shard, as filters match them.
    pub runnable: Vec<String>,
    pub passed: usize,
    pub failed: usize,
    pub ignored: usize,
    pub filtered_out: usize,
}

impl<'a> Suite<'a> {
    pub(super) fn new(options: &'a Options, mode: Mode) -> Self {
        Self {
            options,
            mode,
            ids: HashSet::new(),
            group: Bench::new(""),
            parent: None,
            results: SharedResults::default(),
            stray_panic: None,
            keys: HashSet::new(),
            census: Census::default(),
        }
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

    fn add_boxed(&mut self, bench: Bench, closure: Closure) {
        let bench = bench.within(&self.group);
        let Some(parts) = self.select(&bench) else {
            return;
        };
        if self.mode == Mode::Serve {
            return self.serve(bench, parts, closure);
        }
        let (id, name, step) = (bench.id(), bench.name.clone(), bench.step);
        if !self.ids.insert(id.clone()) {
            return self.note_failure(&name, step, TWINS.into());
        }
        let began = Instant::now();
        let quiet = self.mode != Mode::Measure || self.options.quiet;
        let progress = Progress::show(quiet, &format!("[{}] {id}", self.ids.len()));
        let message = format!("error: {id}: it called exit(), which ended the run");
        let guard = ExitGuard::new(plain(&message));
        let task = self.task(&bench, parts, Method::Alone(Limits::default()));
        let outcome = match self.options.timeout {
            Some(timeout) => results::within(timeout, &task.end_program, || {
                self.run(bench, &task, closure)
            }),
            None => self.run(bench, &task, closure),
        };
        drop((guard, progress));
        if task.parts.found_nothing() {
            self.census.listed.pop();
            self.census.filtered_out += 1;
        } else if let Some(outcome) = outcome {
            self.note(&name, step, outcome, began.elapsed());
        }
    }

    /// Counts the benchmark, and gives what is asked of it if it is to run.
    fn select(&mut self, bench: &Bench) -> Option<Parts> {
        let (id, selection) = (bench.id(), &self.options.selection);
        self.census.all.push(plain(&id));
        let Some(parts) = selection.parts_of(bench) else {
            self.census.filtered_out += 1;
            return None;
        };
        if selection.ignores(bench) {
            self.census.listed.push(id.clone());
            self.census.ignored += 1;
            self.announce(&id, "ignored");
            return None;
        }
        self.census.runnable.push(plain(&id));
        if self.mode != Mode::Serve && !self.options.is_in_shard(self.census.runnable.len() - 1) {
            self.census.filtered_out += 1;
            return None;
        }
        // A list runs no closure, so it cannot know of steps and arms.
        if self.mode == Mode::List && parts.is_in_doubt() {
            return None;
        }
        self.census.listed.push(id);
        let has_failed_fast = self.options.fail_fast && self.census.failed > 0;
        (self.mode != Mode::List && !has_failed_fast && !interrupted()).then_some(parts)
    }

    /// It has the parent until the benchmark has run.
    fn task(&mut self, bench: &Bench, parts: Parts, method: Method) -> Arc<Task> {
        let end_program = results::ending(bench, &self.results, self.parent.as_ref());
        Arc::new(Task::new(parts, method, self.parent.take(), end_program))
    }

    /// Runs the benchmark if it is the one that the parent wants next.
    fn serve(&mut self, bench: Bench, parts: Parts, closure: Closure) {
        let Some(parent) = &mut self.parent else {
            return;
        };
        let Some(request) = parent.request_for(&plain(&bench.id())) else {
            return;
        };
        let _padding = std::hint::black_box(Vec::<u8>::with_capacity(request.padding));
        parent.send(&Event::Began);
        if !matches!(request.method, Method::Inspected(_)) {
            code_pages::copy_once();
        }
        if let Method::Alone(limits) = &request.method
            && let Some((width, ns)) = limits.seek
        {
            calm::seek_calm_cpu(width, Duration::from_nanos(ns));
        }
        let task = self.task(&bench, parts, request.method);
        if let (Some(outcome), Some(parent)) = (self.run(bench, &task, closure), &mut self.parent) {
            parent.send(&Event::Done(outcome));
        }
    }

    /// `None` after Ctrl-C.
    fn run(&mut self, mut bench: Bench, task: &Arc<Task>, closure: Closure) -> Option<Outcome> {
        let (id, began) = (bench.id(), Instant::now());
        let faults_before = os::children_faults();
        bench.task = Some(Arc::clone(task));
        bench.overrides = match self.mode {
            Mode::Test => Settings {
                loops: Some(1),
                samples: Some(1),
                warm_up: Some(0),
                first_round_apart: Some(false),
                latency: Some(false),
                cold: Some(false),
                ..Settings::default()
            },
            _ => self.options.settings.clone(),
        };
        self.stray_panic = self.stray_panic.take().or_else(panics::take);
        let returned = match &self.stray_panic {
            Some(panic) => Err(Error::failed(panic)),
            None => catch_unwind(AssertUnwindSafe(|| closure(bench)))
                .unwrap_or_else(|payload| Err(Error::panicked(&*payload))),
        };
        let (took, runs);
        ((self.parent, runs), took) = (task.finish(), began.elapsed());
        let samples = match (returned, panics::take()) {
            // A closure that nobody asked for may well object to its empty report.
            _ if task.parts.found_nothing() => Ok(Report::new().into()),
            (Ok(_), Some(panic)) => Err(Error::failed(panic)),
            (returned, _) => returned.and_then(|report| self.claim_keys(report)),
        };
        let error = match samples {
            Ok(samples) => {
                return Some(Outcome::Measured(Box::new(Measured {
                    samples,
                    runs,
                    took,
                    peak_bytes: memory::peak_bytes(),
                    starts_programs: os::children_faults() != faults_before || os::has_children(),
                })));
            }
            Err(error) => error,
        };
        let message = error.to_string();
        let cause = message.strip_prefix(&format!("{id}: ")).unwrap_or(&message);
        match error.kind() {
            ErrorKind::Interrupted => None,
            ErrorKind::Skipped => Some(Outcome::Skipped(cause.into())),
            _ => Some(Outcome::Failed(cause.into())),
        }
    }

    fn claim_keys(&mut self, report: Report) -> Result<Samples, Error> {
        for row in report.results() {
            let key = Key::of_row(row);
            if !self
                .keys
                .insert(format!("{:?}", (key, row.cpus(), row.side())))
            {
                return Err(Error::failed(format!(
                    "two results are called {}; give each its own name or step",
                    key.label()
                )));
            }
        }
        Ok(report.into())
    }

    pub(super) fn note_failure(&mut self, name: &str, step: u64, cause: String) {
        self.note(name, step, Outcome::Failed(cause), Duration::ZERO);
    }

    fn note(&mut self, name: &str, step: u64, outcome: Outcome, spent: Duration) {
        let id = crate::model::id(name, step);
        let mut benchmark = Benchmark::new(&plain(&id), 0, [false, true]);
        (benchmark.name, benchmark.step, benchmark.spent) = (name.to_owned(), step, spent);
        let own = &mut benchmark.sides[NEW];
        match outcome {
            Outcome::Measured(measured) => {
                self.census.passed += 1;
                self.announce(&id, "ok");
                let quiet = self.mode != Mode::Measure || self.options.quiet;
                Progress::first_figures(quiet, &measured.samples);
                own.first = Some(*measured);
            }
            Outcome::Skipped(cause) => {
                self.census.ignored += 1;
                self.announce(&id, &format!("ignored, {cause}"));
                own.notes
                    .push(Warning::about(name, step, Kind::Skipped, cause));
            }
            Outcome::Failed(cause) => {
                self.census.failed += 1;
                self.announce(&id, "FAILED");
                write_stderr(format_args!("error: {id}: {cause}"));
                own.notes
                    .push(Warning::about(name, step, Kind::Failed, cause));
            }
        }
        benchmark.is_closed = own.first.is_none();
        if let Some(results) = &mut *lock(&self.results) {
            results.add(benchmark);
        }
    }

    /// Prints libtest's line for one test.
    fn announce(&self, id: &str, outcome: &str) {
        if self.mode == Mode::Test && !self.options.quiet {
            // If stdout is broken, printing the summary reports it.
            let _ = write_stdout(&(plain(&format!("test {id} ... {outcome}")) + "\n"));
        }
    }
}

pub(super) fn failures(count: usize) -> Result<(), Error> {
    match count {
        0 => Ok(()),
        1 => Err(Error::failed("1 benchmark failed")),
        _ => Err(Error::failed(format!("{count} benchmarks failed"))),
    }
}
