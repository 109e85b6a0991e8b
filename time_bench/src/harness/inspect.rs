//! Counts and profiles benchmarks, each in a fresh process.
//!
//! So stepping can neither disturb a timed sample nor lose one, and a count does not depend on
//! what earlier benchmarks left in the heap.

use std::time::Duration;

use super::build::Build;
use super::program::{Arguments, Launch, NOT_FOUND, Program};
use super::progress::Progress;
use crate::analysis::instructions::{adopt_counts, adopt_pmu_counts, update_costs};
use crate::model::{Contents, Error, ErrorKind, Key, Kind, Report, Row, Warning};
use crate::run::not_counted;
use crate::run::protocol::{Manner, Outcome};
use crate::sys::addresses::FixedAddresses;

/// The child may be waiting for something that this process holds, such as a lock on a file.
const PATIENCE_FOR_A_ROW: Duration = Duration::from_secs(300);

/// A program that spends longer than this outside its benchmarks goes through them in one process.
/// Or it would do the whole suite's set-up again for each.
const DEAR_START_UP: Duration = Duration::from_millis(250);

const CONCURRENT: &str = "only a single thread can be stepped through; use a machine with a PMU";
const TOO_OLD: &str = "the program was built with a time_bench that cannot step; upgrade it";

/// Steps through one benchmark, and then profiles its time for `duration`, unless that is zero.
fn inspect(program: &mut Program, id: &str, duration: Duration) -> Result<Outcome, Error> {
    if !program.has_channel {
        return Ok(Outcome::Failed(TOO_OLD.into()));
    }
    // Stepping is slow, and has a budget of its own.
    program.timeout = (program.timeout).map(|usual| usual.max(4 * PATIENCE_FOR_A_ROW));
    let shares_process = program.start_up > DEAR_START_UP;
    if !shares_process {
        program.release()?;
    }
    let _fixed = FixedAddresses::for_children();
    let launch = Launch {
        // What a benchmark prints as it is counted, it has printed as it was timed.
        is_repeat: duration.is_zero(),
        ..Launch::default()
    };
    let done = program.run(id, Manner::Inspected(duration), launch)?;
    if !shares_process {
        program.release()?;
    }
    Ok(done.outcome)
}

/// The benchmark's rows with their counts, and warnings for those that have none.
pub(super) fn count(program: &mut Program, id: &str) -> Result<Contents, Error> {
    let why = match inspect(program, id, Duration::ZERO)? {
        Outcome::Measured(contents) => return Ok(*contents),
        Outcome::Failed(why) | Outcome::Skipped(why) => why,
        Outcome::NotFound => NOT_FOUND.into(),
    };
    Ok(Contents {
        warnings: vec![not_counted(id, 0, &why)],
        ..Contents::default()
    })
}

/// Gives each row of a finished run its instructions, or else a warning. `program` is this one,
/// with the benchmarks that it has measured.
pub(super) fn add_instructions(report: &mut Report, mut program: Program, quiet: bool) {
    adopt_pmu_counts(&mut report.0.results);
    if let Err(error) = step_through(report, &mut program, quiet)
        && error.kind() != ErrorKind::Interrupted
    {
        report.warn(
            None,
            Kind::NotCounted.name(),
            format!("counting stopped: {error}"),
        );
    }
    warn_of_concurrent_rows(report, CONCURRENT);
    update_costs(report);
}

fn step_through(report: &mut Report, program: &mut Program, quiet: bool) -> Result<(), Error> {
    for id in program.ids.clone() {
        let rows = steppable_rows(report, &id);
        if rows > 0 {
            let _progress = (!quiet).then(|| Progress::show(&format!("counting {id}")));
            program.patience = Some(PATIENCE_FOR_A_ROW.saturating_mul(rows as u32));
            adopt_counts(report, None, &count(program, &id)?);
        }
    }
    program.release()
}

/// At most how many rows of this benchmark lack a count that stepping could give.
fn steppable_rows(report: &Report, id: &str) -> usize {
    let is_its = |row: &&Row| Key::of_row(row).id() == id;
    let mut rows: Vec<_> = report.results().iter().filter(is_its).collect();
    if rows.is_empty() {
        // A sweep's rows have other names than its benchmark.
        rows.extend(report.results());
    }
    rows.retain(|row| row.figures.instructions_per_op.is_none() && row.subject.cpus.is_none());
    rows.len()
}

fn warn_of_concurrent_rows(report: &mut Report, why: &str) {
    let rows = report.results().iter();
    let uncounted =
        rows.filter(|row| row.subject.cpus.is_some() && row.figures.instructions_per_op.is_none());
    let warnings =
        Vec::from_iter(uncounted.map(|row| not_counted(&row.subject.name, row.subject.step, why)));
    report.add_warnings(warnings);
}

/// Profiles each selected benchmark of `build` for `duration`. `None` if none is selected.
pub fn profile(
    build: Build,
    arguments: Arguments,
    duration: Duration,
    quiet: bool,
) -> Result<Option<Report>, Error> {
    let mut program = Program::open(build, arguments, None, None)?;
    if !program.has_channel {
        return Err(Error::usage(format!(
            "{}: its main must be time_bench::main, of a release that can profile",
            program.build.executable.display()
        )));
    }
    let mut report = Report::new();
    for id in program.ids.clone() {
        let _progress = (!quiet).then(|| Progress::show(&format!("profiling {id}")));
        match inspect(&mut program, &id, duration) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                report.add_warnings([Warning::cut_short()]);
                break;
            }
            Err(error) => return Err(error),
            Ok(Outcome::Measured(contents)) => report.append(Report(*contents)),
            Ok(Outcome::Skipped(why)) => report.warn(Some(&id), Kind::Skipped.name(), why),
            Ok(Outcome::Failed(why)) => report.warn(Some(&id), Kind::Failed.name(), why),
            Ok(Outcome::NotFound) => report.warn(Some(&id), Kind::Failed.name(), NOT_FOUND),
        }
    }
    program.release()?;
    warn_of_concurrent_rows(
        &mut report,
        "it is concurrent; use perf with --profile-time",
    );
    Ok((!program.ids.is_empty()).then_some(report))
}
