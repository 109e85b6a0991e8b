//! Comparisons between the arms of one paired run.

use std::collections::HashMap;

use super::concurrent::average_cost;
use super::doubts::is_uneven;
use super::row::{ns_per_op, part_of};
use super::stolen::kept_share;
use super::team_doubts::either_sleeps;
use super::team_rows::as_one;
use super::verdict::{Evidence, about_means, conclude};
use super::{calm, grouped, long_run, repeated, tails, unprepared};
use crate::model::{
    Amounts, Comparison, ConcurrentRun, Cost, Design, Key, Kind, Record, Row, Warning,
};
use crate::stats::{Change, blocks, paired};

/// Compares each later arm of one run with the first, as a whole and in each phase that both have.
pub(super) fn compare(
    rows: &[&Row],
    totals: &[ConcurrentRun],
    warnings: &mut Vec<Warning>,
) -> Vec<Comparison> {
    let parts = grouped(rows.iter().copied(), |&row| (row.arm(), row.phase()));
    let mut pairs = Vec::new();
    for new in parts.iter().filter(|part| part[0].arm() != rows[0].arm()) {
        let is_baseline =
            |old: &&Vec<&Row>| old[0].arm() == rows[0].arm() && old[0].phase() == new[0].phase();
        pairs.extend(parts.iter().find(is_baseline).map(|old| (old, new)));
    }
    let mut comparisons = Vec::new();
    for (old, new) in &pairs {
        comparisons.push(compare_parts(old, new, totals, pairs.len()));
    }
    let is_thin = |c: &&Comparison| c.change.is_some() && !c.enough_data;
    if let Some(thin) = comparisons.iter().find(is_thin) {
        let needed = paired::samples_needed(pairs.len());
        let message = format!("too few samples for a verdict; use --samples {needed} or more");
        warnings.push(Warning::about(
            &thin.name,
            thin.step,
            Kind::FewSamples,
            message,
        ));
    }
    warnings.extend(comparisons.iter().find_map(about_means));
    comparisons
}

/// Each side is one arm's row, or its workers' rows.
pub(super) fn compare_parts(
    old: &[&Row],
    new: &[&Row],
    totals: &[ConcurrentRun],
    rows: usize,
) -> Comparison {
    let key = Key {
        arm: None,
        role: None,
        ..Key::of_role_in(old[0])
    };
    let [baseline, candidate] = [old, new].map(|arm| arm[0].arm().unwrap_or_default());
    let mut comparison = Comparison::of(key, baseline, candidate, Design::Turns);
    comparison.of_arms = true;
    describe(&mut comparison, old, new, rows);

    // The verdict goes by the processes that the rows' medians do: the calm ones, if there are any.
    let (mut calm, mut others) = (Vec::new(), Vec::new());
    for records in new[0].raw.processes() {
        let [old, new] = [old, new].map(|arm| in_process(arm, records[0].process));
        if let Some((old, new)) = old.zip(new) {
            comparison.amounts = Amounts::between(&old, &new);
            let found = evidence(&old, &new, rows).map(|own| own.per(comparison.amounts));
            match old.lacks_calm() || new.lacks_calm() {
                true => others.extend(found),
                false => calm.extend(found),
            }
        }
    }
    let each = if calm.is_empty() { others } else { calm };
    if let Some(mut evidence) = over_processes(each, &comparison, totals, rows) {
        evidence.rounds = match old[0].cpus() {
            Some(_) => long_run::rounds(&as_one(old), &as_one(new)),
            None => long_run::rounds(old[0], new[0]),
        };
        conclude(&mut comparison, &evidence, rows);
    }
    comparison
}

fn over_processes(
    mut each: Vec<Evidence>,
    blank: &Comparison,
    totals: &[ConcurrentRun],
    rows: usize,
) -> Option<Evidence> {
    if each.len() < 2 {
        return each.pop();
    }
    let mut concluded = vec![blank.clone(); each.len()];
    for (comparison, evidence) in concluded.iter_mut().zip(&each) {
        conclude(comparison, evidence, rows);
    }
    let mut evidence = repeated::evidence(&Vec::from_iter(&concluded), rows)?;
    if either_sleeps(blank, totals) {
        cover_every_process(&mut evidence, &concluded);
    }
    Some(evidence)
}

