//! Counts of instructions, and what they say about a change.

use super::changes::path;
use super::section::{Cell, Column, Entry, Section};
use crate::format::number::{ESTIMATED, change, digits, exact, time};
use crate::format::shown::own_rows;
use crate::model::{
    Comparison, CyclesSource, Estimate, FunctionChange, FunctionUnit, InstructionsSource, Key,
    Report, Row, Verdict,
};

/// JSON has them all.
const MAX_FUNCTIONS: usize = 5;
const MAX_INCLUDED: usize = 2;
/// A count is as good as the same if it changed by under a tenth of what the cost did.
const SAME_SHARE: f64 = 0.1;

pub(super) fn counts(report: &Report) -> Section {
    let rows = own_rows(report).filter(|row| !row.is_pairwise());
    let columns = ["mean", "IPC"].map(Column::figure).into_iter();
    let columns = columns.chain(["source", "varies"].map(Column::text));
    Section::new(
        "Instructions per operation",
        columns,
        rows.filter_map(row_entry),
    )
}

fn row_entry(row: &Row) -> Option<Entry> {
    let (count, source) = row
        .figures
        .instructions_per_op
        .zip(row.figures.instructions_source)?;
    let ipc = row.figures.ipc.map(|ipc| match row.figures.cycles_source {
        Some(CyclesSource::Pmu) => digits(ipc.median),
        _ => format!("{ESTIMATED}{}", digits(ipc.median)),
    });
    let range =
        varies(count, source).then(|| format!("{} to {}", exact(count.low), exact(count.high)));
    let cells = [
        Some(Cell::plain(exact(count.mean))),
        ipc.map(Cell::plain),
        Some(Cell::quiet(source.name().into())),
        range.map(Cell::plain),
    ];
    Some(Entry::new(Key::of_row(row).path(), cells))
}

/// A PMU's `low` and `high` are an interval over samples, and say nothing of single operations.
fn varies(count: Estimate, source: InstructionsSource) -> bool {
    source == InstructionsSource::Stepped && count.low != count.high
}

pub(super) fn changes(report: &Report) -> Section {
    let mut entries = Vec::new();
    for comparison in report.comparisons() {
        let Some(([old, new], source)) = both_counts(comparison) else {
            continue;
        };
        let mut cells = before_and_after(old.mean, new.mean);
        let is_uneven = varies(old, source) || varies(new, source);
        cells.push(is_uneven.then(|| Cell::quiet("varies".into())));
        entries.push(Entry::new(path(comparison), cells));
        for function in functions_in(comparison, None) {
            let mut cells = before_and_after(function.baseline, function.candidate);
            cells.push(None);
            entries.extend(function_entries(path(comparison), function, cells));
        }
    }
    let columns = ["before", "after", "change", ""].map(Column::figure);
    let columns = columns.into_iter().chain([Column::text("")]);
    Section::new("Change in instructions per operation", columns, entries)
}

pub(super) fn sampled_changes(report: &Report) -> Section {
    let mut entries = Vec::new();
    for comparison in report.comparisons() {
        for function in functions_in(comparison, Some(FunctionUnit::Ns)) {
            let sign = if function.candidate < function.baseline {
                '-'
            } else {
                '+'
            };
            let cells = vec![
                Some(Cell::plain(time(function.baseline))),
                Some(Cell::plain(time(function.candidate))),
                Some(Cell::plain(format!("{sign}{}", time(function.size())))),
                (function.margin).map(|margin| Cell::quiet(format!("±{}", time(margin)))),
            ];
            entries.extend(function_entries(path(comparison), function, cells));
        }
    }
    let columns = ["before", "after", "change", ""].map(Column::figure);
    Section::new(
        "Change in time per operation, estimated by sampling",
        columns,
        entries,
    )
}

fn functions_in(
    comparison: &Comparison,
    unit: Option<FunctionUnit>,
) -> impl Iterator<Item = &FunctionChange> {
    let all = comparison.functions.iter();
    all.filter(move |function| function.unit == unit)
        .take(MAX_FUNCTIONS)
}

fn function_entries(
    mut path: Vec<String>,
    function: &FunctionChange,
    cells: Vec<Option<Cell>>,
) -> Vec<Entry> {
    path.push(function.name.clone());
    let mut entries = vec![Entry::new(path.clone(), cells)];
    for name in function.includes.iter().take(MAX_INCLUDED) {
        let note = format!("with {}, called in one build only", last_name(name));
        entries.push(Entry::new([&path[..], &[note]].concat(), []));
    }
    entries
}

/// A path with its generic arguments can fill several lines.
fn last_name(path: &str) -> &str {
    path.rsplit_once(">::").map_or(path, |(_, name)| name)
}

fn before_and_after(old: f64, new: f64) -> Vec<Option<Cell>> {
    let sign = if new > old { "+" } else { "" };
    vec![
        Some(Cell::plain(exact(old))),
        Some(Cell::plain(exact(new))),
        Some(Cell::plain(format!("{sign}{}", exact(new - old)))),
        (old > 0.0 && new != old).then(|| Cell::quiet(change(new / old - 1.0))),
    ]
}

/// A PMU may count the kernel too, so counts from different sources are not compared.
fn both_counts(comparison: &Comparison) -> Option<([Estimate; 2], InstructionsSource)> {
    let (old, new) = (comparison.baseline_cost, comparison.candidate_cost);
    let source =
        (old.instructions_source).filter(|&source| Some(source) == new.instructions_source);
    Some((
        [old.instructions_per_op?, new.instructions_per_op?],
        source?,
    ))
}

/// A sentence for each change that the instructions do not account for.
pub(super) fn footnotes(report: &Report) -> impl Iterator<Item = String> {
    report.comparisons().iter().filter_map(|comparison| {
        let ([old, new], _) = both_counts(comparison).filter(|_| comparison.per().is_none())?;
        let share = (new.mean / old.mean - 1.0) / comparison.change?.median;
        let instructions = match comparison.verdict {
            Verdict::Slower | Verdict::Faster if old.mean == new.mean => "the same",
            Verdict::Slower | Verdict::Faster if share.abs() < SAME_SHARE => "nearly the same",
            Verdict::Slower if share < 0.0 => "fewer",
            Verdict::Faster if share < 0.0 => "more",
            _ => return None,
        };
        Some(format!(
            "{} is {}, with {instructions} instructions: look at code layout, memory access, \
             contention and slow instructions such as division.",
            path(comparison).join(" "),
            comparison.verdict
        ))
    })
}
