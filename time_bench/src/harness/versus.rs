//! Two builds against each other: which benchmarks there are, and what becomes of the result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::driver::{Arguments, Benchmark, Build, Driver, Program, Programs, Side};
use super::explain::{Attribution, explain, has_changed};
use super::files::{digest, has_moved_code};
use super::keeper::Keeper;
use super::plans::{Effort, Pairs, Scope, compared};
use super::progress::Progress;
use crate::analysis::between::joined;
use crate::analysis::gate::check_measured;
use crate::format::Format;
use crate::model::{Error, ErrorKind, Kind, Report, Shard, Warning};
use crate::sys::signal::{catch_interrupts, interrupted};

/// A program that takes longer than this to start runs many benchmarks in each process.
const DEAR_START_UP: Duration = Duration::from_millis(20);
/// Unless `--timeout` is given, a process gets this long while nothing is known of it.
const FIRST_TIMEOUT: Duration = Duration::from_secs(600);

/// The two builds of one bench target. A side that lacks the target is `None`.
#[derive(Debug, Default)]
pub struct Target {
    /// Tells its benchmarks from those of other targets that have the same names.
    pub name: String,
    /// The old build and the new one.
    pub builds: [Option<Build>; 2],
    /// The benchmarks to compare, if not all that are selected.
    pub only: Option<Vec<String>>,
}

impl Target {
    /// The same, to be started with `arguments`.
    pub fn with(mut self, arguments: &Arguments) -> Self {
        self.builds = self.builds.map(|build| Some(build?.with(arguments)));
        self
    }
}

impl Build {
    /// Has the program list those that its arguments select.
    pub fn benchmarks(self, timeout: Option<Duration>) -> Result<Vec<String>, Error> {
        Ok(Program::open(self, timeout.or(Some(FIRST_TIMEOUT)))?.ids)
    }
}

/// One report of those of several benchmarks, each with what goes before its names.
pub fn join_compared(preface: Report, parts: Vec<(String, Report)>) -> Report {
    let mut all = vec![preface];
    for (prefix, mut part) in parts {
        part.0.prefix_names(&prefix);
        all.push(part);
    }
    joined(all)
}

/// What became of one benchmark.
#[derive(Debug)]
pub struct Compared {
    /// As the program lists it.
    pub id: String,
    /// Why the old and the new build could not run it, if they failed or skipped it.
    pub failures: [Option<String>; 2],
    /// Of this benchmark alone.
    pub report: Report,
}

/// How to compare builds, and what to do with the result.
#[derive(Debug, Default)]
pub struct Versus {
    /// How much measuring it gets, and the gate.
    pub effort: Effort,
    /// The time that a benchmark gets in one process, if not one that follows from the old build's.
    pub timeout: Option<Duration>,
    /// The part of the suite to compare.
    pub shard: Option<Shard>,
    /// Where to save the comparison, also while it goes on.
    pub save: Option<PathBuf>,
    /// Whether to show no progress.
    pub quiet: bool,
    /// Facts and warnings for the report.
    pub preface: Report,
    /// Given, it has the benchmarks that changed explained.
    pub attribution: Option<Attribution>,
}

impl Versus {
    /// Compares, prints, saves and applies the gate.
    pub fn run(&self, targets: Vec<Target>, format: Format) -> Result<(), Error> {
        let mut keeper = Keeper::new(self.save.as_deref())?;
        let mut report = self.measure(targets, &mut keeper)?;
        let judged = self.effort.gate.apply(&mut report);
        // Neither may keep the other from happening.
        let saved = keeper.finish(&report);
        let print = self.attribution.map_or(Report::print as _, |one| one.print);
        saved.and(print(&report, format))?;
        if interrupted() {
            return Err(Error::interrupted());
        }
        judged?;
        if report.warnings_of(Kind::Failed).next().is_some() {
            return Err(Error::failed("a benchmark of the new build failed"));
        }
        check_measured(&report)
    }

