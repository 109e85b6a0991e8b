//! What the charts draw: the cost of a row, or of all the workers of a role.

use crate::analysis::grouped;
use crate::format::number::cycles;
use crate::format::shown::{own_rows, place, runs_by_place};
use crate::format::view::trends::MIN_STEPS;
use crate::model::{ConcurrentRun, Estimate, Key, Report, RoleSummary, Row, ascending};

pub(super) struct Point<'a> {
    pub key: Key<'a>,
    pub ns: Option<Estimate>,
    pub gb_per_s: Option<Estimate>,
    /// With its mark, if estimated.
    pub cycles: Option<String>,
    pub rows: Vec<&'a Row>,
}

impl<'a> Point<'a> {
    pub fn of_row(row: &'a Row) -> Self {
        Self {
            key: Key::of_row(row),
            ns: row.figures.ns_per_op,
            gb_per_s: row.figures.gb_per_s,
            cycles: row
                .figures
                .cycles_per_op
                .map(|c| cycles(c.median, row.figures.cycles_source)),
            rows: vec![row],
        }
    }

    fn of_role(run: &'a ConcurrentRun, role: &'a RoleSummary, rows: Vec<&'a Row>) -> Self {
        Self {
            key: Key::of_role(run, role),
            ns: role.ns_per_op,
            gb_per_s: role.gb_per_s,
            cycles: role
                .cycles_per_op
                .map(|c| cycles(c.median, role.cycles_source)),
            rows,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.key.phase.is_none()
    }
}

/// A point for each single row, and for each role and phase of a concurrent run.
pub(super) fn summaries(report: &Report) -> Vec<Point<'_>> {
    let runs = runs_by_place(report);
    let rows = own_rows(report).filter(|row| !row.is_pairwise());
    let mut points = Vec::new();
    for rows in grouped(rows, |&row| place(row)) {
        let Some(run) = runs.get(&place(rows[0])) else {
            points.extend(rows.into_iter().map(Point::of_row));
            continue;
        };
        // Both are in the order of first appearance.
        let roles = grouped(rows, |&row| (row.role(), row.phase()));
        let roles = run.roles().iter().zip(roles);
        points.extend(roles.map(|(role, rows)| Point::of_role(run, role, rows)));
    }
    points
}

/// What comes before the first `/`. Names without one are a family together.
pub(super) fn family(name: &str) -> &str {
    name.split_once('/').map_or("", |(family, _)| family)
}

/// The whole path on one line, less the family that its card names.
pub(super) fn short_name(path: &[String], family: &str) -> String {
    let name = path.join(" ");
    let rest = name
        .strip_prefix(family)
        .and_then(|rest| rest.strip_prefix('/'));
    rest.filter(|_| !family.is_empty())
        .unwrap_or(&name)
        .to_owned()
}

pub(super) fn is_sweep(benchmark: &[&Point]) -> bool {
    ascending(benchmark.iter().map(|point| point.key.step)).len() >= MIN_STEPS
}
