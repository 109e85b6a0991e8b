//! The sections of a view, with every figure that the terminal shows.

use maud::{Markup, html};

use super::pieces::label;
use crate::format::text::plain;
use crate::format::view::{Cell, Column, Section, Tone};

/// A longer table starts folded.
const MAX_OPEN_LINES: usize = 60;

pub(super) fn table(section: &Section) -> Markup {
    html! {
        details open[section.lines.len() <= MAX_OPEN_LINES] {
            summary { (plain(&section.title)) }
            div.scroll { table {
                thead { tr {
                    th { (section.corner) }
                    @for column in &section.columns {
                        td class=[column.is_text.then_some("text")] { (plain(&column.heading)) }
                    }
                } }
                tbody { @for line in &section.lines { tr {
                    th { ("\u{2003}".repeat(line.depth)) (label(&line.label, line.mark.as_deref())) }
                    @for (content, column) in line.cells.iter().zip(&section.columns) {
                        (cell(content.as_ref(), column))
                    }
                    @if line.cells.is_empty() { td colspan=(section.columns.len().max(1)) {} }
                } } }
            } }
        }
    }
}

fn cell(cell: Option<&Cell>, column: &Column) -> Markup {
    let tone = cell.and_then(|cell| class(cell.tone));
    let classes = [tone, column.is_text.then_some("text")]
        .into_iter()
        .flatten();
    let classes = Some(classes.collect::<Vec<_>>().join(" ")).filter(|all| !all.is_empty());
    html! { td class=[classes] { (cell.map_or("-".into(), |cell| plain(&cell.text))) } }
}

pub(super) fn class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Quiet => Some("quiet"),
        Tone::Good => Some("good"),
        Tone::Bad => Some("bad"),
    }
}
