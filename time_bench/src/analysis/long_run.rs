//! What the stretches of rows show.

use super::grouped;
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
    let side = workers_of(workers);
    let rounds = 0..side.iter().map(|(_, own)| own.len()).min()?;
    mean(rounds.filter_map(|round| Some(together(&side, round, u64::MAX, true)?.ns)))
}

/// A row, and its stretches.
type Worker<'a> = (&'a Row, Vec<Stretch<'a>>);

fn workers_of<'a>(rows: &[&'a Row]) -> Vec<Worker<'a>> {
    Vec::from_iter(rows.iter().map(|&row| (row, stretches_of(row))))
}

/// Each side is one row, or its workers' rows. With `as_one`, an operation is one of the whole
/// team's, as in [`as_one`](super::concurrent::as_one).
pub(super) fn rounds(old: &[&Row], new: &[&Row], as_one: bool) -> Vec<Round> {
    let [old, new] = [old, new].map(workers_of);
    let count = old.iter().chain(&new).map(|(_, own)| own.len()).min();
    let mut rounds = Vec::new();
    for round in 0..count.unwrap_or(0) {
        // Workers may each do another number of operations, so only a single thread's are matched.
        let limits = match (&old[..], &new[..]) {
            ([old], [new]) => common_operations([old, new].map(|own| own.1[round].operations())),
            _ => [u64::MAX; 2],
        };
        let costs =
            together(&old, round, limits[0], as_one).zip(together(&new, round, limits[1], as_one));
        rounds.extend(costs.map(|both| Round::of(both.into())));
    }
    rounds
}

fn together(workers: &[Worker], round: usize, limit: u64, as_one: bool) -> Option<Cost> {
    let (mut costs, mut longest_ns, mut fewest) = (Vec::new(), 0.0_f64, f64::MAX);
    for role in grouped(workers, |&(row, _)| row.role()) {
        let mut operations = 0.0;
        for (_, stretches) in role {
            let own = stretches[round].operations().min(limit);
            let cost = stretches[round].cost(own)?;
            longest_ns = longest_ns.max(cost.ns * own as f64);
            operations += own as f64;
            costs.push(cost);
        }
        fewest = fewest.min(operations);
    }
    Some(Cost {
        ns: match as_one {
            true => longest_ns / fewest,
            false => mean(costs.iter().map(|cost| cost.ns))?,
        },
        noise: mean(costs.iter().map(|cost| cost.noise))?,
        was_calm: costs.iter().all(|cost| cost.was_calm),
    })
}
