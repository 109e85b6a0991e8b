//! Sweeps over a step, and scaling over CPUs.

use maud::{Markup, html};

use super::axis::{Axis, Frame};
use super::bars;
use super::pieces::{COLOURS, at, card, colour, label, legend, sentences};
use super::point::{Point, family, is_sweep};
use crate::analysis::grouped;
use crate::format::number::{amount, count, throughput, time};
use crate::format::shown::own_runs;
use crate::format::view::Finding;
use crate::format::view::warnings::Marks;
use crate::model::{ConcurrentRun, Estimate, Key, Machine, Report};

/// Values that differ by more than this factor get a logarithmic axis.
const LOG_RATIO: f64 = 30.0;

struct Series {
    name: String,
    /// In the order of `x`.
    points: Vec<(f64, Estimate)>,
}

pub(super) fn sweeps(
    points: &[Point],
    marks: &Marks,
    trends: &[Finding],
    machine: &Machine,
) -> Vec<Markup> {
    let benchmarks = grouped(points, |&point| point.key.name);
    let sweeps = benchmarks.iter().filter(|points| is_sweep(points));
    sweeps
        .map(|points| sweep(points, marks, trends, machine))
        .collect()
}

fn sweep(points: &[&Point], marks: &Marks, trends: &[Finding], machine: &Machine) -> Markup {
    let name = points[0].key.name;
    let by_rate = points.iter().all(|point| point.gb_per_s.is_some());
    let (title, show): (_, fn(f64) -> String) = match by_rate {
        true => ("throughput", throughput),
        false => ("time per operation", time),
    };
    let series = |points: Vec<&&Point>| {
        let Key {
            arm,
            workers,
            role,
            phase,
            ..
        } = points[0].key;
        let workers = workers.map(|workers| format!("×{workers}"));
        let parts = [arm, workers.as_deref(), role, phase].into_iter().flatten();
        let placed = points.iter().filter_map(|point| {
            Some((
                point.key.step as f64,
                if by_rate { point.gb_per_s? } else { point.ns? },
            ))
        });
        Series::new(parts.collect::<Vec<_>>().join(" "), placed)
    };
    let all = grouped(points, |point| Key {
        step: 0,
        ..point.key
    });
    let all: Vec<Series> = all.into_iter().map(series).collect();
    let wholes: Vec<&Point> = points.iter().copied().filter(|p| p.is_whole()).collect();
    let steps = points.iter().map(|point| point.key.step);
    let mut rows = wholes.iter().flat_map(|point| &point.rows);
    let steps_are_bytes = rows.all(|row| row.bytes() == Some(row.step()));
    let caches = machine.cache_bytes().filter(|_| steps_are_bytes);
    let content = html! {
        @for some in all.chunks(COLOURS) {
            @let ys = || some.iter().flat_map(|series| &series.points).map(|(_, y)| y.median);
            @let frame = Frame { x: x_axis("step", some), y: y_axis(title, range(ys()), show) };
            (chart(&frame, some, show, html! {}, cache_lines(&frame, caches.unwrap_or_default())))
        }
        (sentences(trends, |other| other == name))
        details { summary { "Each step" } (bars::list(&wholes, family(name), marks)) }
    };
    card(
        label(
            name,
            marks.on_any(name, &Vec::from_iter(steps), None).as_deref(),
        ),
        content,
    )
}

fn cache_lines(frame: &Frame, sizes: &[u64]) -> Markup {
    html! {
        @for (level, &bytes) in (1..).zip(sizes) {
            (frame.landmark(bytes as f64, &format!("L{level}")))
        }
    }
}

