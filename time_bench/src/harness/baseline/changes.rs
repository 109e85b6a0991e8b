//! What a comparison with an earlier build adds to a run's own report.

use crate::analysis::concurrent::average_cost;
use crate::harness::driver::{Benchmark, NEW};
use crate::harness::options::Options;
use crate::model::{Amounts, Comparison, Cost, Key, Kind, Report, Warning};

/// The comparisons, without the two sides' rows or what the run's own report says already.
pub(super) fn changes_only(
    Report(mut both): Report,
    own_report: &Report,
    measured: &[Benchmark],
    options: &Options,
    title: &str,
) -> Report {
    let is_named = options.baseline.is_some();
    let mut changes = Report::new();
    changes.set_context("compared with", title);
    for mut warning in both.warnings {
        let own = measured.iter().find(|one| Some(&*one.id) == warning.name());
        // The run has found that it fails anyway, or that it cannot be run twice.
        let is_known = own.is_some_and(|one| !one.is_sound());
        let has_failed = own.is_some_and(|one| !one.sides[NEW].notes.is_empty());
        let is_gated = options.gate.has_threshold();
        warning.kind = match warning.kind {
            Kind::Failed if !is_known || is_gated && !has_failed => Kind::Failed,
            // A gate on the saved run must see what it could not look at.
            kind if kind.is_shortfall() && is_named => Kind::NotCompared,
            kind if kind.is_gap() => Kind::BaselineIncomplete,
            kind @ (Kind::WholeProcesses
            | Kind::StraddlesThreshold
            | Kind::SettingsDiffer
            | Kind::MeansDiffer) => {
                changes.add_warnings([Warning { kind, ..warning }]);
                continue;
            }
            _ => continue,
        };
        warning.message = format!("not compared with {title}: {}", warning.message);
        changes.add_warnings([warning]);
    }
    for comparison in &mut both.comparisons {
        to_scale_of(own_report, comparison);
    }
    (changes.0.comparisons, changes.0.added, changes.0.removed) =
        (both.comparisons, both.added, both.removed);
    changes
}

/// Turns are taken whatever else shares the core. So that a table does not show two costs for one
/// build, the new one's is the run's own, and the old one's is scaled alike.
fn to_scale_of(own_report: &Report, comparison: &mut Comparison) {
    let key = Key::of_comparison(comparison);
    let rows = own_report
        .results()
        .iter()
        .filter(|row| Key::of_role_in(row) == key);
    let rows = Vec::from_iter(rows);
    let (Some(change), false) = (comparison.change, rows.is_empty()) else {
        return;
    };
    let (own, per_amount) = (average_cost(&rows), Amounts::factor(comparison.amounts));
    if let (Some(found), Some(own)) = (&mut comparison.untrained, rows[0].untrained_ns_per_op()) {
        found.baseline_ns = own.median * per_amount / (1.0 + found.change.median);
    }
    for (cost, factor) in [
        (
            &mut comparison.baseline_cost,
            per_amount / (1.0 + change.median),
        ),
        (&mut comparison.candidate_cost, 1.0),
    ] {
        let [ns_per_op, tsc_per_op, cycles_per_op] =
            [own.ns_per_op, own.tsc_per_op, own.cycles_per_op]
                .map(|figure| figure.map(|figure| figure.times(factor)));
        *cost = Cost {
            ns_per_op,
            tsc_per_op,
            cycles_per_op,
            cycles_source: own.cycles_source,
            ..*cost
        };
    }
}
