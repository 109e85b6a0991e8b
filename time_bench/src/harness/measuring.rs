//! A run that measures: the suite, its further processes, the baseline, and the results.

use std::time::Duration;

use super::baseline::Baselines;
use super::driver::{Benchmark, Build, Driver, NEW, Plan, Program};
use super::inspect;
use super::keeper::Keeper;
use super::options::Options;
use super::plans::Repeats;
use super::results::Results;
use super::suite::{Census, failures};
use crate::format::{Format, write_stderr};
use crate::model::{Error, ErrorKind, Kind, Report, Warning};
use crate::sys::signal::interrupted;
use crate::sys::start::Start;

/// Whether this process goes through the suite itself. Only a child can be ended in the middle of a
/// benchmark, and `--processes` asks for ones that are all alike.
pub(super) fn has_own_pass(options: &Options) -> bool {
    options.timeout.is_none() && options.processes.is_none_or(|count| count == 1)
}

/// All that follows this process's own pass through the suite, if it had one.
pub(super) fn finish(
    options: &Options,
    baselines: Option<Baselines>,
    results: Results,
    census: &Census,
) -> Result<(), Error> {
    let in_benchmarks = results.benchmarks.iter().map(|one| one.spent).sum();
    let start_up = (Start::of_this_process().began.elapsed()).saturating_sub(in_benchmarks);
    let Results {
        benchmarks,
        mut keeper,
        diversion,
        deliver,
        ..
    } = results;
    drop(diversion);
    let (mut driver, in_suite) = match has_own_pass(options) {
        true => (
            after_own_pass(options, benchmarks, start_up),
            census.runnable.len(),
        ),
        false => without_own_pass(options)?,
    };
    (driver.timeout, driver.fail_fast, driver.quiet) =
        (options.timeout, options.fail_fast, options.quiet);
    let mut report = measure(options, &mut driver, in_suite, &mut keeper)?;
    // A filter may also name a step that its benchmark lacks.
    let is_blank = report.results().is_empty() && report.warnings().is_empty();
    if is_blank && census.listed.is_empty() && (options.shard.is_none() || in_suite == 0) {
        nothing_matches(options)?;
    }

    let (changes, judged) = match &baselines {
        Some(baselines) if !interrupted() => baselines.compare(&report, &driver.benchmarks),
        _ => (None, Ok(())),
    };
    // Or a second try of a gate that failed would pass.
    let may_keep = judged.is_ok() && !interrupted();
    let kept = match baselines.filter(|_| may_keep) {
        Some(baselines) => baselines.keep(&driver.benchmarks, &census.all),
        None => Ok(()),
    };
    if options.instructions && !interrupted() {
        inspect::add_instructions(&mut report, &mut driver);
    }
    if interrupted() {
        report.add_warnings([Warning::cut_short()]);
    }

    // Programs read the saved run, so it holds a comparison only if they named the baseline.
    let (named, unasked) = match options.baseline {
        Some(_) => (changes, None),
        None => (None, changes),
    };
    named.into_iter().for_each(|changes| report.append(changes));
    // Neither saving nor printing may keep the other from happening.
    let saved = keeper.finish(&report);
    unasked
        .into_iter()
        .for_each(|changes| report.append(changes));
    let printed = match is_to_print(&report, options) {
        true => deliver(&report, options.output, may_keep && kept.is_ok()),
        false => Ok(()),
    };
    saved.and(printed).and(kept)?;
    if interrupted() {
        return Err(Error::interrupted());
    }
    failures(report.warnings_of(Kind::Failed).count()).and(judged)
}

fn this_program(options: &Options) -> Result<Build, Error> {
    // The stock benchmarks read no input.
    if Start::of_this_process().may_lack_input && !options.is_command {
        return Err(Error::usage(
            "its input is a pipe, which is kept for other processes only under --bench",
        ));
    }
    Build::of_this_process()
}

fn after_own_pass(options: &Options, mut benchmarks: Vec<Benchmark>, start_up: Duration) -> Driver {
    let measured = benchmarks.iter().filter(|one| !one.is_closed);
    let ids = measured.map(|one| one.id.clone()).collect();
    let program = this_program(options).map(|build| Program::known(build, ids, start_up));
    if let (Err(error), None) = (&program, options.processes) {
        for benchmark in &mut benchmarks {
            benchmark.keep_to_one_process(&error.to_string());
        }
    }
    Driver {
        programs: vec![[None, program.ok()]],
        benchmarks,
        ..Driver::default()
    }
}

/// Also returns how many benchmarks all shards have.
fn without_own_pass(options: &Options) -> Result<(Driver, usize), Error> {
    let program = Program::open(this_program(options)?, options.timeout)?;
    let (mut driver, in_suite) = (Driver::default(), program.ids.len());
    for (place, id) in program.ids.iter().enumerate() {
        if options.is_in_shard(place) {
            driver.benchmarks.push(Benchmark::new(id, 0, [false, true]));
        }
    }
    driver.programs.push([None, Some(program)]);
    Ok((driver, in_suite))
}

fn measure(
    options: &Options,
    driver: &mut Driver,
    in_suite: usize,
    keeper: &mut Keeper,
) -> Result<Report, Error> {
    let shards = options.shard.map(|shard| shard.of_suite(in_suite));
    let mut plan = Repeats::new(options.processes, options.timeout, shards);
    let told = Vec::from_iter(
        driver
            .benchmarks
            .iter()
            .map(|one| one.sides[NEW].notes.len()),
    );
    let ended = (!interrupted()).then(|| driver.run(&mut plan, keeper));
    if let Some(Err(error)) = ended
        && error.kind() != ErrorKind::Interrupted
    {
        if !has_own_pass(options) {
            return Err(error);
        }
        for benchmark in &mut driver.benchmarks {
            if benchmark.sides[NEW].further.is_empty() {
                benchmark.keep_to_one_process(&error.to_string());
            }
        }
    }
    for (benchmark, told) in driver.benchmarks.iter().zip(told) {
        let notes = benchmark.sides[NEW].notes[told..].iter();
        for failure in notes.filter(|note| note.kind == Kind::Failed) {
            write_stderr(format_args!("error: {}: {}", benchmark.id, failure.message));
        }
    }
    Ok(plan.report(&driver.benchmarks))
}

/// Cargo hands a filter to every target, so there it is no error that one has no match.
fn nothing_matches(options: &Options) -> Result<(), Error> {
    let message = options.selection.no_match();
    if options.is_command {
        return Err(Error::usage(
            message + "; `time_bench list` shows the names",
        ));
    }
    write_stderr(message);
    Ok(())
}

fn is_to_print(report: &Report, options: &Options) -> bool {
    let is_blank = report.results().is_empty() && report.warnings().is_empty();
    !(is_blank && options.output == Format::Table) && options.settings.profile_time.is_none()
}
