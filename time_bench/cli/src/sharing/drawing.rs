//! Shared lines for the page: each line's 64 bytes, in a row for each worker.

use maud::{Markup, html};
use time_bench::internal::{grouped, plain};

use super::finding::{Access, SharedLine, Sharing, mask_of};
use super::lines::LINE_BYTES;
use super::tables::{shown, summary, table, workers_label};

/// In pixels: a worker's name, and the bytes under it.
const LABEL: u32 = 16;
const BYTES: u32 = 18;
const ROW: u32 = LABEL + BYTES + 4;
/// The page's style has this many.
const COLOURS: usize = 8;

pub fn html(sharing: &Sharing) -> Markup {
    html! {
        section {
            h2 { (plain(&sharing.label)) ": " (summary(sharing)) }
            @if !sharing.lines.is_empty() {
                p.quiet { "Each row is a worker's view of one line. It writes the solid bytes, and only reads the pale ones." }
            }
            @for line in shown(sharing) { (table(line).html_under(&bytes_by_worker(line))) }
        }
    }
}

/// Workers of one role that touch the same bytes get one row.
fn bytes_by_worker(line: &SharedLine) -> Markup {
    let mut workers = grouped(&line.accesses, |access| access.worker);
    workers.sort_by_key(|own| own[0].worker);
    let masks = |own: &[&Access]| [true, false].map(|writes| mask_of(own.iter().copied(), writes));
    let rows = grouped(&workers, |&own| (&own[0].role, masks(own)));
    let height = ROW * rows.len() as u32 + LABEL;
    html! {
        figure {
            svg.chart height=(height) role="img" {
                @for (place, alike) in rows.iter().enumerate() { (row(place, alike)) }
                @for offset in (0..LINE_BYTES as u32).step_by(8) {
                    text x=(across(f64::from(offset))) y=(height - 4) { (offset) }
                }
            }
        }
    }
}

/// A share of the width, so that the line fits any page.
fn across(bytes: f64) -> String {
    format!("{:.3}%", 100.0 * bytes / LINE_BYTES as f64)
}

fn row(place: usize, alike: &[&Vec<&Access>]) -> Markup {
    let workers = Vec::from_iter(alike.iter().map(|own| own[0].worker));
    let label = workers_label(&workers, alike[0][0].role.as_deref());
    let top = ROW * place as u32;
    html! {
        g class={ "c" (place % COLOURS) } {
            @for byte in 0..LINE_BYTES as u32 { (cell(alike[0], byte, top)) }
            text.figure y=(top + LABEL - 4) { "worker " (plain(&label)) }
        }
    }
}

fn cell(accesses: &[&Access], byte: u32, top: u32) -> Markup {
    // Writes come first.
    let access = accesses.iter().find(|one| one.mask() >> byte & 1 == 1);
    let (fill, opacity) = match access {
        Some(access) if access.writes => ("currentColor", 1.0),
        Some(_) => ("currentColor", 0.4),
        None => ("gray", 0.12),
    };
    html! {
        rect x=(across(f64::from(byte))) y=(top + LABEL) width=(across(0.9)) height=(BYTES) fill=(fill) fill-opacity=(opacity) {
            @if let Some(access) = access {
                title {
                    "byte " (byte) ": " (plain(&access.function))
                    @if let Some(source) = &access.source { ", " (plain(source)) }
                }
            }
        }
    }
}
