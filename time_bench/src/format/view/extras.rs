//! What only some benchmarks have: events, metrics and a first round.

use super::section::{Cell, Column, Entry, Section, median};
use crate::analysis::grouped;
use crate::format::number::{amount, digits, frequency, throughput, time};
use crate::format::shown::own_rows;
use crate::model::{CYCLES, Counter, CyclesSource, Key, Report, Row, ascending};

/// A section costs its lines times its columns, so with more names each row gets its own.
const MAX_NAMES: usize = 32;

/// By the mean, since the median of a rare event is zero.
pub(super) fn events(report: &Report) -> Vec<Section> {
    let title = "Events per operation, by the mean";
    by_names(report, event_names, &|rows, names| {
        let entry = |row: &Row| {
            let events = names.iter().map(|name| row.counter(name).map(event));
            // With a count of instructions, it stands beside that.
            let ipc = row
                .figures
                .ipc
                .filter(|_| row.figures.instructions_per_op.is_none());
            entry(row, [median(ipc, digits)].into_iter().chain(events))
        };
        section(title, &["IPC"], names, rows.iter().copied().map(entry))
    })
}

fn event_names(row: &Row) -> Vec<&str> {
    let in_main_table = |&(name, counter): &(&str, Counter)| {
        name == CYCLES
            && row.figures.cycles_source == Some(CyclesSource::Pmu)
            && !is_scaled(counter)
    };
    let others = row.counters().filter(|event| !in_main_table(event));
    others.map(|(name, _)| name).collect()
}

fn is_scaled(counter: Counter) -> bool {
    counter.counted_share < 0.99
}

fn event(counter: Counter) -> Cell {
    let mean = frequency(counter.per_op.mean);
    Cell::plain(match is_scaled(counter) {
        true => format!("{mean} ({:.0}% counted)", 100.0 * counter.counted_share),
        false => mean,
    })
}

pub(super) fn metrics(report: &Report) -> Vec<Section> {
    let names: fn(&Row) -> Vec<&str> = |row| row.metrics().map(|(name, _)| name).collect();
    by_names(report, names, &|rows, names| {
        let entry = |row: &&Row| entry(row, names.iter().map(|n| median(row.metric(n), amount)));
        section("Metrics, by the median", &[], names, rows.iter().map(entry))
    })
}

pub(super) fn first_rounds(report: &Report) -> Vec<Section> {
    let names: fn(&Row) -> Vec<&str> = |row| {
        let metrics = row
            .raw
            .first_round
            .iter()
            .flat_map(|first| first.metrics.keys());
        metrics.map(String::as_str).collect()
    };
    by_names(report, names, &|rows, names| {
        let entry = |row: &&Row| {
            let first = row.first_round()?;
            let ns = first.per_op(first.ns).filter(|&ns| ns > 0.0);
            let rate = row
                .subject
                .bytes
                .zip(ns)
                .map(|(bytes, ns)| bytes as f64 / ns);
            let metrics = names.iter().map(|name| first.metric(name).map(amount));
            let texts = [ns.map(time), rate.map(throughput)]
                .into_iter()
                .chain(metrics);
            Some(entry(row, texts.map(|text| text.map(Cell::plain))))
        };
        let title = "The first round, which the other figures leave out";
        let entries = rows.iter().filter_map(entry);
        section(title, &["time/op", "throughput"], names, entries)
    })
}

/// A section for each set of benchmarks that have the same names in them.
fn by_names(
    report: &Report,
    names_in: fn(&Row) -> Vec<&str>,
    section: &dyn Fn(&[&Row], &[&str]) -> Section,
) -> Vec<Section> {
    let rows = own_rows(report).filter(|row| !row.is_pairwise());
    let benchmarks = grouped(rows, |&row| row.name())
        .into_iter()
        .map(|rows| (ascending(rows.iter().flat_map(|row| names_in(row))), rows));
    let mut sections = Vec::new();
    for alike in grouped(benchmarks, |(names, _)| names.clone()) {
        let rows: Vec<&Row> = alike.iter().flat_map(|(_, rows)| rows).copied().collect();
        match &alike[0].0[..] {
            names if names.len() <= MAX_NAMES => sections.push(section(&rows, names)),
            _ => sections.extend(rows.iter().map(|row| section(&[row], &names_in(row)))),
        }
    }
    sections
}

fn entry(row: &Row, cells: impl Iterator<Item = Option<Cell>>) -> Entry {
    Entry::new(Key::of_row(row).path(), cells)
}

fn section(
    title: &str,
    fixed: &[&str],
    names: &[&str],
    entries: impl Iterator<Item = Entry>,
) -> Section {
    let columns = fixed.iter().chain(names).map(|name| Column::figure(*name));
    Section::new(title, columns, entries.filter(Entry::has_figures))
}
