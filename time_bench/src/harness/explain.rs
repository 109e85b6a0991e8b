//! Counts both builds of a benchmark that changed.

use super::driver::{Benchmark, Driver, Programs};
use super::inspect::count;
use super::plans::{Scope, compared};
use super::progress::Progress;
use crate::analysis::between::{NEW, OLD};
use crate::analysis::instructions::{adopt_counts, adopt_pmu_counts, update_costs};
use crate::model::{
    Comparison, Contents, Error, FunctionChange, Key, Kind, Profile, Report, Verdict, Warning,
};

/// Shares out the change from one profile to another among functions, or says why it cannot.
/// That takes symbols, so it is the command's to do.
pub type Attribution = fn([&Profile; 2]) -> Result<Vec<FunctionChange>, String>;

fn has_changed(comparison: &Comparison) -> bool {
    matches!(comparison.verdict, Verdict::Slower | Verdict::Faster)
}

/// Explains each benchmark that changed, in a report of `rows` comparisons.
pub(super) fn explain(
    report: &mut Report,
    driver: &mut Driver,
    rows: usize,
    attribute: Attribution,
) -> Result<(), Error> {
    for benchmark in &driver.benchmarks {
        if compared(benchmark, rows, Scope::Stretches)
            .comparisons()
            .iter()
            .any(has_changed)
        {
            let _progress = Progress::show(driver.quiet, &format!("counting {}", benchmark.id));
            explain_one(
                report,
                benchmark,
                &mut driver.programs[benchmark.target],
                attribute,
            )?;
        }
    }
    Ok(())
}

/// Adds counts to the rows of `benchmark` in `report`, and functions to those that changed.
fn explain_one(
    report: &mut Report,
    benchmark: &Benchmark,
    programs: &mut Programs,
    attribute: Attribution,
) -> Result<(), Error> {
    let rows = benchmark
        .firsts()
        .map_or(1, |[_, new]| new.samples.series.len());
    let mut sides: [Contents; 2] = Default::default();
    for (counted, program) in sides.iter_mut().zip(programs.iter_mut().flatten()) {
        *counted = count(program, &benchmark.id, rows)?.0;
        counted.prefix_names(&benchmark.prefix);
        program.release()?;
    }
    adopt_counts(report, Some(OLD), &sides[0]);
    adopt_counts(report, Some(NEW), &sides[1]);
    adopt_pmu_counts(&mut report.0.results);
    update_costs(report);

    let mut warnings = Vec::new();
    for comparison in (report.0.comparisons.iter_mut()).filter(|c| has_changed(c)) {
        let key = Key::of_comparison(comparison);
        let [Some(old), Some(new)] = sides.each_ref().map(|side| stepped_profile(side, key)) else {
            continue;
        };
        match attribute([old, new]) {
            Ok(functions) => comparison.functions = functions,
            Err(why) => warnings.push(Warning::general(Kind::NoSymbols, why)),
        }
    }
    report.add_warnings(warnings);
    Ok(())
}

fn stepped_profile<'a>(counted: &'a Contents, key: Key) -> Option<&'a Profile> {
    let row = counted.results.iter().find(|row| Key::of_row(row) == key)?;
    row.figures
        .instructions_per_op
        .and(row.raw.profile.as_ref())
}
