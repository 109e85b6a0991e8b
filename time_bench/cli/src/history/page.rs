//! Histories as one offline page, with a chart for each row.

use maud::{Markup, html};
use time_bench::Report;
use time_bench::internal::{change, html_page, plain};

use super::findings::{History, Point};
use super::text;

const HEIGHT: f64 = 220.0;
const MARGIN: f64 = 22.0;
/// A chart spans at least this much to each side, so that noise does not look like a trend.
const LEAST_REACH: f64 = 0.02;

pub fn render(report: &Report, histories: &[History]) -> String {
    let mut ordered = Vec::from_iter(histories);
    ordered.sort_by_key(|history| history.steps.is_empty() && !history.gradual);
    let body = html! {
        header {
            h1 { "time_bench history" }
            p.quiet {
                "Each point is a commit that was measured: its change in cost since the first, with \
                 the interval. Up is slower. A numbered band marks a step, and a cross a commit \
                 that could not be measured."
            }
        }
        div.cards { @for history in ordered { (card(history)) } }
        dl { @for (name, value) in report.context() { dt { (plain(name)) } dd { (plain(value)) } } }
        @for line in text::skipped(histories) { p.quiet { (line) } }
        @for line in text::warnings(report) { p.mark { (line) } }
    };
    html_page("time_bench history", &body.into_string())
}

fn card(history: &History) -> Markup {
    html! {
        figure {
            figcaption { (plain(&history.label)) ": " (text::summary(history)) }
            (chart(history))
            @if !history.steps.is_empty() {
                ol {
                    @for step in &history.steps {
                        li {
                            span class=(tone(step.change.median)) { (text::figure(step.change)) }
                            " " (text::culprit(step))
                            @for line in text::details(step) { div.quiet { (line) } }
                        }
                    }
                }
            }
            @if let Some(rest) = history.gradual_change {
                p { span class=(tone(rest.median)) { (text::figure(rest)) } " " (text::GRADUAL) }
            }
        }
    }
}

fn tone(by: f64) -> &'static str {
    if by > 0.0 { "bad" } else { "good" }
}

/// Costs are on a logarithmic scale, so that a gain looks as large as the loss that it undoes.
struct Scale {
    commits: f64,
    low: f64,
    high: f64,
}

impl Scale {
    fn of(history: &History) -> Self {
        let ends = || {
            history
                .points
                .iter()
                .flat_map(|point| [point.change.low, point.change.high])
        };
        Self {
            commits: history.commits.max(1) as f64,
            low: ends().fold(-LEAST_REACH, f64::min).max(-0.9999).ln_1p(),
            high: ends().fold(LEAST_REACH, f64::max).ln_1p(),
        }
    }

    /// A share of the width, so that the chart fits any page.
    fn x(&self, places: f64) -> String {
        format!("{:.2}%", 100.0 * places / self.commits)
    }

    fn y(&self, by: f64) -> f64 {
        let from_top = (self.high - by.ln_1p()) / (self.high - self.low);
        (MARGIN + (HEIGHT - 2.0 * MARGIN) * from_top).round()
    }

    /// Round changes that lie well apart.
    fn ticks(&self) -> Vec<f64> {
        let mut ticks = vec![0.0];
        let sizes = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 9.0, 99.0];
        let gains = [0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 0.9, 0.99].map(|by: f64| -by);
        for by in sizes.into_iter().rev().chain(gains.into_iter().rev()) {
            let has_room = ticks
                .iter()
                .all(|&other| (self.y(other) - self.y(by)).abs() > 24.0);
            if has_room && (self.low..=self.high).contains(&by.ln_1p()) {
                ticks.push(by);
            }
        }
        ticks
    }
}

fn chart(history: &History) -> Markup {
    let scale = Scale::of(history);
    let x = |point: &Point| scale.x(point.commit.place as f64);
    let (bottom, ends) = (
        HEIGHT - MARGIN,
        [history.points.first(), history.points.last()],
    );
    html! {
        svg.chart.plot height=(HEIGHT) role="img" aria-label=(text::summary(history)) {
            @for tick in scale.ticks() {
                @let y = scale.y(tick);
                line class=(if tick == 0.0 { "zero" } else { "grid" }) x2="100%" y1=(y) y2=(y) {}
                text.end x="-8" y=(y + 4.0) { (change(tick)) }
            }
            @for (number, step) in (1..).zip(&history.steps) {
                @let (from, to) = (step.after.place as f64, step.commit.place as f64);
                rect class=(tone(step.change.median)) fill="currentColor" stroke="currentColor" opacity="0.25"
                    x=(scale.x(from)) width=(scale.x(to - from)) y=(MARGIN) height=(bottom - MARGIN) {
                    title { (text::culprit(step)) }
                }
                text.middle.figure x=(scale.x((from + to) / 2.0)) y=(MARGIN - 6.0) { (number) }
            }
            g.curve.c0 {
                @for two in history.points.windows(2) {
                    line x1=(x(&two[0])) y1=(scale.y(two[0].change.median))
                        x2=(x(&two[1])) y2=(scale.y(two[1].change.median)) stroke-width="1.8" {}
                }
                @for point @ Point { commit, change } in &history.points {
                    @let x = x(point);
                    line x1=(x) x2=(x) y1=(scale.y(change.low)) y2=(scale.y(change.high)) {}
                    circle cx=(x) cy=(scale.y(change.median)) r="3" {
                        title { (text::named(commit)) "\n" (text::figure(*change)) }
                    }
                }
            }
            @for skipped in &history.skipped {
                text.middle x=(scale.x(skipped.commit.place as f64)) y=(bottom + 4.0) {
                    "×" title { (text::named(&skipped.commit)) "\n" (plain(&skipped.cause)) }
                }
            }
            @for (point, anchor) in ends.into_iter().flatten().zip(["start", "end"]) {
                text text-anchor=(anchor) x=(x(point)) y=(HEIGHT - 4.0) {
                    (format!("{:.7}", point.commit.hash))
                }
            }
        }
    }
}
