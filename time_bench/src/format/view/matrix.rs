//! Pairwise runs, as a matrix of CPUs.

use super::section::{Cell, Column, Line, Section};
use super::warnings::Marks;
use crate::analysis::grouped;
use crate::format::number::{count, time_unit};
use crate::format::shown::own_rows;
use crate::model::{Key, Report, Row, SortedMap, ascending};

pub(in crate::format) struct Matrix<'a> {
    /// By the worker's CPU, then its partner's. Roles are never averaged, so each half has one.
    pub rows: SortedMap<(usize, usize), &'a Row>,
    pub cpus: Vec<usize>,
    key: Key<'a>,
}

pub(in crate::format) fn all(report: &Report) -> Vec<Matrix<'_>> {
    let rows = own_rows(report).filter(|row| row.is_pairwise());
    let benchmarks = grouped(rows, |&row| (row.name(), row.step(), row.phase()));
    benchmarks.iter().map(|rows| Matrix::of(rows)).collect()
}

impl<'a> Matrix<'a> {
    fn of(rows: &[&'a Row]) -> Self {
        let key = Key::of_row(rows[0]);
        let placed = rows
            .iter()
            .filter_map(|&row| Some(((row.cpu()?, Key::of_row(row).partner()?), row)));
        let rows: SortedMap<_, _> = placed.collect();
        let cpus = ascending(rows.keys().flat_map(|&(a, b)| [a, b]));
        Self { rows, cpus, key }
    }

    pub fn name(&self) -> String {
        let phase = self.key.phase.map(|phase| format!(" {phase}"));
        self.key.id() + &phase.unwrap_or_default()
    }

    pub fn mark(&self, marks: &Marks) -> Option<String> {
        marks.on(self.key)
    }

    pub fn ns(&self, cpu: usize, partner: usize) -> Option<f64> {
        Some(self.rows.get(&(cpu, partner))?.figures.ns_per_op?.median)
    }

    /// The cheapest and the dearest.
    pub fn range(&self) -> Option<(f64, f64)> {
        let all = || self.rows.keys().filter_map(|&(a, b)| self.ns(a, b));
        all().reduce(f64::min).zip(all().reduce(f64::max))
    }

    /// Which role each half shows, if the halves differ.
    pub fn roles(&self) -> Option<String> {
        let half = |is_upper: bool| {
            let mut rows = self.rows.iter().filter(|((a, b), _)| (a < b) == is_upper);
            let role = rows.next()?.1.role();
            role.filter(|_| rows.all(|(_, row)| row.role() == role))
        };
        let (upper, lower) = (half(true)?, half(false)?);
        (upper != lower).then(|| format!(" ({upper} above the diagonal, {lower} below)"))
    }

    pub(super) fn section(&self, marks: &Marks) -> Section {
        let (scale, unit) = time_unit(self.range().map_or(1.0, |(least, _)| least));
        // Three characters a cell let 24 CPUs fit across a terminal.
        let show = |ns: f64| match ns / scale {
            value if self.cpus.len() <= 12 => count(value),
            value @ ..9.95 => format!("{value:.1}"),
            value @ ..9999.5 => format!("{value:.0}"),
            value => count(value),
        };
        let line = |&cpu: &usize| Line {
            depth: 0,
            label: cpu.to_string(),
            mark: None,
            cells: (self.cpus.iter())
                .map(|&partner| self.ns(cpu, partner).map(show).map(Cell::plain))
                .collect(),
        };
        let mark = self.mark(marks);
        let title = format!(
            "{}{}:{unit} per operation on the row's CPU, paired with the column's{}",
            self.name(),
            mark.map_or(String::new(), |mark| format!(" {mark}")),
            self.roles().unwrap_or_default()
        );
        let column = |cpu: &usize| Column::tight(cpu.to_string());
        Section {
            title,
            corner: "cpu",
            columns: self.cpus.iter().map(column).collect(),
            lines: self.cpus.iter().map(line).collect(),
        }
    }
}