/// What an arm did in one process, with its workers as one.
fn in_process(arm: &[&Row], process: u32) -> Option<Row> {
    let mut parts = Vec::new();
    for row in arm {
        let own = row.raw.processes().find(|own| own[0].process == process);
        parts.extend(own.map(|records| part_of(row, records)));
    }
    match parts.first()?.cpus() {
        Some(_) => Some(as_one(&Vec::from_iter(&parts))),
        None => parts.pop(),
    }
}

/// A lock that sleeps settles into one of several regimes, and which is the commonest changes from
/// run to run. So an arm wins only if it does in every process.
fn cover_every_process(evidence: &mut Evidence, each: &[Comparison]) {
    for change in each.iter().filter_map(|comparison| comparison.change) {
        for own in [&mut evidence.typical, &mut evidence.in_total] {
            own.interval.low = own.interval.low.min(change.median.ln_1p());
            own.interval.high = own.interval.high.max(change.median.ln_1p());
        }
    }
}

/// Fills in what comes straight from the arms' rows, however many processes those hold.
fn describe(comparison: &mut Comparison, old: &[&Row], new: &[&Row], rows: usize) {
    (comparison.baseline_cost, comparison.candidate_cost) = (cost(old), cost(new));
    comparison.untrained = unprepared::compare(old[0], new[0], comparison);
    let old_roles = grouped(old.iter().copied(), |&row| row.role());
    let new_roles = grouped(new.iter().copied(), |&row| row.role());
    for new in &new_roles {
        if let Some(old) = old_roles
            .iter()
            .find(|old| old[0].subject.role == new[0].subject.role)
        {
            let verdicts = rows * new_roles.len();
            (comparison.p99).extend(tails::compare(old, new, Design::Turns, verdicts));
        }
    }
}

fn cost(arm: &[&Row]) -> Cost {
    match arm[0].subject.cpus {
        Some(_) => Cost {
            stretch_operations: arm.iter().filter_map(|row| row.stretch_operations()).max(),
            peak_bytes: super::concurrent::peak_bytes(arm),
            ..average_cost(&[&as_one(arm)])
        },
        None => average_cost(arm),
    }
}

fn evidence(old: &Row, new: &Row, rows: usize) -> Option<Evidence> {
    let partners: HashMap<u32, &Record> = new.raw.records.iter().map(|r| (r.sample, r)).collect();
    let rounds: Vec<[&Record; 2]> = (old.raw.records.iter())
        .filter_map(|record| Some([record, *partners.get(&record.sample)?]))
        .collect();
    let [old_calm, new_calm] = [old, new].map(calm::samples_of);
    let is_calm =
        |[old, _]: &[&Record; 2]| old_calm.contains(&old.sample) && new_calm.contains(&old.sample);
    // Two rounds in a row ran in opposite orders, so they count together or not at all.
    let couples = rounds.chunks(2).filter(|couple| couple.iter().all(is_calm));
    let calm_rounds = Vec::from_iter(couples.flatten().copied());
    let chosen = match calm_rounds.len() >= paired::samples_needed(rows) {
        true => &calm_rounds,
        false => &rounds,
    };
    Some(Evidence::new(
        change_over([old, new], chosen, chosen.len(), rows)?,
        // A slow path shows only in totals, so the arms are also compared in a few long blocks.
        change_over([old, new], &rounds, paired::samples_needed(rows), rows)?,
        (new.ns_per_op()?.mean / old.ns_per_op()?.mean).ln(),
        has_slow_path(old) || has_slow_path(new),
    ))
}

