//! Counts and profiles benchmarks, each in a fresh process.
//!
//! So stepping can neither disturb a timed sample nor lose one, and a count does not depend on
//! what earlier benchmarks left in the heap.

use std::time::Duration;

use super::driver::{Build, Driver, NEW, Program, Stop};
use super::progress::Progress;
use crate::analysis::analyse;
use crate::analysis::instructions::{
    adopt_counts, adopt_pmu_counts, has_uncounted_work, update_costs,
};
use crate::model::{Error, ErrorKind, Key, Kind, Report, Row, Warning};
use crate::run::not_counted;
use crate::run::protocol::Passes;

/// Stepping is slow. But the child may also be waiting for something that this process holds.
pub(super) const TIMEOUT_FOR_A_ROW: Duration = Duration::from_secs(300);

const CONCURRENT: &str = "workers that are stepped wait for each other longer than when timed; use \
    a machine with a PMU";
const HELPED: &str = "other threads did a part of the work, and only one can be counted; measure \
    their work on its own";

/// The benchmark's `rows` with their counts, and warnings for those that have none.
pub(super) fn count(program: &mut Program, id: &str, rows: usize) -> Result<Report, Error> {
    let timeout = TIMEOUT_FOR_A_ROW.saturating_mul(rows as u32);
    let mut report = Report::new();
    match program.inspect(id, Passes::COUNT, None, Some(timeout)) {
        Ok(counted) => report = analyse(vec![counted]),
        Err(Stop::Failure(failure)) => report.add_warnings([not_counted(id, 0, &failure.cause)]),
        Err(Stop::Error(error)) => return Err(error),
    }
    warn_of_rows(&mut report, has_uncounted_work, HELPED);
    Ok(report)
}

/// Gives each row of a finished run its instructions, or else a warning.
pub(super) fn add_instructions(report: &mut Report, driver: &mut Driver) {
    adopt_pmu_counts(&mut report.0.results);
    if let Err(error) = step_through(report, driver)
        && error.kind() != ErrorKind::Interrupted
    {
        let message = format!("counting stopped: {error}");
        report.add_warnings([Warning::general(Kind::NotCounted, message)]);
    }
    warn_of_rows(report, |row| row.cpus().is_some(), CONCURRENT);
    warn_of_rows(report, has_uncounted_work, HELPED);
    update_costs(report);
}

fn step_through(report: &mut Report, driver: &mut Driver) -> Result<(), Error> {
    let program = driver.programs[0][NEW].as_mut();
    let program = program.ok_or_else(|| Error::usage("this program cannot be started again"))?;
    for benchmark in &driver.benchmarks {
        let (id, rows) = (&benchmark.id, steppable_rows(report, &benchmark.id));
        if rows > 0 && benchmark.sides[NEW].first.is_some() {
            let _progress = Progress::show(driver.quiet, &format!("counting {id}"));
            adopt_counts(report, None, &count(program, id, rows)?.0);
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
    rows.retain(|row| !has_uncounted_work(row));
    rows.len()
}

/// Says `why` of each row that `is_meant`, and has no count.
fn warn_of_rows(report: &mut Report, is_meant: fn(&Row) -> bool, why: &str) {
    let rows = report.results().iter();
    let uncounted = rows.filter(|row| is_meant(row) && row.instructions_per_op().is_none());
    let warnings = Vec::from_iter(uncounted.map(|row| not_counted(row.name(), row.step(), why)));
    report.add_warnings(warnings);
}

/// Profiles each selected benchmark of `build` for `duration`. `None` if none is selected.
pub fn profile(build: Build, duration: Duration, quiet: bool) -> Result<Option<Report>, Error> {
    let (mut program, mut report) = (Program::open(build, None)?, Report::new());
    for id in program.ids.clone() {
        let _progress = Progress::show(quiet, &format!("profiling {id}"));
        let passes = Passes {
            counts: true,
            time: duration,
        };
        match program.inspect(&id, passes, None, None) {
            Ok(own) => report.append(analyse(vec![own])),
            Err(Stop::Failure(failure)) => {
                report.add_warnings([Warning::about(&id, 0, failure.gap(), failure.cause)]);
            }
            Err(Stop::Error(error)) if error.kind() == ErrorKind::Interrupted => {
                report.add_warnings([Warning::cut_short()]);
                break;
            }
            Err(Stop::Error(error)) => return Err(error),
        }
    }
    program.release()?;
    warn_of_rows(&mut report, has_uncounted_work, HELPED);
    Ok((!program.ids.is_empty()).then_some(report))
}
