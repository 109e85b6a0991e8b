//! The main table, and the totals of concurrent runs.

use super::section::{Cell, Column, Entry, Section, longest_run, median};
use super::sweeps::Sweeps;
use super::warnings::Marks;
use crate::analysis::grouped;
use crate::format::number::{count, cycles, frequency, share, spread, throughput, time};
use crate::format::shown::{own_rows, own_runs, place, runs_by_place};
use crate::model::{ConcurrentRun, CyclesSource, Estimate, Key, Report, Row};

pub(super) fn per_operation(report: &Report, marks: &Marks, sweeps: &Sweeps) -> Section {
    let runs = runs_by_place(report);
    let rows: Vec<&Row> = own_rows(report)
        .filter(|row| !row.is_pairwise() && !sweeps.has(row.name(), row.cpus()))
        .collect();
    let mut entries = Vec::new();
    for rows in grouped(rows, |&row| place(row)) {
        let run = runs.get(&place(rows[0]));
        let summaries = run
            .into_iter()
            .flat_map(|run| role_averages(run, is_sampled(rows[0])));
        let all = rows.iter().map(|row| row_entry(row)).chain(summaries);
        entries.extend(all.map(|entry| Entry {
            mark: marks.on(Key::of_row(rows[0])),
            ..entry
        }));
    }
    let columns = [
        Column::figure("cycles/op"),
        Column::tight("±"),
        Column::figure("ticks/op"),
        Column::figure("time/op"),
        Column::tight("±"),
        Column::figure("mean"),
        Column::figure("throughput"),
        Column::figure("elem/s"),
        Column::figure("asleep"),
        Column::figure("longest run"),
    ];
    let title = "Cost per operation: the median ± its 95% interval, and the mean time";
    Section::new(title, columns, entries)
}

fn row_entry(row: &Row) -> Entry {
    let costs = [
        row.figures.cycles_per_op,
        row.figures.tsc_per_op,
        row.figures.ns_per_op,
    ];
    let rates = [
        median(row.figures.gb_per_s, throughput),
        median(row.figures.elements_per_s, count),
        row.figures.asleep_share.map(share).map(Cell::plain),
        longest_run(row.stretch_operations()),
    ];
    let cells = cost_cells(costs, row.figures.cycles_source, is_sampled(row)).into_iter();
    Entry::new(Key::of_row(row).path(), cells.chain(rates))
}

/// A role of one worker needs no summary. A role's rate is a sum, so it goes with the totals.
fn role_averages(run: &ConcurrentRun, sampled: bool) -> impl Iterator<Item = Entry> {
    let shared = run.roles().iter().filter(|role| role.workers() > 1);
    shared.map(move |role| {
        let label = format!("average {}", role.role().unwrap_or("worker"));
        let key = Key {
            role: Some(&label),
            ..Key::of_role(run, role)
        };
        let costs = [role.cycles_per_op, role.tsc_per_op, role.ns_per_op];
        let cells = cost_cells(costs, role.cycles_source, sampled).into_iter();
        let asleep = role.asleep_share.map(share).map(Cell::plain);
        Entry::new(key.path(), cells.chain([None, None, asleep, None]))
    })
}

/// One sample has no interval.
fn is_sampled(row: &Row) -> bool {
    row.records().len() != 1
}

fn cost_cells(
    costs: [Option<Estimate>; 3],
    source: Option<CyclesSource>,
    sampled: bool,
) -> [Option<Cell>; 6] {
    let interval = |cost: Option<Estimate>| cost.filter(|_| sampled).map(spread).map(Cell::quiet);
    let [core, ticks, ns] = costs;
    [
        core.map(|core| Cell::plain(cycles(core.median, source))),
        interval(core),
        median(ticks, count),
        median(ns, time),
        interval(ns),
        ns.map(|ns| Cell::plain(time(ns.mean))),
    ]
}

pub(super) fn totals(report: &Report, sweeps: &Sweeps) -> Section {
    let mut entries = Vec::new();
    for run in own_runs(report)
        .filter(|run| !run.is_pairwise() && !sweeps.has(run.name(), Some(run.cpus())))
    {
        // Each role then has a line of its own.
        let has_total = run.has_one_role();
        let figures = [
            median(run.ops_per_s.filter(|_| has_total), count),
            median(run.gb_per_s.filter(|_| has_total), throughput),
            median(run.start_skew_ns, time),
            median(run.overlap, share),
            median(run.fairness, share),
            run.sleeps_per_op.map(frequency).map(Cell::plain),
            run.speedup.map(|by| Cell::plain(format!("{by:.2}×"))),
            run.efficiency.map(share).map(Cell::plain),
        ];
        if figures.iter().all(Option::is_none) {
            continue;
        }
        let cpus = [Some(Cell::plain(run.cpus().to_string()))];
        let path = Key::of_run(run).path();
        entries.push(Entry::new(path, cpus.into_iter().chain(figures)));

        let parts = run.roles().iter().filter(|_| run.roles().len() > 1);
        for role in parts.filter(|role| role.role().or(role.phase()).is_some()) {
            let mut cells = vec![None; 9];
            (cells[1], cells[2]) = (
                median(role.ops_per_s, count),
                median(role.gb_per_s, throughput),
            );
            entries.push(Entry::new(Key::of_role(run, role).path(), cells));
        }
    }
    let figures = [
        "ops/s",
        "throughput",
        "start skew",
        "overlap",
        "fairness",
        "sleeps/op",
        "speed-up",
        "efficiency",
    ];
    let columns = [Column::text("CPUs")].into_iter();
    let columns = columns.chain(figures.map(Column::figure));
    Section::new("All workers together", columns, entries)
}
