//! The comparisons whose sides allocate differently.

use super::changes::path;
use super::section::{Cell, Column, Entry, Section};
use crate::format::number::{bytes, change, exact};
use crate::model::{Comparison, Cost, Report};

/// Allocations that many operations share move a little with the loops in a sample. So a change
/// must be over this share, though one of a whole allocation or byte always shows.
const LEAST_CHANGE: f64 = 0.01;

pub(super) fn changes(report: &Report) -> Section {
    let columns = [
        "before",
        "after",
        "bytes before",
        "bytes after",
        "peak before",
        "peak after",
        "",
    ];
    let entries = report.comparisons().iter().filter_map(entry);
    Section::new(
        "Change in allocations per operation, and in peak memory",
        columns.map(Column::figure),
        entries,
    )
}

fn entry(comparison: &Comparison) -> Option<Entry> {
    let both = |figure: fn(Cost) -> Option<f64>| {
        Some([
            figure(comparison.baseline_cost)?,
            figure(comparison.candidate_cost)?,
        ])
    };
    let counts = both(|cost| Some(cost.allocations_per_op?.mean))?;
    let sizes = both(|cost| Some(cost.allocated_bytes_per_op?.mean))?;
    let peaks = both(|cost| Some(cost.peak_bytes?.median));
    let differs =
        |[old, new]: [f64; 2]| (new - old).abs() > LEAST_CHANGE * old.min(new).clamp(1.0, 50.0);
    if !(differs(counts) || differs(sizes) || peaks.is_some_and(differs)) {
        return None;
    }
    let growth = peaks.filter(|&[old, new]| old > 0.0 && old != new);
    let mut texts = Vec::from_iter(
        [counts.map(exact), sizes.map(bytes)]
            .concat()
            .into_iter()
            .map(Some),
    );
    texts.extend([0, 1].map(|side| Some(bytes(peaks?[side]))));
    texts.push(growth.map(|[old, new]| change(new / old - 1.0)));
    let cells = texts.into_iter().map(|text| text.map(Cell::plain));
    Some(Entry::new(path(comparison), cells))
}
