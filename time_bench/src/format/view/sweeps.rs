//! Concurrent benchmarks over several steps, a line a step.

use std::collections::HashSet;

use super::section::{Cell, Column, Entry, Section, median};
use super::warnings::Marks;
use crate::analysis::grouped;
use crate::format::number::{count, cycles, share, spread, throughput, time};
use crate::format::shown::own_runs;
use crate::model::{ConcurrentRun, CpuSet, Key, Report};

/// The runs that get one line each. Those with phases or a speed-up have more to show.
pub(super) struct Sweeps<'a>(HashSet<(&'a str, &'a CpuSet)>);

impl<'a> Sweeps<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut sweeps = HashSet::new();
        for runs in grouped(own_runs(report), |&run| (run.name(), run.cpus())) {
            let is_plain = |run: &&ConcurrentRun| {
                !run.is_pairwise()
                    && run.arm().is_none()
                    && run.speedup().is_none()
                    && run.roles().iter().all(|role| role.phase().is_none())
            };
            if runs.len() > 1 && runs.iter().all(is_plain) {
                sweeps.insert((runs[0].name(), runs[0].cpus()));
            }
        }
        Self(sweeps)
    }

    pub fn has(&self, name: &str, cpus: Option<&CpuSet>) -> bool {
        cpus.is_some_and(|cpus| self.0.contains(&(name, cpus)))
    }

    /// A section for each set of roles.
    pub fn sections(&self, report: &Report, marks: &Marks) -> Vec<Section> {
        let runs = own_runs(report).filter(|run| self.has(run.name(), Some(run.cpus())));
        let alike = grouped(runs, |&run| {
            Vec::from_iter(run.roles().iter().map(|role| role.role()))
        });
        alike.iter().map(|runs| section(runs, marks)).collect()
    }
}

fn section(runs: &[&ConcurrentRun], marks: &Marks) -> Section {
    let mut columns = Vec::new();
    for role in runs[0].roles() {
        let heading = role
            .role()
            .map_or("cycles/op".into(), |role| format!("{role} cycles"));
        columns.extend([
            Column::figure(heading),
            Column::figure("time/op"),
            Column::tight("±"),
        ]);
    }
    columns.extend(["ops/s", "throughput", "overlap"].map(Column::figure));
    let entries = runs.iter().map(|run| Entry {
        mark: marks.on(Key::of_run(run)),
        ..Entry::new(Key::of_run(run).path(), cells(run))
    });
    Section::new(
        "Concurrent sweeps: the cost for the average worker of each role, and the throughput of the slowest",
        columns,
        entries,
    )
}

fn cells(run: &ConcurrentRun) -> Vec<Option<Cell>> {
    let mut cells = Vec::new();
    for role in run.roles() {
        cells.push(
            role.cycles_per_op
                .map(|core| Cell::plain(cycles(core.median, role.cycles_source))),
        );
        cells.push(median(role.ns_per_op, time));
        cells.push(role.ns_per_op.map(spread).map(Cell::quiet));
    }
    cells.extend([
        median(run.ops_per_s, count),
        median(run.gb_per_s, throughput),
        median(run.overlap, share),
    ]);
    cells
}
