//! A line for each result as it comes in, for someone who is watching.

use super::number::{cycles, time};
use crate::analysis::concurrent::average_cost;
use crate::analysis::grouped;
use crate::model::{Key, Report};

/// These have no interval, as further processes are still to come.
pub(crate) fn first_figures(report: &Report) -> Vec<String> {
    let wholes = report
        .results()
        .iter()
        .filter(|row| row.phase().is_none() && !row.is_pairwise());
    let mut lines = Vec::new();
    for rows in grouped(wholes, |&row| Key::of_role_in(row)) {
        let (cost, label) = (average_cost(&rows), Key::of_role_in(rows[0]).label());
        let ns = cost.ns_per_op.map_or("-".into(), |ns| time(ns.median));
        let core = cost
            .cycles_per_op
            .map(|core| cycles(core.median, cost.cycles_source) + " cycles");
        lines.push(format!(
            "{label:48} {ns:>10} {:>16}",
            core.unwrap_or_default()
        ));
    }
    lines
}
