//! What each process of one side measured.

use super::doubts::is_uneven;
use super::row::{ns_per_op, part_of};
use super::stolen::kept_share;
use super::team_rows::{counts_differ, pooled};
use crate::model::{Estimate, Record, Row, SortedMap};
use crate::stats::{mean, median};

/// The cost of an operation in one process, averaged over the workers of a role.
pub(super) struct ProcessCost {
    pub ns: Estimate,
    pub cycle_ns: Option<f64>,
    pub layout: Option<u32>,
    /// The typical nanoseconds in each turn, by its number.
    pub turns: SortedMap<u32, f64>,
}

/// By the processes' numbers.
pub(super) type Side = SortedMap<u32, ProcessCost>;

/// With `calm_only`, each process's median is that of its calm samples, if it had enough.
pub(super) fn side(workers: &[&Row], calm_only: bool) -> Side {
    if counts_differ(workers) {
        return side(&[&pooled(workers)], calm_only);
    }
    let mut processes: SortedMap<u32, Vec<ProcessCost>> = SortedMap::new();
    for row in workers {
        let kept = kept_share(&row.raw.records, row.subject.waits);
        for records in row.raw.processes() {
            let mut cost = of_worker(records, row.subject.waits, &kept);
            if calm_only {
                let calm_ns = part_of(row, records);
                let calm_ns = calm_ns.figures.ns_per_op.filter(|_| !calm_ns.lacks_calm());
                cost = cost
                    .zip(calm_ns)
                    .map(|(cost, ns)| ProcessCost { ns, ..cost });
            }
            processes
                .or_insert(records[0].process, Vec::new())
                .extend(cost);
        }
    }
    let averaged = |(process, workers): (u32, Vec<_>)| Some((process, average(&workers)?));
    processes.into_iter().filter_map(averaged).collect()
}

/// Whether most processes have a slow path that their median hides.
pub(super) fn is_mostly_uneven(side: &Side) -> bool {
    side.values()
        .filter(|process| is_uneven(process.ns))
        .count()
        * 2
        > side.len()
}

fn of_worker(
    records: &[Record],
    waits: bool,
    kept: &dyn Fn(&Record) -> f64,
) -> Option<ProcessCost> {
    let mut turns = SortedMap::new();
    for turn in records.chunk_by(|a, b| a.turn == b.turn) {
        let ns = median(
            turn.iter()
                .filter_map(|record| record.per_op(record.ns * kept(record))),
        );
        turns.extend(turn[0].turn.zip(ns.filter(|&ns| ns > 0.0)));
    }
    let cycle_ns = records.iter().filter_map(|record| record.cycle_ns);
    Some(ProcessCost {
        ns: ns_per_op(records, waits)?,
        cycle_ns: median(cycle_ns.filter(|&ns| ns > 0.0)),
        layout: records[0].layout,
        turns,
    })
}

fn average(workers: &[ProcessCost]) -> Option<ProcessCost> {
    let mut turns = SortedMap::new();
    for &turn in workers.first()?.turns.keys() {
        let each = workers
            .iter()
            .filter_map(|worker| worker.turns.get(&turn).copied());
        turns.insert(turn, mean(each)?);
    }
    Some(ProcessCost {
        ns: Estimate::average(&Vec::from_iter(workers.iter().map(|worker| worker.ns)))?,
        cycle_ns: mean(workers.iter().filter_map(|worker| worker.cycle_ns)),
        layout: workers[0].layout,
        turns,
    })
}
