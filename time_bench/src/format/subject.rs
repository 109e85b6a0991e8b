//! What a figure is about, and which of a report's figures are shown.

use std::collections::HashMap;

use crate::{Comparison, ConcurrentRun, CpuSet, Report, RoleSummary, Row};

/// All that tells one result from the others of its report, and stays the same from run to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub step: u64,
    pub arm: Option<&'a str>,
    pub workers: Option<usize>,
    pub pair: Option<&'a CpuSet>,
    /// Only a worker's: a thread that is not pinned runs somewhere else next time.
    pub cpu: Option<usize>,
    pub role: Option<&'a str>,
    pub phase: Option<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn of_row(row: &'a Row) -> Self {
        Self {
            name: row.name(),
            step: row.step(),
            arm: row.arm(),
            workers: row.cpus().map(CpuSet::len),
            pair: row.cpus().filter(|_| row.is_pairwise()),
            cpu: row.cpus().and(row.cpu()),
            role: row.role(),
            phase: row.phase(),
        }
    }

    pub fn of_run(run: &'a ConcurrentRun) -> Self {
        Self {
            name: run.name(),
            step: run.step(),
            workers: Some(run.cpus().len()),
            pair: run.is_pairwise().then(|| run.cpus()),
            ..Self::default()
        }
    }

    pub fn of_role(run: &'a ConcurrentRun, summary: &'a RoleSummary) -> Self {
        Self {
            role: summary.role(),
            phase: summary.phase(),
            ..Self::of_run(run)
        }
    }

    pub fn of_comparison(comparison: &'a Comparison) -> Self {
        Self {
            name: comparison.name(),
            step: comparison.step(),
            arm: comparison.arm(),
            workers: comparison.workers(),
            pair: comparison.pair(),
            cpu: None,
            role: comparison.role(),
            phase: comparison.phase(),
        }
    }

    pub fn id(&self) -> String {
        crate::report::id(self.name, self.step)
    }

    /// The other CPU of its pair.
    pub fn partner(&self) -> Option<usize> {
        self.pair?.iter().find(|&other| Some(other) != self.cpu)
    }

    /// The benchmark, and how many CPUs ran it.
    pub fn heading(&self) -> String {
        match (self.pair, self.workers) {
            (Some(pair), _) => format!("{} CPUs {pair}", self.id()),
            (None, Some(workers)) => format!("{} ×{workers}", self.id()),
            (None, None) => self.id(),
        }
    }

    /// Its place in a table's tree: the heading, then the arm or worker, then the phase.
    pub fn path(&self) -> Vec<String> {
        let worker = match (self.cpu, self.role) {
            (Some(cpu), Some(role)) => Some(format!("cpu {cpu} {role}")),
            (Some(cpu), None) => Some(format!("cpu {cpu}")),
            (None, role) => role.map(str::to_owned),
        };
        let [arm, phase] = [self.arm, self.phase].map(|part| part.map(str::to_owned));
        let parts = [Some(self.heading()), arm, worker, phase];
        parts.into_iter().flatten().collect()
    }
}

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

/// Each run by the name, step and CPUs that its rows have.
pub(super) fn runs_by_place(
    report: &Report,
) -> HashMap<(&str, u64, Option<&CpuSet>), &ConcurrentRun> {
    let placed = own_runs(report).map(|run| ((run.name(), run.step(), Some(run.cpus())), run));
    placed.collect()
}
