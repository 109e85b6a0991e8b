//! Brings a run that an earlier release saved up to date. No other code knows of those releases.

use crate::model::{Contents, Design, Record};

/// Counts the times that analysis has come to rely on keys which earlier files lack. Those files
/// have no `revision`.
pub(super) const REVISION: u64 = 1;

/// Their samples show these again, or show that pooling has mended them.
const DERIVED: [&str; 4] = [
    "disturbed_core",
    "latency_disturbed",
    "unfair",
    "arms_sleep",
];

pub(super) fn add_revision_1(run: &mut Contents) {
    let has_sides = run.results.iter().any(|row| row.side().is_some());
    for row in &mut run.results {
        // Later releases note the warm-up, except in turns. Kernel logs have no reference chain.
        let has_chain = |record: &Record| record.cycle_ns.is_some() && record.turn.is_none();
        row.raw.first_release = row.raw.warm_up_ns.is_none() && row.records().iter().any(has_chain);
    }
    for comparison in &mut run.comparisons {
        // The first release compared either the arms of one run, or two runs taken apart.
        if comparison.design.is_none() {
            comparison.of_arms = !has_sides;
            comparison.design = Some(if has_sides {
                Design::Apart
            } else {
                Design::Turns
            });
        }
    }
    for warning in &mut run.warnings {
        warning.derived = !has_sides && DERIVED.contains(&warning.kind());
    }
}
