//! A run that measures: the suite, its further processes, the baseline, and the results.

use std::time::{Duration, Instant};

use super::baseline::Baselines;
use super::build::Build;
use super::keeper::Keeper;
use super::options::Options;
use super::processes::SuiteRun;
use super::program::Program;
use super::rescue::KeptResults;
use super::suite::{Suite, failures, joined};
use super::{inspect, processes, repeats};
use crate::format::Format;
use crate::model::{CpuSet, Error, Kind, Report, Warning};
use crate::sys::affinity::Confinement;
use crate::sys::signal::interrupted;
use crate::sys::stdout::Diversion;
use crate::sys::usage::Usage;

/// What must be found out before the suite runs, since a benchmark may change the folder, the
/// environment or the CPU mask.
#[derive(Debug)]
pub(super) struct Beginning<'a> {
    baselines: Option<Baselines<'a>>,
    keeper: Keeper,
    began: Instant,
    to_count: Option<Build>,
    /// `None` if only fresh processes are to measure.
    own_pass: Option<OwnPass>,
}

#[derive(Debug)]
struct OwnPass {
    this_program: Result<Build, Error>,
    cpus: CpuSet,
    before_main: Duration,
    began: Instant,
    kept: KeptResults,
}

impl<'a> Beginning<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Error> {
        Ok(Self {
            baselines: Baselines::open(options)?,
            keeper: Keeper::new(options.save.as_deref())?,
            began: Instant::now(),
            to_count: (options.instructions.then(Build::of_this_process)).transpose()?,
            own_pass: match options.processes {
                Some(2..) => None,
                // Only a child can be ended in the middle of a benchmark.
                _ if options.timeout.is_some() => None,
                _ => Some(OwnPass::new(options)?),
            },
        })
    }

    pub fn has_own_pass(&self) -> bool {
        self.own_pass.is_some()
    }
}

impl OwnPass {
    fn new(options: &Options) -> Result<Self, Error> {
        let diversion = (options.output != Format::Table).then(Diversion::begin);
        Ok(Self {
            this_program: Build::of_this_process(),
            cpus: CpuSet::allowed()?,
            before_main: Duration::from_nanos(Usage::now(true).process_cpu_ns),
            began: Instant::now(),
            kept: KeptResults::new(options, diversion.transpose()?)?,
        })
    }
}

/// All that follows this process's own pass through the suite.
pub(super) fn finish(
    options: &Options,
    beginning: Beginning,
    suite: Suite,
    nothing_matches: &dyn Fn() -> Result<(), Error>,
) -> Result<(), Error> {
    let Beginning {
        baselines,
        mut keeper,
        began,
        to_count,
        own_pass,
    } = beginning;
    let measured = match own_pass {
        Some(own_pass) => with_repeats(options, own_pass, suite),
        None => processes::run(options, &mut keeper)?,
    };
    if measured.is_none() {
        nothing_matches()?;
    }
    let SuiteRun {
        mut report,
        ids,
        unrepeatable,
        start_up,
    } = measured.unwrap_or_default();
    let baselines = baselines.filter(|_| !interrupted());
    // A gate must not pass because every benchmark was skipped.
    let has_skips =
        options.baseline.is_some() && report.warnings_of(Kind::Skipped).next().is_some();
    let comparable = baselines
        .as_ref()
        .filter(|_| has_skips || !report.results().is_empty());
    let (changes, judged) = comparable.map_or((None, Ok(())), |found| {
        found.compare(began.elapsed(), unrepeatable)
    });
    // A filter meant for another target must not cost this one its last build.
    let is_worth_keeping = comparable.is_some() || options.save_baseline.is_some();
    let kept = baselines
        .filter(|_| is_worth_keeping)
        .map_or(Ok(()), |found| found.keep());
    if let Some(this_program) = to_count.filter(|_| !interrupted()) {
        let program = Program::known(this_program, ids, start_up);
        inspect::add_instructions(&mut report, program, options.quiet);
    }
    if interrupted() {
        report.add_warnings([Warning::cut_short()]);
    }

    // Programs read the saved run, so it holds a comparison only if they named the baseline.
    let (named, unasked) = if options.baseline.is_some() {
        (changes, None)
    } else {
        (None, changes)
    };
    named.into_iter().for_each(|changes| report.append(changes));
    // Neither saving nor printing may keep the other from happening.
    let saved = keeper.finish(&report);
    unasked
        .into_iter()
        .for_each(|changes| report.append(changes));
    saved.and(print(&report, options)).and(kept)?;
    if interrupted() {
        return Err(Error::interrupted());
    }
    failures(report.warnings_of(Kind::Failed).count()).and(judged)
}

/// Unless `--processes 1` was given, runs what was measured here again, briefly, in fresh
/// processes. `None` if no benchmark is selected.
fn with_repeats(options: &Options, own_pass: OwnPass, suite: Suite) -> Option<SuiteRun> {
    let OwnPass {
        this_program,
        cpus,
        before_main,
        began,
        kept,
    } = own_pass;
    drop(kept);
    let Suite {
        originals,
        gaps,
        census,
        ..
    } = suite;
    if census.has_no_match() && gaps.is_empty() {
        return None;
    }

    let in_benchmarks: Duration = originals.iter().map(|original| original.took).sum();
    let start_up = before_main + began.elapsed().saturating_sub(in_benchmarks);
    let ids = Vec::from_iter(originals.iter().map(|original| original.id.clone()));
    let (reports, unrepeatable) = if options.processes.is_some() || interrupted() {
        let reports = originals.into_iter().map(|original| original.report);
        (reports.collect(), Vec::new())
    } else {
        let _as_at_first = Confinement::to(cpus.iter());
        let program = this_program.map(|build| Program::known(build, ids.clone(), start_up));
        repeats::run(program, originals, start_up, options.quiet)
    };
    let mut report = joined(reports, &gaps);
    report.0.shards = options
        .shard
        .map(|shard| shard.of_suite(census.runnable.len()));
    Some(SuiteRun {
        report,
        ids,
        unrepeatable,
        start_up,
    })
}

fn print(report: &Report, options: &Options) -> Result<(), Error> {
    let format = options.output;
    let is_blank = report.results().is_empty() && report.warnings().is_empty();
    match is_blank && format == Format::Table || options.settings.profile_time.is_some() {
        true => Ok(()),
        false => report.print(format),
    }
}