    pub(super) fn measure(
        &self,
        targets: Vec<Target>,
        keeper: &mut Keeper,
    ) -> Result<Report, Error> {
        let mut preface = self.preface.clone();
        preface.add_warnings(targets.iter().filter_map(same_build));
        let mut driver = self.open(targets)?;
        if let Some(shard) = self.shard {
            shard.keep_own(&mut driver.benchmarks, &mut preface);
        }
        let mut parts = Vec::new();
        let mut take = |benchmark: &Benchmark, own| parts.push((benchmark.prefix.clone(), own));
        let measured = self.compare(&mut driver, preface.clone(), keeper, &mut take);
        let mut report = join_compared(preface, parts);
        match measured {
            Err(error) if report.results().is_empty() => return Err(error),
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                report.add_warnings([Warning::cut_short()])
            }
            Err(error) => {
                report.add_warnings([Warning::general(Kind::NotMeasured, error.to_string())])
            }
            Ok(()) => {}
        }
        Ok(report)
    }

    /// Compares the benchmarks of one target, and keeps their reports apart.
    pub fn measure_each(&self, target: Target) -> Result<Vec<Compared>, Error> {
        let (mut driver, mut all) = (self.open(vec![target])?, Vec::new());
        let keeper = &mut Keeper::new(None)?;
        self.compare(
            &mut driver,
            Report::new(),
            keeper,
            &mut |benchmark, report| {
                all.push(Compared {
                    id: benchmark.id.clone(),
                    failures: benchmark.sides.each_ref().map(Side::failure),
                    report,
                });
            },
        )?;
        Ok(all)
    }

    /// Hands each benchmark that was tried to `take` with its report, also after an error.
    fn compare(
        &self,
        driver: &mut Driver,
        preface: Report,
        keeper: &mut Keeper,
        take: &mut dyn FnMut(&Benchmark, Report),
    ) -> Result<(), Error> {
        catch_interrupts();
        let mut plan = Pairs::new(self.effort, preface, driver.benchmarks.len());
        let mut measured = driver.run(&mut plan, keeper);
        let rows = plan.rows(&driver.benchmarks);
        for benchmark in driver.benchmarks.iter().filter(|one| one.has_been_tried()) {
            let mut own = compared(benchmark, rows, Scope::Layout);
            if let Some(attribute) = self.attribution.filter(|_| measured.is_ok())
                && own.comparisons().iter().any(has_changed)
            {
                let _progress = Progress::show(self.quiet, &format!("explaining {}", benchmark.id));
                let programs = &mut driver.programs[benchmark.target];
                measured = explain(&mut own, benchmark, programs, attribute);
            }
            take(benchmark, own);
        }
        measured
    }

    fn open(&self, targets: Vec<Target>) -> Result<Driver, Error> {
        let mut driver = Driver {
            timeout: self.timeout,
            first_timeout: Some(FIRST_TIMEOUT),
            quiet: self.quiet,
            ..Driver::default()
        };
        let mut taken = HashSet::new();
        for Target { name, builds, only } in targets {
            let between = identity(&builds);
            let has_moved = match &builds {
                [Some(old), Some(new)] => {
                    old.layouts.is_none() && has_moved_code(&old.executable, &new.executable)
                }
                _ => false,
            };
            let programs = self.open_programs(builds)?;
            let mut seen = HashSet::new();
            // The new build's order, then what only the old one has.
            for id in programs.iter().rev().flatten().flat_map(|one| &one.ids) {
                if !seen.insert(id) || only.as_ref().is_some_and(|only| !only.contains(id)) {
                    continue;
                }
                let lists =
                    |program: &Option<Program>| program.iter().any(|one| one.ids.contains(id));
                let is_listed = programs.each_ref().map(lists);
                let mut benchmark = Benchmark::new(id, driver.programs.len(), is_listed);
                if !taken.insert(id.clone()) {
                    benchmark.prefix = format!("{name}::");
                }
                (benchmark.is_compared, benchmark.between) = (true, between.clone());
                benchmark.has_moved_code = has_moved;
                driver.benchmarks.push(benchmark);
            }
            driver.programs.push(programs);
        }
        let is_in_both = |one: &Benchmark| one.sides.iter().all(|side| side.is_listed);
        match driver.benchmarks.iter().any(is_in_both) {
            true => Ok(driver),
            false => Err(Error::usage(
                "the two builds have no such benchmark in common",
            )),
        }
    }

    fn open_programs(&self, builds: [Option<Build>; 2]) -> Result<Programs, Error> {
        let timeout = self.timeout.or(Some(FIRST_TIMEOUT));
        let mut programs = [None, None];
        for (side, build) in builds.into_iter().enumerate() {
            programs[side] = build
                .map(|build| Program::open(build, timeout))
                .transpose()?;
        }
        // Both or neither, or one side's benchmarks would have a history that the other's lack.
        let keeps = (programs.iter().flatten()).any(|program| program.start_up > DEAR_START_UP);
        for program in programs.iter_mut().flatten() {
            program.keeps_processes = keeps;
        }
        Ok(programs)
    }
}

impl Shard {
    /// Leaves its own of a suite's `benchmarks`, and marks `report` as this shard's.
    pub fn keep_own<T>(self, benchmarks: &mut Vec<T>, report: &mut Report) {
        report.0.shards = Some(self.of_suite(benchmarks.len()));
        let mut places = 0..;
        benchmarks.retain(|_| places.next().is_some_and(|place| self.has(place)));
    }
}

fn identity([old, new]: &[Option<Build>; 2]) -> Option<String> {
    let (old, new) = (
        digest(&old.as_ref()?.executable).ok()?,
        digest(&new.as_ref()?.executable).ok()?,
    );
    Some(format!("builds {old} and {new}"))
}

/// One file under two names is not meant: a program may go by the name that it was called by.
fn same_build(target: &Target) -> Option<Warning> {
    let place = |build: &Option<Build>| {
        let path = &build.as_ref()?.executable;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let message = "both builds are the same file, so no change can show; if two checkouts share a \
        target folder, give each its own";
    let [old, new] = &target.builds;
    (place(old)? == place(new)?).then(|| Warning::general(Kind::SameBuild, message))
}
