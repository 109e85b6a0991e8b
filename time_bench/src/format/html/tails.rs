//! The distribution of single operations' times, drawn so that the tail shows.

use maud::{Markup, html};

use super::axis::{Axis, Frame};
use super::pieces::{COLOURS, at, card, colour, label, legend};
use super::point::Point;
use crate::analysis::{grouped, latency};
use crate::format::number::time;
use crate::format::view::warnings::Marks;
use crate::model::Histogram;

/// Points in each tenfold of rarity.
const STEPS: f64 = 24.0;

pub(super) fn cards(points: &[Point], marks: &Marks) -> Vec<Markup> {
    let mut cards = Vec::new();
    for run in grouped(points, |&point| point.key.run()) {
        let curves = Vec::from_iter(run.iter().filter_map(|point| curve(point)));
        let key = run[0].key;
        for some in curves.chunks(COLOURS) {
            let mark = marks.on(key);
            cards.push(card(label(&key.heading(), mark.as_deref()), chart(some)));
        }
    }
    cards
}

struct Curve {
    name: String,
    /// One operation in so many takes longer than so many nanoseconds.
    points: Vec<(f64, f64)>,
}

/// It ends where fewer than ten operations are left, as the percentiles do.
fn curve(point: &Point) -> Option<Curve> {
    let all = Histogram::sum(latency::counted(&point.rows))?;
    let last = (all.operations() as f64 / 10.0).log10() * STEPS;
    let mut points = Vec::new();
    for step in 0..=last as u32 {
        let rarity = 10_f64.powf(f64::from(step) / STEPS);
        points.push((rarity, all.percentile(1.0 - 1.0 / rarity)?.max(0.1)));
    }
    let name = point.key.path()[1..].join(" ");
    (points.len() > 1).then_some(Curve { name, points })
}

fn chart(curves: &[Curve]) -> Markup {
    let (mut rarest, mut least_ns, mut most_ns) = (1.0_f64, f64::MAX, 0.0_f64);
    for &(rarity, ns) in curves.iter().flat_map(|curve| &curve.points) {
        (rarest, least_ns, most_ns) = (rarest.max(rarity), least_ns.min(ns), most_ns.max(ns));
    }
    let frame = Frame {
        x: Axis::log("percentile", 10.0, [1.0, rarest], percentile),
        y: Axis::log("latency", 10.0, [least_ns, most_ns], time),
    };
    let names = curves.iter().map(|curve| curve.name.clone()).enumerate();
    html! {
        (frame.around(html! {
            @for (index, curve) in curves.iter().enumerate() {
                g.curve.(colour(index)) {
                    polyline points={ @for &(rarity, ns) in &curve.points {
                        (at(frame.x(rarity))) "," (at(frame.y(ns))) " "
                    } } {}
                }
            }
        }, html! {}))
        (legend(names.filter(|(_, name)| !name.is_empty())))
    }
}

/// 1000 as `p99.9`.
fn percentile(rarity: f64) -> String {
    let decimals = (rarity.log10().round() as usize).saturating_sub(2);
    format!("p{:.decimals$}", 100.0 - 100.0 / rarity)
}
