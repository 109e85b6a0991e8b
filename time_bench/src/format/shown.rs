//! Which of a report's figures are shown.

use std::collections::HashMap;

use crate::model::{ConcurrentRun, CpuSet, Key, Report, Row};

/// The rows of a run. A comparison of two runs has none: it shows its comparisons instead.
pub(super) fn own_rows(report: &Report) -> impl Iterator<Item = &Row> {
    report.results().iter().filter(|row| row.side().is_none())
}

/// The rows of a run, or of the new one of two.
pub(super) fn latest_rows(report: &Report) -> impl Iterator<Item = &Row> {
    (report.results().iter()).filter(|row| row.side() != Some("old"))
}

pub(super) fn own_runs(report: &Report) -> impl Iterator<Item = &ConcurrentRun> {
    (report.concurrent().iter()).filter(|run| run.side().is_none())
}

/// What the rows of one run of one arm share, with each other and with its totals.
pub(super) type Place<'a> = (Key<'a>, Option<&'a CpuSet>);

pub(super) fn place(row: &Row) -> Place<'_> {
    let run = Key {
        arm: row.arm(),
        ..Key::of_row(row).run()
    };
    (run, row.cpus())
}

pub(super) fn runs_by_place(report: &Report) -> HashMap<Place<'_>, &ConcurrentRun> {
    let placed = |run| (place_of_run(run), run);
    own_runs(report).map(placed).collect()
}

fn place_of_run(run: &ConcurrentRun) -> Place<'_> {
    (Key::of_run(run), Some(run.cpus()))
}
