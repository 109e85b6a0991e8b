//! One row in the place of several workers' rows.

use super::grouped;
use super::row::summarise;
use super::team_samples::{TeamSample, samples, team_ns};
use crate::model::{Piece, Record, Row, Subject};
use crate::stats::{blocks, mean};

/// Whether the workers were timed for different numbers of operations. An average of their costs
/// would then be that of whichever starved.
pub(super) fn counts_differ(workers: &[&Row]) -> bool {
    let counts = |row: &Row| Vec::from_iter(row.records().iter().map(Record::ops));
    workers.len() > 1
        && workers[0].raw.conditions.is_some()
        && workers[1..]
            .iter()
            .any(|row| counts(row) != counts(workers[0]))
}

/// Workers of one role as one that has all their time and all their operations.
pub(super) fn pooled(workers: &[&Row]) -> Row {
    let records = samples(workers).iter().map(sum).collect();
    row_for(workers, records, &|pieces| {
        let mut all = pieces[0];
        pieces[1..].iter().for_each(|piece| all.add(piece));
        all
    })
}

fn sum(sample: &TeamSample) -> Record {
    let mut all = sample[0].1.clone();
    for (_, own) in &sample[1..] {
        all.ops = all.ops.saturating_add(own.ops);
        all.ns += own.ns;
        all.ticks = all.ticks.zip(own.ticks).map(|(a, b)| a + b);
        all.cycle_ns = all.cycle_ns.filter(|_| own.cycle_ns.is_some());
        for (total, part) in [
            (&mut all.off_cpu_ns, own.off_cpu_ns),
            (&mut all.other_threads_ns, own.other_threads_ns),
            (&mut all.preemptions, own.preemptions),
            (&mut all.sleeps, own.sleeps),
        ] {
            *total = total.saturating_add(part);
        }
        let both = |(name, count): &(String, f64)| Some((name.clone(), count + own.counter(name)?));
        all.counters = all.counters.iter().filter_map(both).collect();
    }
    all
}

/// The workers of one arm and phase as if they were one thread, which does the operations of their
/// slowest role in the time that they take together.
pub(super) fn as_one(workers: &[&Row]) -> Row {
    // A worker that only receives takes as long as the pace says, whatever the code.
    let paced = Vec::from_iter(workers.iter().copied().filter(|row| row.raw.was_paced()));
    let workers = if paced.is_empty() { workers } else { &paced };
    let mut records = Vec::new();
    for sample in samples(workers) {
        let each = || sample.iter().map(|(_, record)| record);
        let shares = Vec::from_iter(sample.iter().map(|&(row, own)| (row, Piece::of(own))));
        let work = team_ns(&sample).map(|ns| slowest_role(&shares, ns));
        records.extend(work.map(|work| Record {
            process: sample[0].1.process,
            sample: sample[0].1.sample,
            ops: work.ops,
            ns: work.ns,
            off_cpu_ns: work.stolen_ns as u64,
            preemptions: each().map(|r| r.preemptions).max().unwrap_or_default(),
            ..Record::default()
        }));
    }
    row_for(workers, records, &|pieces| {
        let shares = Vec::from_iter(workers.iter().copied().zip(pieces.iter().copied()));
        slowest_role(
            &shares,
            pieces.iter().map(|piece| piece.ns).fold(0.0, f64::max),
        )
    })
}

/// What the role with the dearest operations did, in a sample that lasted `team_ns`. Paced workers all
/// take about as long, so their time is that which one of them spent in its operations.
fn slowest_role(shares: &[(&Row, Piece)], team_ns: f64) -> Piece {
    let most_stolen_ns = shares
        .iter()
        .map(|(_, own)| own.stolen_ns)
        .fold(0.0, f64::max);
    let mut roles = Vec::new();
    for role in grouped(shares, |(row, _)| row.role()) {
        let average =
            |of: fn(&Piece) -> f64| mean(role.iter().map(|(_, own)| of(own))).unwrap_or_default();
        let (ns, stolen_ns) = match average(|own| own.idle_ns) > 0.0 {
            true => (average(|own| own.ns), average(|own| own.stolen_ns)),
            false => (team_ns, most_stolen_ns),
        };
        let ops = role
            .iter()
            .fold(0, |sum, (_, own)| own.ops.saturating_add(sum));
        roles.extend((ops > 0).then_some(Piece {
            ops,
            ns,
            stolen_ns,
            ..Piece::default()
        }));
    }
    let cost = |role: &Piece| role.ns / role.ops as f64;
    roles
        .into_iter()
        .max_by(|a, b| cost(a).total_cmp(&cost(b)))
        .unwrap_or_default()
}