fn change_over(
    arms: [&Row; 2],
    rounds: &[[&Record; 2]],
    count: usize,
    rows: usize,
) -> Option<Change> {
    let kept = arms.map(|row| kept_share(&row.raw.records, row.subject.waits));
    let mut costs = Vec::new();
    for block in blocks(rounds, count) {
        let (mut ns, mut ops) = ([0.0; 2], [0.0; 2]);
        for round in block {
            for (arm, record) in round.iter().enumerate() {
                ns[arm] += record.ns * kept[arm](record);
                ops[arm] += record.ops as f64;
            }
        }
        if !ops.contains(&0.0) {
            costs.push((ns[0] / ops[0], ns[1] / ops[1]));
        }
    }
    paired::change(&costs, rows)
}

/// Uneven, and not because of one stray sample.
fn has_slow_path(row: &Row) -> bool {
    blocks(&row.raw.records, 2)
        .all(|half| ns_per_op(half, row.subject.waits).is_some_and(is_uneven))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, row};
    use crate::model::Verdict;

    fn arms(arms: Vec<Vec<Record>>) -> Vec<Row> {
        let arm = |(index, records)| {
            row(records).with(|own| own.subject.arm = Some(format!("arm{index}")))
        };
        arms.into_iter().enumerate().map(arm).collect()
    }

    fn compare(rows: &[Row]) -> (Vec<Comparison>, Vec<Warning>) {
        let mut warnings = Vec::new();
        let found = super::compare(&Vec::from_iter(rows), &[], &mut warnings);
        (found, warnings)
    }

    #[test]
    fn every_arm_is_held_against_the_first() {
        let rows = arms(
            [10.0, 10.0, 10.1, 10_000.0, 5.0]
                .map(|ns| records(100, ns))
                .into(),
        );
        let (found, warning) = compare(&rows);
        let verdicts: Vec<_> = found.iter().map(|c| c.verdict.to_string()).collect();
        assert_eq!(verdicts, ["same", "slower", "slower", "faster"]);
        assert_eq!(
            (found[2].baseline(), found[2].candidate()),
            ("arm0", "arm3")
        );
        assert_eq!(found[2].change.unwrap().median.round(), 999.0);
        assert_eq!(warning, []);
    }

    #[test]
    fn a_cheaper_usual_path_does_not_hide_a_dear_rare_one() {
        for (nth, verdict) in [(20, Verdict::Slower), (400, Verdict::Unresolved)] {
            let mut bursty = records(800, 9.0);
            bursty
                .iter_mut()
                .step_by(nth)
                .for_each(|r| r.ns *= nth as f64);
            let (found, _) = compare(&arms(vec![records(800, 10.0), bursty]));
            assert_eq!((found[0].verdict, found[0].by_mean), (verdict, true));
        }
    }

    #[test]
    fn a_mild_or_a_lone_slow_path_is_never_the_same() {
        let against = |nth: usize, factor: f64| {
            let mut bursty = records(800, 10.0);
            bursty.iter_mut().step_by(nth).for_each(|r| r.ns *= factor);
            let (found, warnings) = compare(&arms(vec![records(800, 10.0), bursty]));
            (
                found[0].verdict,
                warnings.iter().map(Warning::kind).collect::<String>(),
            )
        };
        assert_eq!(against(10, 2.0), (Verdict::Slower, String::new()));
        assert_eq!(
            against(800, 600.0),
            (Verdict::Unresolved, "means_differ".into())
        );
    }

    #[test]
    fn too_few_samples_say_how_many_it_takes() {
        let (found, warning) = compare(&arms(vec![records(6, 10.0), records(6, 20.0)]));
        assert_eq!(found[0].verdict, Verdict::Unresolved);
        assert!(warning[0].message.contains("--samples 22"));
    }

    #[test]
    fn an_arm_without_a_figure_gets_no_change() {
        let (found, _) = compare(&arms(vec![records(50, 10.0), records(50, 0.0)]));
        assert_eq!(
            (found[0].change, found[0].verdict),
            (None, Verdict::Unresolved)
        );
    }
}
