//! The frame of a chart: two axes with round ticks.

use maud::{Markup, html};

use super::pieces::{at, percent};

/// Upright measures are in pixels, and those across in thousandths of the width. So a chart fits
/// any page, and its text keeps its size.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 240.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = HEIGHT - 34.0;
/// Of more ticks than this, a narrow chart names only every other one.
const MAX_NARROW_TICKS: usize = 5;
const MAX_TICKS: usize = 8;

pub(super) struct Axis {
    title: &'static str,
    low: f64,
    high: f64,
    is_log: bool,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From 0 to a round number at or above `most`.
    pub fn linear(title: &'static str, most: f64, show: fn(f64) -> String) -> Self {
        let most = if most > 0.0 { most } else { 1.0 };
        let power = 10_f64.powf((most / 5.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter();
        let step = (steps.into_iter().find(|step| most / step <= 5.0)).unwrap_or(10.0 * power);
        let count = (most / step).ceil().min(5.0) as u32;
        let ticks = (0..=count).map(|tick| f64::from(tick) * step);
        Self::new(
            title,
            [0.0, f64::from(count) * step],
            false,
            ticks.collect(),
            show,
        )
    }

    /// From one power of `base` to another, around positive values.
    pub fn log(
        title: &'static str,
        base: f64,
        [least, most]: [f64; 2],
        show: fn(f64) -> String,
    ) -> Self {
        let exponent = |value: f64| value.log(base).clamp(-99.0, 99.0);
        let first = (exponent(least) + 1e-9).floor() as i32;
        let last = ((exponent(most) - 1e-9).ceil() as i32).max(first + 1);
        let ticks = (first..=last).map(|exponent| base.powi(exponent));
        Self::new(
            title,
            [base.powi(first), base.powi(last)],
            true,
            ticks.collect(),
            show,
        )
    }

    /// A slot for each name, whose middle is at the name's index.
    pub fn slots(title: &'static str, names: Vec<String>) -> Self {
        Self {
            title,
            low: -0.5,
            high: names.len() as f64 - 0.5,
            is_log: false,
            ticks: (0..).map(f64::from).zip(names).collect(),
        }
    }

    fn new(
        title: &'static str,
        [low, high]: [f64; 2],
        is_log: bool,
        ticks: Vec<f64>,
        show: fn(f64) -> String,
    ) -> Self {
        let ticks = ticks
            .into_iter()
            .map(|tick| (tick, without_zeros(&show(tick))));
        Self {
            title,
            low,
            high,
            is_log,
            ticks: ticks.collect(),
        }
    }

    fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| {
            if self.is_log {
                value.max(self.low).ln()
            } else {
                value
            }
        };
        let share = (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low));
        share.clamp(0.0, 1.0)
    }

    fn shown_ticks(&self) -> impl Iterator<Item = &(f64, String)> {
        (self.ticks.iter()).step_by(self.ticks.len().div_ceil(MAX_TICKS).max(1))
    }

    fn caption(&self) -> String {
        format!(
            "{}{}",
            self.title,
            if self.is_log { " (log scale)" } else { "" }
        )
    }
}

/// `20.00 ns` as `20 ns`.
fn without_zeros(figure: &str) -> String {
    let end = figure.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, unit) = figure.split_at(end.unwrap_or(figure.len()));
    match number.contains('.') {
        true => format!(
            "{}{unit}",
            number.trim_end_matches('0').trim_end_matches('.')
        ),
        false => figure.to_owned(),
    }
}

pub(super) struct Frame {
    pub x: Axis,
    pub y: Axis,
}

impl Frame {
    pub fn x(&self, value: f64) -> f64 {
        self.x.share(value) * WIDTH
    }

    pub fn y(&self, value: f64) -> f64 {
        BOTTOM - self.y.share(value) * (BOTTOM - TOP)
    }

    /// The path of an upright line at `x`.
    pub fn whisker(&self, x: f64, low: f64, high: f64) -> String {
        format!(
            "M{} {}V{}",
            at(self.x(x)),
            at(self.y(low)),
            at(self.y(high))
        )
    }

    /// A named upright line, if `x` is on the axis.
    pub fn landmark(&self, x: f64, name: &str) -> Markup {
        let across = percent(self.x.share(x));
        html! {
            @if (self.x.low..=self.x.high).contains(&x) {
                line.ideal x1=(across) x2=(across) y1=(TOP) y2=(BOTTOM) {}
                text.middle x=(across) y=(TOP - 3.0) { (name) }
            }
        }
    }

    /// `marks` are stretched to the page's width, and so must hold no text.
    pub fn around(&self, marks: Markup, landmarks: Markup) -> Markup {
        let is_crowded = self.x.shown_ticks().count() > MAX_NARROW_TICKS;
        html! {
            svg.chart.plot height=(HEIGHT) role="img"
                aria-label={ (self.y.title) " by " (self.x.title) } {
                @for (value, name) in self.y.shown_ticks() {
                    @let y = self.y(*value);
                    line.grid x2="100%" y1=(at(y)) y2=(at(y)) {}
                    text.end x="-6" y=(at(y + 3.5)) { (name) }
                }
                @for (place, (value, name)) in self.x.shown_ticks().enumerate() {
                    text.middle.minor[is_crowded && place % 2 == 1]
                        x=(percent(self.x.share(*value))) y=(BOTTOM + 15.0) { (name) }
                }
                text x="-56" y="11" { (self.y.caption()) }
                text.middle x="50%" y=(HEIGHT - 4.0) { (self.x.caption()) }
                (landmarks)
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" { (marks) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::number::time;

    fn names(axis: &Axis) -> Vec<&str> {
        axis.shown_ticks().map(|tick| tick.1.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        let linear = Axis::linear("", 1300.0, time);
        assert_eq!(names(&linear), ["0 ns", "500 ns", "1 µs", "1.5 µs"]);
        assert_eq!(linear.share(750.0), 0.5);
        let log = Axis::log("", 10.0, [2.0, 1000.0], time);
        assert_eq!(names(&log), ["1 ns", "10 ns", "100 ns", "1 µs"]);
        assert_eq!([log.share(0.0), log.share(1000.0)], [0.0, 1.0]);
    }
}
