//! A report as sections of columns and cells. The table, Markdown and HTML all draw this.
//!
//! Text here is as users gave it. Each format escapes it in its own way.

mod allocations;
pub(super) mod changes;
mod costs;
mod extras;
mod finding;
mod instructions;
mod latency;
pub(super) mod matrix;
mod section;
mod summary;
mod sweeps;
pub(super) mod trends;
mod unprepared;
pub(super) mod warnings;

use super::number::{ESTIMATED, plural};
use super::shown::own_rows;
use crate::model::{CyclesSource, Machine, Report};
pub(super) use finding::Finding;
pub(super) use section::{Cell, Column, Line, Section, Tone};
use sweeps::Sweeps;
use warnings::{Group, Marks};

pub(super) struct View {
    /// The machine, the context, and the like: a name and a value each.
    pub facts: Vec<(String, String)>,
    pub sections: Vec<Section>,
    pub footnotes: Vec<String>,
    /// A line's marks count these from 1.
    pub warnings: Vec<Group>,
    pub trends: Vec<Finding>,
    /// What it all comes to.
    pub summary: Vec<Finding>,
}

impl View {
    pub fn of(report: &Report) -> Self {
        let warnings = warnings::group(report.warnings());
        let marks = Marks::of(&warnings, report);
        let sweeps = Sweeps::of(report);
        let mut sections = vec![
            costs::per_operation(report, &marks, &sweeps),
            costs::totals(report, &sweeps),
        ];
        sections.extend(sweeps.sections(report, &marks));
        sections.extend(matrix::all(report).iter().map(|m| m.section(&marks)));
        sections.push(unprepared::costs(report));
        sections.extend(latency::percentiles(report, &marks));
        sections.push(instructions::counts(report));
        sections.extend(extras::events(report));
        sections.extend(extras::metrics(report));
        sections.extend(extras::first_rounds(report));
        sections.push(changes::section(report, &marks));
        sections.push(unprepared::changes(report));
        sections.push(latency::changes(report));
        sections.extend([
            instructions::changes(report),
            instructions::sampled_changes(report),
            allocations::changes(report),
        ]);
        sections.retain(|section| !section.lines.is_empty());
        Self {
            facts: facts(report),
            footnotes: footnotes(report, &sections),
            trends: trends::all(report),
            summary: summary::lines(report, &marks),
            sections,
            warnings,
        }
    }
}

fn facts(report: &Report) -> Vec<(String, String)> {
    let machine = [("machine", describe(report.machine()))];
    let context = report.context().map(|(key, value)| (key, value.to_owned()));
    let lists = [
        ("processes", coverage(report)),
        ("added", report.added().join(", ")),
        ("removed", report.removed().join(", ")),
    ];
    (machine.into_iter().chain(context).chain(lists))
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// How many processes or runs stand behind the rows, and so what their intervals cover.
fn coverage(report: &Report) -> String {
    let counts = || own_rows(report).map(|row| row.raw.processes().count());
    let is_measured = own_rows(report).any(|row| !row.started_ms().is_empty());
    let covered = "so the intervals cover the differences between processes";
    match counts().min().zip(counts().max()) {
        Some((_, 1)) if is_measured => {
            "1, so the intervals leave out the differences between processes".into()
        }
        None | Some((_, ..=1)) => String::new(),
        Some((..=1, most)) => {
            format!("up to {most}; a row with only one has an interval for that process alone")
        }
        Some((least, most)) if least == most => format!("{most}, {covered}"),
        Some((least, most)) => format!("{least} to {most}, {covered}"),
    }
}

/// One line. It is empty for a kernel log, which does not say where it was taken.
fn describe(machine: &Machine) -> String {
    let counter = machine.tick_source().zip(machine.tick_hz());
    let parts = [
        machine.cpu_model().or(machine.arch()).map(str::to_owned),
        machine.cpus().map(|cpus| plural(cpus, "CPU")),
        machine.hypervisor().map(|name| format!("{name} guest")),
        machine.kernel().map(|release| format!("Linux {release}")),
        machine.governor().map(|name| format!("{name} governor")),
        counter.map(|(name, hz)| format!("{name} {:.3} GHz", hz / 1e9)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn footnotes(report: &Report, sections: &[Section]) -> Vec<String> {
    let lines = sections.iter().flat_map(|section| &section.lines);
    let mut cells = lines.flat_map(|line| line.cells.iter().flatten());
    let estimated = cells.any(|cell| cell.text.starts_with(ESTIMATED));
    let counted = |row: &crate::model::Row| row.cycles_source() == Some(CyclesSource::Pmu);
    let user_mode = own_rows(report).any(|row| counted(row) && row.user_mode_only());
    let is_probed = |row: &crate::model::Row| {
        row.records()
            .iter()
            .all(|record| record.core_width().is_some())
    };
    let cannot_tell = own_rows(report)
        .any(|row| row.figures.calm.is_none() && !row.records().is_empty() && is_probed(row));
    let why = (report.machine().pmu_problem()).map_or(String::new(), |why| format!(": {why}"));
    let notes = [
        estimated.then(|| {
            let mark = ESTIMATED;
            format!("{mark} Cycles are estimated from a reference chain, not counted{why}.")
        }),
        cannot_tell.then(|| "A busy sibling thread could not be told on this core, so medians may hold its cost.".into()),
        own_rows(report).any(|row| row.asleep_share().is_some())
            .then(|| "Where workers slept, the cycles are those on the CPU, and the time holds the sleep.".into()),
        unprepared::footnote(report),
        user_mode.then(|| "Counted cycles and events leave out time in the kernel.".into()),
    ];
    (notes
        .into_iter()
        .flatten()
        .chain(changes::footnotes(report))
        .chain(latency::footnote(report))
        .chain(instructions::footnotes(report)))
    .collect()
}
