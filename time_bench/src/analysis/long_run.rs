//! What the stretches of rows show.

use super::stolen::leaves_out_stolen;
use crate::model::{Record, Row};
use crate::stats::calm::is_full;
use crate::stats::median;
use crate::stats::stretch::{Cost, Round, Stretch, common_operations};

/// A stretch under this many times the cost of its samples shows nothing that they do not.
const ALIKE_RATIO: f64 = 1.5;

fn stretches_of(row: &Row) -> Vec<Stretch<'_>> {
    let calm = row.figures.calm.filter(|_| row.cpus().is_none());
    let without_stolen = leaves_out_stolen(row.records(), row.waits());
    Vec::from_iter(row.raw.stretches.iter().map(|pieces| Stretch {
        pieces,
        calm_width: calm.map(|calm| calm.width),
        without_stolen,
    }))
}

/// The nanoseconds of an operation in a long run, and the most operations that a stretch held.
pub(super) fn cost_of(row: &Row) -> Option<(f64, u64)> {
    let (mut sum, mut weights, mut longest) = (0.0, 0.0, 0);
    for stretch in stretches_of(row) {
        if let Some(cost) = stretch.cost(stretch.operations()) {
            let weight = cost.noise.powi(-2);
            (sum, weights) = (
                sum + weight * cost.ns / slowdown_of(row, &cost),
                weights + weight,
            );
            longest = longest.max(stretch.operations());
        }
    }
    (longest > 0).then(|| (sum / weights, longest))
}

/// A stretch that was never calm, and cost about what such samples did, was slowed as they were.
fn slowdown_of(row: &Row, cost: &Cost) -> f64 {
    let typical_ns = |wants_calm: bool| {
        let full = row
            .figures
            .calm
            .filter(|calm| calm.processes.is_some())?
            .width;
        let is_wanted = |record: &&Record| {
            record
                .core_width
                .is_some_and(|own| is_full(own, full) == wants_calm)
        };
        let records = row.raw.records.iter().filter(is_wanted);
        median(records.filter_map(|record| record.per_op(record.ns - record.stolen_ns())))
    };
    match (cost.was_calm, typical_ns(true), typical_ns(false)) {
        (false, Some(calm_ns), Some(busy_ns)) if cost.ns < ALIKE_RATIO * busy_ns => {
            (busy_ns.min(cost.ns) / calm_ns).max(1.0)
        }
        _ => 1.0,
    }
}

/// Each stretch of `old` beside that of `new`.
pub(super) fn rounds(old: &Row, new: &Row) -> Vec<Round> {
    let mut rounds = Vec::new();
    for (old, new) in stretches_of(old).into_iter().zip(stretches_of(new)) {
        let limits = common_operations([old.operations(), new.operations()]);
        let costs = old.cost(limits[0]).zip(new.cost(limits[1]));
        rounds.extend(costs.map(|both| Round::of(both.into())));
    }
    rounds
}
