//! The ways of calling loop functions. Runners never print.

pub(crate) mod concurrent;
pub(crate) mod gate;
pub(crate) mod paired;
pub(crate) mod plan;
mod series;
pub(crate) mod single;
mod sweep;

use std::time::Instant;

use crate::analysis::{self, doubts};
use crate::report::Contents;
use crate::{Bench, Machine, Report, Warning};
use series::Measured;

/// The report of one run, with every warning that the benchmark has not allowed.
fn report(bench: &Bench, measured: Vec<Measured>) -> Report {
    let with_conditions = (measured.iter())
        .flat_map(|(rows, conditions)| rows.iter().map(move |row| (row, conditions)));
    let mut warnings = doubts::about_rows(&with_conditions.collect::<Vec<_>>());

    let results: Vec<_> = measured.into_iter().flat_map(|(rows, _)| rows).collect();
    let concurrent = analysis::concurrent::summarise(&results);
    warnings.extend(concurrent.iter().filter_map(doubts::about_overlap));
    let (comparisons, about_arms) = analysis::arms::compare(&results);
    warnings.extend(about_arms);
    if cfg!(debug_assertions) {
        let message = "this is a debug build, so the figures say little; build with --release";
        warnings.push(Warning::general("debug_build", message));
    }
    warnings.retain(|warning| !bench.allowed.contains(&warning.kind));

    let mut report = Report(Contents {
        machine: Machine::current(),
        results,
        concurrent,
        comparisons,
        ..Contents::default()
    });
    report.add_warnings(warnings);
    report
}

fn ns_since(moment: Instant) -> f64 {
    moment.elapsed().as_nanos() as f64
}
