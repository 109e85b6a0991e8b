//! A matrix of CPU pairs, shaded by cost.

use maud::{Markup, html};

use super::pieces::{at, card, label};
use crate::format::number::time;
use crate::format::view::matrix::{self, Matrix};
use crate::format::view::warnings::Marks;
use crate::model::Report;

const MARGIN: f64 = 26.0;
const SIDE: f64 = 414.0;
const MAX_CELL: f64 = 69.0;
/// The least cell that has room for its figure, and for its CPU's number.
const FIGURE_CELL: f64 = 51.0;
const NUMBER_CELL: f64 = 17.0;
/// The darkest shade is at least this many times the lightest, so that noise stays pale.
const MIN_RATIO: f64 = 1.5;

pub(super) fn cards(report: &Report, marks: &Marks) -> Vec<Markup> {
    let card = |matrix: &Matrix| {
        let title = matrix.name() + &matrix.roles().unwrap_or_default();
        Some(card(
            label(&title, matrix.mark(marks).as_deref()),
            map(matrix)?,
        ))
    };
    matrix::all(report).iter().filter_map(card).collect()
}

fn map(matrix: &Matrix) -> Option<Markup> {
    let (least, most) = matrix.range()?;
    let most = most.max(MIN_RATIO * least);
    let shade = |ns: f64| 0.1 + 0.9 * (ns / least).ln() / (most / least).ln();
    let cell = (SIDE / matrix.cpus.len() as f64).min(MAX_CELL);
    let edge = |cpu: usize| MARGIN + cell * matrix.cpus.partition_point(|&c| c < cpu) as f64;
    let middle = |cpu: usize| edge(cpu) + cell / 2.0;
    let height = MARGIN + cell * matrix.cpus.len() as f64;
    let size = at(if cell > 8.0 { cell - 1.0 } else { cell + 0.05 });
    let cells = matrix
        .rows
        .keys()
        .filter_map(|&(a, b)| Some((a, b, matrix.ns(a, b)?)));
    Some(html! {
        svg.chart.heat viewBox={ "0 0 " (MARGIN + SIDE) " " (at(height)) } role="img"
            aria-label="time per operation by pair of CPUs" {
            @for &cpu in matrix.cpus.iter().step_by((NUMBER_CELL / cell).ceil() as usize) {
                text.middle x=(at(middle(cpu))) y=(MARGIN - 6.0) { (cpu) }
                text.end x=(MARGIN - 5.0) y=(at(middle(cpu) + 3.5)) { (cpu) }
            }
            @for (cpu, partner, ns) in cells {
                rect x=(at(edge(partner))) y=(at(edge(cpu))) width=(size) height=(size)
                    opacity=(format!("{:.2}", shade(ns))) {
                    title { (cpu) " with " (partner) ": " (time(ns)) }
                }
                @if cell >= FIGURE_CELL {
                    text.middle.figure x=(at(middle(partner))) y=(at(middle(cpu) + 3.5)) { (time(ns)) }
                }
            }
        }
        p.legend { (time(least)) i.ramp {} (time(most)) }
    })
}
