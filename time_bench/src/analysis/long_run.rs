//! What the stretches of rows show.

use super::stolen::leaves_out_stolen;
use crate::model::{Record, Row};
use crate::stats::calm::is_full;
use crate::stats::median;
use crate::stats::stretch::{Cost, Round, Stretch, common_operations};

/// A stretch under this many times the cost of its samples shows nothing that they do not.
const ALIKE_RATIO: f64 = 1.5;
const STEADY_SHARE: f64 = 0.9;

fn stretches_of(row: &Row) -> Vec<Stretch<'_>> {
    let calm = row.figures.calm.filter(|_| row.cpus().is_none());
    let without_stolen = leaves_out_stolen(row.records(), row.waits());
    Vec::from_iter(row.raw.stretches.iter().map(|pieces| Stretch {
        pieces,
        calm_width: calm.map(|calm| calm.width),
        without_stolen,
    }))
}

#[derive(Clone, Copy)]
pub(super) struct LongRun {
    pub ns_per_op: f64,
    /// The most that a stretch held.
    pub operations: u64,
    /// Whether it cost this all along, for a cause that is no busy sibling and no rare slow path.
    pub is_steady: bool,
}

pub(super) fn of(row: &Row) -> Option<LongRun> {
    let (mut sum, mut weights, mut operations, mut is_steady) = (0.0, 0.0, 0, true);
    for stretch in stretches_of(row) {
        if let Some(cost) = stretch.cost(stretch.operations()) {
            let weight = cost.noise.powi(-2);
            sum += weight * cost.ns / slowdown_of(row, &cost);
            weights += weight;
            operations = operations.max(stretch.operations());
            is_steady &= stretch.calm_width.is_some()
                && cost.was_calm
                && cost.typical_ns > STEADY_SHARE * cost.ns;
        }
    }
    (operations > 0).then(|| LongRun {
        ns_per_op: sum / weights,
        operations,
        is_steady,
    })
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
