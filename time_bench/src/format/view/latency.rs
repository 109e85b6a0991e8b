//! Percentiles of single operations, and the changes in p99.

use std::collections::HashMap;

use super::changes::{listed, path, verdict_cells, verdict_columns};
use super::section::{Cell, Column, Entry, Section};
use super::warnings::Marks;
use crate::format::number::{count, time};
use crate::format::shown::{own_rows, own_runs};
use crate::model::{Comparison, Key, Latency, Report, TailChange};

/// A line for each single row, and for each role of a concurrent run: those of closed loops, and
/// then those of open ones.
pub(super) fn percentiles(report: &Report, marks: &Marks) -> [Section; 2] {
    let alone = own_rows(report).filter(|row| row.cpus().is_none());
    let mut all = Vec::from_iter(alone.map(|row| (Key::of_row(row), row.figures.latency_ns)));
    for run in own_runs(report) {
        let roles = run.roles().iter();
        all.extend(roles.map(|role| (Key::of_role(run, role), role.latency_ns)));
    }
    let rates: HashMap<Key, f64> =
        (own_rows(report).filter_map(|row| Some((Key::of_row(row).run(), row.rate()?)))).collect();
    let mut entries = [Vec::new(), Vec::new()];
    for (key, latency) in all {
        let rate = rates.get(&key.run()).map(|&rate| Cell::plain(count(rate)));
        entries[usize::from(rate.is_some())].extend(latency.map(|latency| Entry {
            mark: marks.on(key),
            ..Entry::new(key.path(), [rate].into_iter().chain(cells(latency)))
        }));
    }
    let columns = [
        "offered/s",
        "p50",
        "p90",
        "p99",
        "p99.9",
        "max",
        "floor",
        "operations",
        "preempted",
    ];
    let section = |title, entries| Section::new(title, columns.map(Column::figure), entries);
    let [closed, open] = entries;
    [
        section(
            "Latency of single operations, in a closed loop: service time, with no queueing",
            closed,
        ),
        section(
            "Latency of single operations, in an open loop: from when each was due",
            open,
        ),
    ]
}

fn cells(of: Latency) -> impl Iterator<Item = Option<Cell>> {
    let figure = move |ns: f64| match ns <= of.floor {
        true => Cell::quiet(format!("≤{}", time(ns))),
        false => Cell::plain(time(ns)),
    };
    let preempted = (of.preempted_max).map(|ns| format!("{}, to {}", of.preempted, time(ns)));
    let about = [
        Some(time(of.floor)),
        Some(count(of.operations as f64)),
        preempted,
    ];
    let figures = [of.p50, of.p90, of.p99, of.p999, Some(of.max)].map(|ns| ns.map(figure));
    (figures.into_iter()).chain(about.map(|text| text.map(Cell::quiet)))
}

pub(super) fn changes(report: &Report) -> Section {
    let mut entries = Vec::new();
    for comparison in listed(report).0 {
        for tail in comparison.p99() {
            let mut path = path(comparison);
            path.extend(tail.role.clone().filter(|_| comparison.role().is_none()));
            entries.push(Entry::new(
                path,
                verdict_cells(
                    [tail.baseline_ns, after_ns(tail)],
                    tail.change,
                    tail.verdict,
                ),
            ));
        }
    }
    Section::new("Change in p99 latency", verdict_columns(), entries)
}

pub(super) fn footnote(report: &Report) -> Option<String> {
    let mut tails = listed(report).0.into_iter().flat_map(Comparison::p99);
    let note = "After is the p99 before with its typical change applied, so it differs from the p99 of all operations.";
    (tails.any(|tail| (tail.candidate_ns / after_ns(tail) - 1.0).abs() > 0.001))
        .then(|| note.to_owned())
}

/// As in the changes in cost, after is before with the change applied.
fn after_ns(tail: &TailChange) -> f64 {
    (tail.change).map_or(tail.candidate_ns, |by| tail.baseline_ns * (1.0 + by.median))
}