/// `join` makes one piece of a stretch from each worker's piece of that time.
fn row_for(workers: &[&Row], records: Vec<Record>, join: &dyn Fn(&[Piece]) -> Piece) -> Row {
    let first = workers[0];
    // Where roles handle different amounts, an operation of the team has none.
    let shared = |of: fn(&Row) -> Option<u64>| {
        of(first).filter(|&amount| workers.iter().all(|row| of(row) == Some(amount)))
    };
    let subject = Subject {
        cpu: None,
        thread: None,
        role: None,
        bytes: shared(Row::bytes),
        elements: shared(Row::elements),
        ..first.subject.clone()
    };
    let mut team = Row {
        subject,
        ..Row::default()
    };
    team.raw.records = records;
    let stretches = workers.iter().map(|row| row.raw.stretches.len()).min();
    for number in 0..stretches.unwrap_or(0) {
        let all = Vec::from_iter(workers.iter().map(|row| &row.raw.stretches[number][..]));
        team.raw.stretches.push(
            side_by_side(&all)
                .iter()
                .map(|pieces| join(pieces))
                .collect(),
        );
    }
    summarise(&mut team);
    team
}

/// For each part of a stretch, every worker's piece. A worker may have joined short calls that
/// another has not, so all are cut into as many parts as the one with the fewest has.
fn side_by_side(stretches: &[&[Piece]]) -> Vec<Vec<Piece>> {
    let count = stretches.iter().map(|own| own.len()).min().unwrap_or(0);
    let mut parts = vec![Vec::new(); count];
    for own in stretches.iter().filter(|_| count > 0) {
        for (part, block) in parts.iter_mut().zip(blocks(own, count)) {
            let mut piece = block[0];
            block[1..].iter().for_each(|later| piece.add(later));
            part.push(piece);
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::concurrent::average_cost;
    use crate::analysis::synthetic::worker;

    /// In each 10 µs, one of two workers does 1000 operations and the other does one.
    fn starving_in_turn() -> [Row; 2] {
        [0, 1].map(|cpu| {
            let mut row = worker("0-1", cpu, "lock", 10.0, 0.0);
            row.raw.conditions = Some(Default::default());
            row.raw
                .records
                .iter_mut()
                .skip(cpu)
                .step_by(2)
                .for_each(|record| record.ops = 1);
            row.raw.stretches = vec![row.records().iter().map(Piece::of).collect()];
            summarise(&mut row);
            row
        })
    }

    #[test]
    fn a_worker_that_starves_does_not_set_the_cost_of_its_role_or_its_team() {
        let [first, second] = &starving_in_turn();
        let [role, team] = [
            average_cost(&[first, second]).ns_per_op,
            as_one(&[first, second]).ns_per_op(),
        ];
        let figures = [role, team].map(|ns| [ns.unwrap().median.round(), ns.unwrap().mean.round()]);
        assert_eq!(figures, [[20.0; 2], [10.0; 2]]);
    }

    #[test]
    fn a_paced_team_costs_what_its_senders_spend_in_their_operations() {
        let mut sender = worker("0-1", 0, "send", 10.0, 0.0);
        sender
            .raw
            .records
            .iter_mut()
            .for_each(|record| record.idle_ns = 990e3);
        let receiver = worker("0-1", 1, "receive", 1000.0, 0.0);
        assert_eq!(
            as_one(&[&sender, &receiver]).ns_per_op().unwrap().median,
            10.0
        );
    }
}
