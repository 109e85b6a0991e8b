//! Where a benchmark's time goes, as a stacked bar of its phases.

use std::collections::HashMap;

use maud::{Markup, html};

use super::pieces::{card, colour, label, legend, percent};
use super::point::{Point, family, short_name};
use crate::analysis::grouped;
use crate::format::number::{throughput, time};
use crate::format::text::plain;
use crate::format::view::warnings::Marks;
use crate::model::Key;

pub(super) fn cards(points: &[Point], marks: &Marks) -> Vec<Markup> {
    let phases = points.iter().filter(|point| !point.is_whole());
    let families = grouped(phases, |&point| family(point.key.name));
    families
        .iter()
        .map(|phases| stacks(phases, marks))
        .collect()
}

fn whole<'a>(point: &Point<'a>) -> Key<'a> {
    Key {
        phase: None,
        ..point.key
    }
}

fn ns(point: &Point) -> f64 {
    point.ns.map_or(0.0, |ns| ns.median)
}

/// The stacks of a card share one scale, and a phase has one colour in all of them.
fn stacks(phases: &[&Point], marks: &Marks) -> Markup {
    let family = family(phases[0].key.name);
    let by_name = grouped(phases, |point| point.key.phase).into_iter();
    let series: HashMap<_, usize> = by_name.map(|all| all[0].key.phase).zip(0..).collect();
    let stacks = grouped(phases.iter().copied(), |point| whole(point));
    let totals = stacks
        .iter()
        .map(|stack| stack.iter().map(|point| ns(point)).sum());
    let longest = totals.fold(0.0, f64::max);

    let stack = |stack: &[&Point]| {
        let key = whole(stack[0]);
        let starts = stack.iter().scan(0.0, |end, point| {
            Some(std::mem::replace(end, *end + ns(point)))
        });
        let mark = marks.on(key);
        html! {
            p.name { (label(&short_name(&key.path(), family), mark.as_deref())) }
            svg.stack { @for (point, start) in stack.iter().zip(starts) {
                rect class=(colour(series[&point.key.phase])) x=(percent(start / longest))
                    width=(percent(ns(point) / longest)) height="100%" {
                    title { (plain(&described(point))) }
                }
            } }
            (legend(stack.iter().map(|point| (series[&point.key.phase], described(point)))))
        }
    };
    card(
        label(family, None),
        html! { @for phases in &stacks { (stack(phases)) } },
    )
}

fn described(point: &Point) -> String {
    let time = point.ns.map_or("-".into(), |ns| time(ns.median));
    let rate = point
        .gb_per_s
        .map(|rate| format!(", {}", throughput(rate.median)));
    format!(
        "{} {time}{}",
        point.key.phase.unwrap_or_default(),
        rate.unwrap_or_default()
    )
}
