//! What the pairs of one benchmark come to.

use std::collections::HashSet;

use crate::analysis::analyse;
use crate::analysis::between::{Basis, compare_runs, shared_roles};
use crate::analysis::concurrent::average_cost;
use crate::analysis::tails::stretch_p99_ns;
use crate::harness::driver::{Benchmark, NEW, OLD, Pairing};
use crate::model::{Cost, Design, Key, Report, Samples, Series};
use crate::run::protocol::Measured;

/// How many comparisons it gives.
pub(super) fn rows_of(benchmark: &Benchmark) -> usize {
    fn roles(first: &Measured) -> HashSet<Key<'_>> {
        let keys = first.samples.series.iter().map(|one| Key::of(&one.subject));
        keys.map(Key::without_worker).collect()
    }
    let both = benchmark.firsts().map(|firsts| firsts.map(roles));
    both.map_or(0, |[old, new]| old.intersection(&new).count())
}

/// What a comparison takes in. Each adds to the one before, and a plan settles them in this order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Pairs,
    Stretches,
    Layout,
}

/// As part of a report with `rows` comparisons.
pub(crate) fn compared(benchmark: &Benchmark, rows: usize, scope: Scope) -> Report {
    let has_moved_code = benchmark.has_moved_code && scope == Scope::Layout;
    let design = match benchmark.pairing {
        Pairing::WholeProcesses => Design::Alternating,
        _ => Design::Turns,
    };
    let [mut old, mut new] = [OLD, NEW].map(|side| analyse(samples_of(benchmark, side, scope)));
    if benchmark.firsts().is_none() {
        // A side that measured nothing has no context to differ in.
        old.0.context.extend(new.0.context.clone());
        new.0.context.clone_from(&old.0.context);
    }
    let mut report = compare_runs(
        old,
        new,
        Basis {
            design,
            rows,
            has_moved_code,
        },
    );
    show_unsliced_costs(benchmark, &mut report);
    for comparison in &mut report.0.comparisons {
        comparison.between.clone_from(&benchmark.between);
    }
    report
}

/// One side's pairs, after its first run. That had no partner, so its records count only for rows
/// that no pair has.
fn samples_of(benchmark: &Benchmark, side: usize, scope: Scope) -> Vec<Samples> {
    let side = &benchmark.sides[side];
    let mut first =
        (side.first.as_ref()).map_or_else(|| Report::new().into(), |first| first.samples.clone());
    let paired = side.further.iter().flat_map(|samples| &samples.series);
    let paired = HashSet::<Key>::from_iter(paired.map(|series| Key::of(&series.subject)));
    for series in &mut first.series {
        let key = Key::of(&series.subject);
        let is_same = |other: &&Series| Key::of(&other.subject) == key;
        series.raw.stretch_p99_ns = Vec::from_iter(stretch_p99_ns(series));
        for other in side
            .stretches
            .iter()
            .flat_map(|own| &own.series)
            .filter(is_same)
        {
            series.raw.stretches.extend_from_slice(&other.raw.stretches);
            series.raw.stretch_p99_ns.extend(stretch_p99_ns(other));
        }
        if scope == Scope::Pairs {
            series.raw.stretches.clear();
            series.raw.stretch_p99_ns.clear();
        }
        let counted = side
            .counted
            .iter()
            .flat_map(|own| &own.series)
            .find(is_same);
        series.given.instructions = counted.and_then(|other| other.given.instructions);
        if paired.contains(&Key::of(&series.subject)) {
            series.raw.records.clear();
            series.raw.histograms.clear();
            series.raw.untrained_trials.clear();
            series.raw.started_ms.clear();
        }
    }
    first.notes.extend(side.notes.iter().cloned());
    [vec![first], side.further.clone()].concat()
}

/// Slices add to both sides' times alike, which leaves the change right and the costs too high.
fn show_unsliced_costs(benchmark: &Benchmark, report: &mut Report) {
    let rows = report.results().iter();
    let sliced = rows.filter(|row| row.records().iter().any(|record| record.slices > 0));
    let sliced = HashSet::<String>::from_iter(sliced.map(|row| Key::of_role_in(row).label()));
    let Some(firsts) = benchmark.firsts().filter(|_| !sliced.is_empty()) else {
        return;
    };
    let [old, new] = firsts.map(|first| analyse(vec![first.samples.clone()]));
    for (old, new) in shared_roles(&old.0, &new.0) {
        let key = Key::of_role_in(new[0]);
        let mut comparisons = report.0.comparisons.iter_mut();
        if let Some(found) = comparisons.find(|c| Key::of_comparison(c) == key)
            && sliced.contains(&key.label())
        {
            for (cost, rows) in [
                (&mut found.baseline_cost, old),
                (&mut found.candidate_cost, new),
            ] {
                let whole = average_cost(&rows);
                *cost = Cost {
                    ns_per_op: whole.ns_per_op,
                    tsc_per_op: whole.tsc_per_op,
                    cycles_per_op: whole.cycles_per_op,
                    cycles_source: whole.cycles_source,
                    ..*cost
                };
            }
        }
    }
}
