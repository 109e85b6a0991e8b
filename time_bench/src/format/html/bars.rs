//! Costs as bars with their intervals, and the samples behind them.

use maud::{Markup, html};

use super::axis::{Axis, Frame};
use super::pieces::{at, card, colour, label, legend, percent};
use super::point::{Point, family, is_sweep, short_name};
use crate::analysis::grouped;
use crate::format::number::{throughput, time};
use crate::format::shown::{own_rows, place};
use crate::format::view::warnings::Marks;
use crate::model::{Estimate, Key, Report, Row};

/// A run of more workers gets a chart of its own, and a bar for each role among the others.
const MAX_WORKERS_LISTED: usize = 4;
const BINS: usize = 48;
/// The histogram's ends, over the median.
const SPAN: [f64; 2] = [0.7, 2.0];

pub(super) fn families(points: &[Point], marks: &Marks) -> Vec<Markup> {
    let benchmarks = grouped(points, |&point| point.key.name);
    let unswept = benchmarks.into_iter().filter(|all| !is_sweep(all));
    let wholes = unswept.flatten().filter(|point| point.is_whole());
    let families = grouped(wholes, |&point| family(point.key.name));
    let card = |points: &Vec<&Point>| {
        let family = family(points[0].key.name);
        card(label(family, None), list(points, family, marks))
    };
    families.iter().map(card).collect()
}

/// Bars on one scale, with a bar for each worker of a small run.
pub(super) fn list(points: &[&Point], family: &str, marks: &Marks) -> Markup {
    let is_small = |point: &Point| point.key.workers.is_some_and(|n| n <= MAX_WORKERS_LISTED);
    let workers: Vec<Vec<Point>> = (points.iter())
        .map(|point| match is_small(point) {
            true => point.rows.iter().copied().map(Point::of_row).collect(),
            false => Vec::new(),
        })
        .collect();
    let bars = points
        .iter()
        .zip(&workers)
        .flat_map(|(&point, workers)| workers.iter().chain(workers.is_empty().then_some(point)));
    let bars: Vec<&Point> = bars.collect();
    let longest = scale(bars.iter().filter_map(|bar| bar.ns));
    html! {
        div.bars { @for point in bars {
            span.name { (label(&short_name(&point.key.path(), family), marks.on(point.key).as_deref())) }
            @if let Some(ns) = point.ns {
                span { (time(ns.median)) }
                span.quiet { @if let Some(cycles) = &point.cycles { (cycles) " cyc" } }
                svg.bar {
                    title { (described(point, ns)) }
                    rect width=(percent(ns.median / longest)) y="2" height="12" {}
                    line.whisker x1=(percent(ns.low / longest)) x2=(percent(ns.high / longest))
                        y1="8" y2="8" {}
                }
                (histogram(&point.rows, ns.median))
            } @else {
                span { "-" } span {} span {} span {}
            }
        } }
    }
}

/// One wild interval must not flatten every bar, so a whisker may run off the end.
fn scale(estimates: impl Iterator<Item = Estimate>) -> f64 {
    estimates.fold(0.0, |most, ns| most.max(ns.high.min(1.25 * ns.median)))
}

fn described(point: &Point, ns: Estimate) -> String {
    let [median, low, high, mean] = [ns.median, ns.low, ns.high, ns.mean].map(time);
    let rate = point
        .gb_per_s
        .map(|rate| format!(", {}", throughput(rate.median)));
    format!(
        "{median} ({low} to {high}), mean {mean}{}",
        rate.unwrap_or_default()
    )
}

fn histogram(rows: &[&Row], median: f64) -> Markup {
    let bin = |ratio: f64| (ratio / SPAN[0]).ln() / (SPAN[1] / SPAN[0]).ln() * BINS as f64;
    let mut counts = [0_usize; BINS];
    let records = rows.iter().flat_map(|row| row.records());
    for ns in records.filter_map(|record| record.per_op(record.ns())) {
        counts[(bin(ns / median) as usize).min(BINS - 1)] += 1;
    }
    let (samples, most) = (
        counts.iter().sum::<usize>(),
        counts.iter().max().map_or(1, |&n| n),
    );
    // By the square root, so that a rare slow path still shows beside the peak.
    let column = |(bin, &count): (usize, &usize)| {
        let height = (16.0 * (count as f64 / most as f64).sqrt()).ceil();
        (count > 0).then(|| format!("M{bin}.5 16v-{height}"))
    };
    let path: String = counts.iter().enumerate().filter_map(column).collect();
    html! {
        svg.samples viewBox={ "0 0 " (BINS) " 16" } preserveAspectRatio="none" {
            @if samples > 1 { title { (samples) " samples" } path d=(path) {} }
        }
    }
}

pub(super) fn large_runs(report: &Report, marks: &Marks) -> Vec<Markup> {
    let is_large = |row: &&Row| {
        row.cpus()
            .is_some_and(|cpus| cpus.len() > MAX_WORKERS_LISTED)
    };
    let wholes = own_rows(report).filter(|row| row.phase().is_none());
    let runs = grouped(wholes.filter(is_large), |&row| place(row));
    let card = |rows: &Vec<&Row>| {
        let key = Key::of_row(rows[0]);
        let mark = marks.on(key);
        let title = Key {
            arm: key.arm,
            ..key.run()
        }
        .label();
        card(label(&title, mark.as_deref()), columns(rows))
    };
    runs.iter().map(card).collect()
}

fn columns(rows: &[&Row]) -> Markup {
    let cpu = |row: &Row| row.cpu().map_or(String::new(), |cpu| cpu.to_string());
    let frame = Frame {
        x: Axis::slots("CPU", rows.iter().map(|row| cpu(row)).collect()),
        y: Axis::linear(
            "time per operation",
            scale(rows.iter().filter_map(|row| row.figures.ns_per_op)),
            time,
        ),
    };
    let width = 0.8 * (frame.x(0.5) - frame.x(-0.5));
    let roles = grouped((0..).map(f64::from).zip(rows), |&(_, row)| row.role());
    let timed = || {
        (0..)
            .map(f64::from)
            .zip(rows)
            .filter_map(|(slot, row)| Some((slot, row.figures.ns_per_op?)))
    };
    let whiskers: String = timed()
        .map(|(slot, ns)| frame.whisker(slot, ns.low, ns.high))
        .collect();
    let names = roles.iter().enumerate();
    let names = names.filter_map(|(series, rows)| Some((series, rows[0].1.role()?.to_owned())));
    html! {
        (frame.around(html! {
            @for (series, workers) in roles.iter().enumerate() {
                g.columns.(colour(series)) stroke-width=(at(width)) {
                    @for (slot, row) in workers { @if let Some(ns) = row.figures.ns_per_op {
                        path d=(frame.whisker(*slot, 0.0, ns.median)) {
                            title { "cpu " (cpu(row)) ": " (time(ns.median)) }
                        }
                    } }
                }
            }
            path.whisker d=(whiskers) stroke-width="1.5" {}
        }, html! {}))
        (legend(names))
    }
}
