//! Counts both builds of a benchmark that changed.

use super::Programs;
use super::job::Job;
use crate::analysis::between::{NEW, OLD};
use crate::analysis::instructions::{adopt_counts, adopt_pmu_counts, update_costs};
use crate::harness::inspect::count;
use crate::model::{
    Comparison, Contents, Error, FunctionChange, Key, Kind, Profile, Report, Verdict, Warning,
};

/// Shares out the change from one profile to another among functions, or says why it cannot.
/// That takes symbols, so it is the command's to do.
pub type Attribution = fn([&Profile; 2]) -> Result<Vec<FunctionChange>, String>;

pub(super) fn has_changed(comparison: &Comparison) -> bool {
    matches!(comparison.verdict, Verdict::Slower | Verdict::Faster)
}

/// Adds counts to the rows of `job` in `report`, and functions to those that changed.
pub(super) fn explain(
    report: &mut Report,
    job: &Job,
    programs: &mut Programs,
    attribute: Attribution,
) -> Result<(), Error> {
    let mut sides: [Contents; 2] = Default::default();
    for (counted, program) in sides.iter_mut().zip(programs.iter_mut().flatten()) {
        *counted = count(program, &job.id)?;
        counted.prefix_names(job.prefix.as_deref().unwrap_or_default());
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
