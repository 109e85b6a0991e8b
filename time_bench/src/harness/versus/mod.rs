//! Two builds against each other: which benchmarks there are, and how the time is shared out.

mod explain;
mod job;
mod live_pair;
mod survey;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::build::Build;
use super::keeper::Keeper;
use super::program::{Arguments, Program};
use super::progress::Progress;
use crate::analysis::between::joined;
use crate::analysis::gate::{Gate, check_measured};
use crate::format::Format;
use crate::model::{Error, ErrorKind, Kind, Report, Shard, Shards, Warning};
use crate::sys::signal::{catch_interrupts, interrupted};
pub use explain::Attribution;
use job::Job;

/// Each stage adds this much to the time that rows share if they are open after their first look.
const SPARE_TIME: Duration = Duration::from_millis(150);
/// A program that takes longer than this to start runs many benchmarks in each process.
const DEAR_START_UP: Duration = Duration::from_millis(20);

/// The two builds of one bench target. A side that lacks the target is `None`.
#[derive(Debug)]
pub struct Target {
    /// Tells its benchmarks from those of other targets that have the same names.
    pub name: String,
    /// The old build and the new one.
    pub builds: [Option<Build>; 2],
}

/// How to compare builds, and what to do with the result.
#[derive(Debug, Default)]
pub struct Versus {
    /// What each process is told.
    pub arguments: Arguments,
    /// Exactly this many pairs of processes for each benchmark, whatever they show.
    pub pairs: Option<usize>,
    /// The time for each benchmark, in place of a share of the suite's.
    pub budget: Option<Duration>,
    /// The time for a benchmark that leans towards a change, if not the usual.
    pub suspect_budget: Option<Duration>,
    /// How long a process may stay silent before the comparison is given up.
    pub patience: Option<Duration>,
    /// The time that a benchmark gets in one process, if not one that follows from the old build's.
    pub timeout: Option<Duration>,
    /// The part of the suite to compare.
    pub shard: Option<Shard>,
    /// Benchmarks not to compare, though they are selected.
    pub left_out: Vec<String>,
    /// Whether to keep to one live process at a time.
    pub no_turns: bool,
    /// It also decides when a row has had enough.
    pub gate: Gate,
    /// Where to save the comparison, also while it goes on.
    pub save: Option<PathBuf>,
    /// Whether to show no progress.
    pub quiet: bool,
    /// Facts and warnings for the report.
    pub preface: Option<Report>,
    /// Given, it has the benchmarks that changed counted and explained.
    pub attribution: Option<Attribution>,
}

/// The old program and the new one.
type Programs = [Option<Program>; 2];

impl Versus {
    /// Compares, prints, saves and applies the gate.
    pub fn run(&self, targets: Vec<Target>, format: Format) -> Result<(), Error> {
        let mut keeper = Keeper::new(self.save.as_deref())?;
        let mut report = self.measure(targets, &mut keeper)?;
        let judged = self.gate.apply(&mut report);
        // Neither may keep the other from happening.
        let saved = keeper.finish(&report);
        saved.and(report.print(format))?;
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
        catch_interrupts();
        let mut contest = Contest::open(self, targets)?;
        let measured = contest
            .first_looks(keeper)
            .and_then(|()| contest.further_looks(keeper));
        let released = contest.programs.iter_mut().try_for_each(release);
        let mut report = contest.report();
        let measured = measured.and_then(|()| contest.explain(&mut report));
        match measured.and(released) {
            Err(error) if report.results().is_empty() => return Err(error),
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                report.add_warnings([Warning::cut_short()])
            }
            Err(error) => report.warn(None, Kind::NotMeasured.name(), error.to_string()),
            Ok(()) => {}
        }
        Ok(report)
    }
}

/// A comparison under way.
struct Contest<'a> {
    versus: &'a Versus,
    /// Of each target.
    programs: Vec<Programs>,
    jobs: Vec<Job>,
    warnings: Vec<Warning>,
    shards: Option<Shards>,
}

impl<'a> Contest<'a> {
    fn open(versus: &'a Versus, targets: Vec<Target>) -> Result<Self, Error> {
        let mut contest = Self {
            versus,
            programs: Vec::new(),
            jobs: Vec::new(),
            warnings: Vec::new(),
            shards: None,
        };
        let mut taken = HashSet::new();
        for Target { name, builds } in targets {
            contest.warnings.extend(same_build(&builds));
            let programs = open_programs(builds, versus)?;
            // The new build's order, then what only the old one has.
            let mut seen = HashSet::new();
            let ids = programs
                .iter()
                .rev()
                .flatten()
                .flat_map(|program| &program.ids);
            for id in ids.filter(|id| seen.insert(*id)) {
                let prefix = (!taken.insert(id.clone())).then(|| format!("{name}::"));
                contest.jobs.push(Job::new(
                    id,
                    prefix,
                    contest.programs.len(),
                    &programs,
                    versus.timeout,
                ));
            }
            contest.programs.push(programs);
        }
        if !contest.jobs.iter().any(Job::is_in_both) {
            return Err(Error::usage(
                "the two builds have no such benchmark in common",
            ));
        }
        if let Some(shard) = versus.shard {
            contest.shards = Some(shard.of_suite(contest.jobs.len()));
            let mut places = 0..;
            contest
                .jobs
                .retain(|_| places.next().is_some_and(|place| shard.has(place)));
        }
        contest
            .jobs
            .retain(|job| !versus.left_out.contains(&job.id));
        Ok(contest)
    }

