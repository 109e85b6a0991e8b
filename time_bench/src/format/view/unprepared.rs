//! Costs on an untrained or a cold CPU, and the changes in the former.

use super::changes::{listed, path, verdict_cells, verdict_columns};
use super::section::{Cell, Column, Entry, Section};
use crate::analysis::unprepared::clear_cost;
use crate::format::number::{spread, time};
use crate::model::{Estimate, Key, Report, Row};

/// The untrained costs of two builds are with their change.
fn untrained(row: &Row) -> Option<Estimate> {
    clear_cost(row).filter(|_| row.side().is_none())
}

pub(super) fn costs(report: &Report) -> Section {
    let mut entries = Vec::new();
    for row in report.results() {
        let (costs, usual) = ([untrained(row), row.cold_ns_per_op()], row.ns_per_op());
        let Some(usual) = usual.filter(|_| costs != [None; 2]) else {
            continue;
        };
        let mut cells = vec![Some(Cell::plain(time(usual.median)))];
        for cost in costs {
            cells.push(cost.map(|ns| Cell::plain(time(ns.median))));
            cells.push(cost.map(spread).map(Cell::quiet));
        }
        let mut path = Key::of_row(row).path();
        path.extend(row.side().map(str::to_owned));
        entries.push(Entry::new(path, cells));
    }
    let columns = [
        Column::figure("repeated"),
        Column::figure("untrained"),
        Column::tight("±"),
        Column::figure("cold"),
        Column::tight("±"),
    ];
    Section::new(
        "Time of an operation that the CPU is not prepared for",
        columns,
        entries,
    )
}

pub(super) fn changes(report: &Report) -> Section {
    let mut entries = Vec::new();
    for comparison in listed(report).0 {
        if let Some(found) = comparison.untrained() {
            let before_ns =
                found.baseline_ns / comparison.amounts.map_or(1.0, |of| of.baseline as f64);
            let costs = [before_ns, before_ns * (1.0 + found.change.median)];
            entries.push(Entry::new(
                path(comparison),
                verdict_cells(costs, Some(found.change), found.verdict),
            ));
        }
    }
    Section::new("Change in untrained cost", verdict_columns(), entries)
}

pub(super) fn footnote(report: &Report) -> Option<String> {
    let note = "Untrained: after the branch predictor was made to forget. If your program meets new input each time, go by this.";
    report
        .results()
        .iter()
        .any(|row| clear_cost(row).is_some())
        .then(|| note.to_owned())
}