pub(super) fn scaling(report: &Report, marks: &Marks) -> Vec<Markup> {
    let runs = own_runs(report).filter(|run| run.speedup().is_some());
    let sweeps = grouped(runs, |&run| (run.name(), run.step()));
    let card = |runs: &Vec<&ConcurrentRun>| {
        let key = Key::of_run(runs[0]);
        let arm = |runs: Vec<&&ConcurrentRun>| {
            let name = runs[0].arm().unwrap_or_default().to_owned();
            Series::new(name, runs.iter().filter_map(|run| speedup(run)))
        };
        let series = Vec::from_iter(grouped(runs, |run| run.arm()).into_iter().map(arm));
        let points = series.iter().flat_map(|one| &one.points);
        let [least, most] = range(points.map(|(_, y)| y.median));
        let workers = series[0].points.last().map_or(1.0, |point| point.0);
        // On like axes, perfect scaling is a straight line.
        let title = "speed-up";
        let frame = Frame {
            x: Axis::log("workers", 2.0, [1.0, workers], amount),
            y: Axis::log(title, 2.0, [least.min(1.0), most.max(workers)], amount),
        };
        let ends = [1.0, workers].map(|n| format!("{} {}", at(frame.x(n)), at(frame.y(n))));
        let ideal = html! { path.ideal d={ "M" (ends.join("L")) } {} };
        let mark = marks.on(key);
        card(
            label(&key.id(), mark.as_deref()),
            chart(&frame, &series, count, ideal, html! {}),
        )
    };
    sweeps.iter().map(card).collect()
}

/// With the interval of this run's throughput.
fn speedup(run: &ConcurrentRun) -> Option<(f64, Estimate)> {
    let rate = run.ops_per_s()?;
    let scale = run.speedup()? / rate.median;
    let speedup = Estimate {
        median: rate.median * scale,
        low: rate.low * scale,
        high: rate.high * scale,
        mean: rate.mean * scale,
    };
    Some((run.cpus().len() as f64, speedup))
}

impl Series {
    fn new(name: String, points: impl Iterator<Item = (f64, Estimate)>) -> Self {
        let mut points: Vec<_> = points.collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { name, points }
    }
}

fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::MAX, 0.0], |[least, most], value| {
        [least.min(value), most.max(value)]
    })
}

fn x_axis(title: &'static str, all: &[Series]) -> Axis {
    match range(
        all.iter()
            .flat_map(|series| &series.points)
            .map(|point| point.0),
    ) {
        [least, most] if least > 0.0 && most >= 8.0 * least => {
            Axis::log(title, 2.0, [least, most], binary)
        }
        [_, most] => Axis::linear(title, most, amount),
    }
}

fn y_axis(title: &'static str, [least, most]: [f64; 2], show: fn(f64) -> String) -> Axis {
    match least > 0.0 && most > LOG_RATIO * least {
        true => Axis::log(title, 10.0, [least, most], show),
        false => Axis::linear(title, 1.05 * most, show),
    }
}

/// A power of two, as `64` or `4Ki`.
fn binary(value: f64) -> String {
    let units = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let order = (value.log2() as usize / 10).min(units.len() - 1);
    amount(value / 1024_f64.powi(order as i32)) + units[order]
}

fn chart(
    frame: &Frame,
    all: &[Series],
    show: fn(f64) -> String,
    backdrop: Markup,
    landmarks: Markup,
) -> Markup {
    let place = |(x, y): &(f64, Estimate)| [at(frame.x(*x)), at(frame.y(y.median))];
    let names = all.iter().map(|series| series.name.clone()).enumerate();
    html! {
        (frame.around(html! {
            (backdrop)
            @for (index, series) in all.iter().enumerate() {
                g.curve.(colour(index)) {
                    polyline points={ @for point in &series.points { (place(point).join(",")) " " } } {}
                    path d={ @for (x, y) in &series.points { (frame.whisker(*x, y.low, y.high)) } } {}
                    @for point in &series.points {
                        @let [x, y] = place(point);
                        path.dot d={ "M" (x) " " (y) "h0" } { title { (point.0) ": " (show(point.1.median)) } }
                    }
                }
            }
        }, landmarks))
        (legend(names.filter(|(_, name)| !name.is_empty())))
    }
}
