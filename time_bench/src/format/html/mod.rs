//! One page with charts. It has no script and loads nothing, and maud escapes every text.

mod axis;
mod bars;
mod changes;
mod curves;
mod heat_map;
mod phases;
mod pieces;
mod point;
mod tables;
mod tails;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::plain;
use super::view::View;
use super::view::warnings::Marks;
use crate::model::Report;

struct Chapter {
    id: &'static str,
    title: &'static str,
    guide: &'static str,
    cards: Vec<Markup>,
}

pub(super) fn render(report: &Report) -> String {
    let view = View::of(report);
    let chapters = chapters(report, &view);
    let body = html! {
        (header(&view, &chapters))
        @for chapter in &chapters {
            section id=(chapter.id) {
                h2 { (chapter.title) }
                p.quiet { (chapter.guide) }
                div.cards { @for card in &chapter.cards { (card) } }
            }
        }
        (warnings(&view))
        section #tables {
            h2 { "Tables" }
            @for section in &view.sections { (tables::table(section)) }
            @if view.sections.is_empty() { p { "No results." } }
        }
        section #notes {
            h2 { "Machine and notes" }
            dl {
                @for (name, value) in &view.facts { dt { (plain(name)) } dd { (plain(value)) } }
            }
            @for note in &view.footnotes { p.quiet { (plain(note)) } }
        }
    };
    html_page("time_bench report", &body.into_string())
}

/// A whole page in our style, around `body`, which is HTML already.
pub fn html_page(title: &str, body: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (PreEscaped(body)) }
        }
    };
    page.into_string() + "\n"
}

fn chapters(report: &Report, view: &View) -> Vec<Chapter> {
    let marks = &Marks::of(&view.warnings, report);
    let points = point::summaries(report);
    let chapter = |id, title, guide, cards| Chapter {
        id,
        title,
        guide,
        cards,
    };
    let mut chapters = vec![
        chapter(
            "changes",
            "Comparisons",
            "The change in cost per operation, with its interval. Left of the line is faster.",
            changes::cards(report, marks, &view.summary),
        ),
        chapter(
            "costs",
            "Cost per operation",
            "A bar is the median time, and its whisker the 95% interval. The small histogram \
             shows the samples from 0.7 to 2 times the median, with those beyond at its ends. \
             Estimated cycles have a ~.",
            bars::families(&points, marks),
        ),
        chapter(
            "latency",
            "Latency",
            "The time of single operations at each percentile. At an offered rate it runs from \
             when each was due, and otherwise holds no queueing. Preempted ones are left out.",
            tails::cards(&points, marks),
        ),
        chapter(
            "phases",
            "Phases",
            "The median time of each phase.",
            phases::cards(&points, marks),
        ),
        chapter(
            "cpus",
            "Per CPU",
            "Each worker's median time per operation, with its 95% interval.",
            bars::large_runs(report, marks),
        ),
        chapter(
            "sweeps",
            "Sweeps",
            "The median at each step, with its 95% interval.",
            curves::sweeps(&points, marks, &view.trends, report.machine()),
        ),
        chapter(
            "scaling",
            "Scaling",
            "Total throughput over that of one worker. The dashed line is perfect scaling.",
            curves::scaling(report, marks),
        ),
        chapter(
            "pairs",
            "CPU pairs",
            "The median time per operation on the row's CPU, paired with the column's.",
            heat_map::cards(report, marks),
        ),
    ];
    chapters.retain(|chapter| !chapter.cards.is_empty());
    chapters
}

fn header(view: &View, chapters: &[Chapter]) -> Markup {
    html! {
        header {
            h1 { "time_bench report" }
            @for finding in view.summary.iter().filter(|one| one.name.is_none()) {
                p { (plain(&finding.sentence)) }
            }
            nav {
                @for chapter in chapters { a href={ "#" (chapter.id) } { (chapter.title) } }
                @if !view.warnings.is_empty() {
                    a.mark href="#warnings" { "Warnings (" (view.warnings.len()) ")" }
                }
                a href="#tables" { "Tables" }
                a href="#notes" { "Machine and notes" }
            }
        }
    }
}

fn warnings(view: &View) -> Markup {
    html! {
        @if !view.warnings.is_empty() {
            section #warnings {
                h2 { "Warnings" }
                ol { @for group in &view.warnings { li { (plain(&group.to_string())) } } }
            }
        }
    }
}
