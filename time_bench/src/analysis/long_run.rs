//! What the stretches of rows show.

use super::stolen::leaves_out_stolen;
use crate::model::{Record, Row};
use crate::stats::calm::is_full;
use crate::stats::stretch::{Cost, Round, Stretch, common_operations};
use crate::stats::{mean, median};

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

/// The nanoseconds of one of a team's operations in a long run.
pub(super) fn team_cost_of(workers: &[&Row]) -> Option<f64> {
    let all = Vec::from_iter(workers.iter().map(|row| stretches_of(row)));
    let rounds = 0..all.iter().map(Vec::len).min()?;
    let workers_in = |round: usize| Vec::from_iter(all.iter().map(|own| own[round]));
    mean(rounds.filter_map(|round| Some(together(&workers_in(round), u64::MAX, true)?.ns)))
}

/// Each side is one row, or its workers' rows. With `as_one`, an operation is one of the whole
/// team's, which takes as long as its slowest worker.
pub(super) fn rounds(old: &[&Row], new: &[&Row], as_one: bool) -> Vec<Round> {
    let sides = [old, new].map(|rows| Vec::from_iter(rows.iter().map(|row| stretches_of(row))));
    let count = sides.iter().flatten().map(Vec::len).min().unwrap_or(0);
    let mut rounds = Vec::new();
    for round in 0..count {
        let [old, new] = sides
            .each_ref()
            .map(|side| Vec::from_iter(side.iter().map(|own| own[round])));
        // Workers may each do another number of operations, so only a single thread's are matched.
        let limits = match (&old[..], &new[..]) {
            ([old], [new]) => common_operations([old.operations(), new.operations()]),
            _ => [u64::MAX; 2],
        };
        let costs = together(&old, limits[0], as_one).zip(together(&new, limits[1], as_one));
        rounds.extend(costs.map(|both| Round::of(both.into())));
    }
    rounds
}

fn together(workers: &[Stretch], limit: u64, as_one: bool) -> Option<Cost> {
    let (mut costs, mut slowest_ns, mut operations) = (Vec::new(), 0.0_f64, 0.0);
    for worker in workers {
        let own = worker.operations().min(limit);
        let cost = worker.cost(own)?;
        (slowest_ns, operations) = (
            slowest_ns.max(cost.ns * own as f64),
            operations + own as f64,
        );
        costs.push(cost);
    }
    Some(Cost {
        ns: match as_one {
            true => slowest_ns / operations,
            false => mean(costs.iter().map(|cost| cost.ns))?,
        },
        noise: mean(costs.iter().map(|cost| cost.noise))?,
        was_calm: costs.iter().all(|cost| cost.was_calm),
    })
}