    /// Gives every benchmark enough for a verdict. Those that share processes go side by side.
    fn first_looks(&mut self, keeper: &mut Keeper) -> Result<(), Error> {
        let mut start = 0;
        while let Some(first) = self.jobs.get(start) {
            let target = first.target;
            let shares = self.programs[target]
                .iter()
                .flatten()
                .any(|program| program.keeps_processes);
            let alike = self.jobs[start..]
                .iter()
                .take_while(|job| job.target == target);
            let group = start..start + if shares { alike.count() } else { 1 };
            for side in [0, 1] {
                for index in group.clone() {
                    let _progress = self.progress(index);
                    self.jobs[index].survey(side, &mut self.programs[target])?;
                }
                release(&mut self.programs[target])?;
            }
            for job in &mut self.jobs[group.clone()] {
                job.prepare(self.versus, &self.programs[target]);
            }
            while self.pass(group.clone(), |job| job.wants_first_look(self.versus))? {}
            keeper.checkpoint(|| self.report());
            start = group.end;
        }
        Ok(())
    }

    /// Spends the rest of the time on the rows that are still open.
    fn further_looks(&mut self, keeper: &mut Keeper) -> Result<(), Error> {
        let (versus, rows) = (self.versus, self.rows());
        if versus.pairs.is_some() {
            return Ok(());
        }
        self.look(rows);
        let stages: u32 = self.jobs.iter().map(Job::stages).sum();
        let open_stages: u32 = self.jobs.iter().map(Job::open_stages).sum();
        for job in &mut self.jobs {
            job.allow(SPARE_TIME * stages * job.open_stages() / open_stages.max(1));
        }
        while self.pass(0..self.jobs.len(), |job| job.wants_more(versus, rows))? {
            if self.look(rows) {
                keeper.checkpoint(|| self.report());
            }
        }
        Ok(())
    }

    /// Says whether any job was due for a look.
    fn look(&mut self, rows: usize) -> bool {
        let mut any = false;
        for job in &mut self.jobs {
            any |= job.look_if_due(rows, self.versus.gate.threshold);
        }
        any
    }

    /// One more pair for each of these jobs that wants it. Says whether any did.
    fn pass(
        &mut self,
        jobs: std::ops::Range<usize>,
        wants: impl Fn(&Job) -> bool,
    ) -> Result<bool, Error> {
        let mut any = false;
        for index in jobs {
            if wants(&self.jobs[index]) {
                let (_progress, target) = (self.progress(index), self.jobs[index].target);
                for (other, programs) in self.programs.iter_mut().enumerate() {
                    if other != target {
                        release(programs)?;
                    }
                }
                self.jobs[index].add_pair(&mut self.programs[target])?;
                any = true;
            }
        }
        Ok(any)
    }

    fn progress(&self, index: usize) -> Option<Progress> {
        let job = &self.jobs[index];
        let text = format!(
            "[{}/{}] {}: pair {}",
            index + 1,
            self.jobs.len(),
            job.id,
            job.pairs() + 1
        );
        (!self.versus.quiet).then(|| Progress::show(&text))?
    }

    fn explain(&mut self, report: &mut Report) -> Result<(), Error> {
        let Some(attribution) = self.versus.attribution else {
            return Ok(());
        };
        let rows = self.rows();
        for job in &self.jobs {
            let own = job.report(rows).unwrap_or_default();
            if own.comparisons().iter().any(explain::has_changed) {
                let text = format!("counting {}", job.id);
                let _progress = (!self.versus.quiet).then(|| Progress::show(&text));
                explain::explain(report, job, &mut self.programs[job.target], attribution)?;
            }
        }
        self.programs.iter_mut().try_for_each(release)
    }

    /// The comparisons that share the chance of a false alarm. Other shards have about as many.
    fn rows(&self) -> usize {
        self.jobs.iter().map(Job::rows).sum::<usize>() * self.versus.shard.map_or(1, Shard::count)
    }

    fn report(&self) -> Report {
        let mut preface = self.versus.preface.clone().unwrap_or_default();
        preface.0.shards.clone_from(&self.shards);
        preface.add_warnings(self.warnings.clone());
        let rows = self.rows();
        joined(
            [preface]
                .into_iter()
                .chain(self.jobs.iter().filter_map(|job| job.report(rows))),
        )
    }
}

fn open_programs(builds: [Option<Build>; 2], versus: &Versus) -> Result<Programs, Error> {
    let arguments = &versus.arguments;
    let timeout = versus.timeout.or(Some(job::FIRST_TIMEOUT));
    let mut programs = [None, None];
    for (side, build) in builds.into_iter().enumerate() {
        let Some(build) = build else { continue };
        let program = Program::open(build, arguments.clone(), versus.patience, timeout)?;
        if program.ids.is_empty() && !program.has_channel && arguments.selecting.len() <= 1 {
            let path = program.build.executable.display();
            return Err(Error::usage(format!(
                "{path}: it lists no benchmarks; its main must be time_bench::main"
            )));
        }
        programs[side] = Some(program);
    }
    // Both or neither, or one side's benchmarks would have a history that the other's lack.
    let all = || programs.iter().flatten();
    let keeps = all().all(|program| program.has_channel)
        && all().any(|program| program.start_up > DEAR_START_UP);
    for program in programs.iter_mut().flatten() {
        program.keeps_processes = keeps;
    }
    Ok(programs)
}

fn release(programs: &mut Programs) -> Result<(), Error> {
    programs.iter_mut().flatten().try_for_each(Program::release)
}

/// One file under two names is not meant: a program may go by the name that it was called by.
fn same_build(builds: &[Option<Build>; 2]) -> Option<Warning> {
    let place = |build: &Option<Build>| {
        let path = &build.as_ref()?.executable;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let message = "both builds are the same file, so no change can show; if two checkouts share a \
        target folder, give each its own";
    (place(&builds[0])? == place(&builds[1])?).then(|| Warning::general(Kind::SameBuild, message))
}
