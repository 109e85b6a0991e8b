//! A table of the command's own, for a terminal or for the page.

use maud::{Markup, html};
use textwrap::core::display_width;

/// The first columns of each table are figures, and stand on the right.
pub const FIGURES: usize = 2;
pub const ABSENT: &str = "-";
pub const STYLE: &str = ".code td { white-space: pre; } .code .text { font-family: monospace; }";

/// Every text here has its control codes spelled out.
pub struct Table {
    pub title: String,
    pub headings: Vec<&'static str>,
    pub lines: Vec<Vec<String>>,
}

impl Table {
    /// The last column holds names, which are left whole however long they are.
    pub fn text(&self) -> String {
        let headings: Vec<String> = self.headings.iter().map(|&h| h.to_owned()).collect();
        let mut widths = vec![0; headings.len()];
        for line in &self.lines {
            for (width, cell) in widths.iter_mut().zip(line) {
                *width = display_width(cell).max(*width);
            }
        }
        let mut text = format!("{}\n", self.title);
        for line in [&headings].into_iter().chain(&self.lines) {
            let mut cells = Vec::new();
            for (column, cell) in line.iter().enumerate().filter(|&(c, _)| widths[c] > 0) {
                let width = widths[column].max(headings[column].len());
                let padding = " ".repeat(width - display_width(cell));
                cells.push(match column < FIGURES {
                    true => padding + cell,
                    false => format!("{cell}{padding}"),
                });
            }
            text.extend([cells.join("  ").trim_end(), "\n"]);
        }
        text
    }

    pub fn html(&self) -> Markup {
        self.html_under(&html! {})
    }

    /// With `drawing` between its title and its lines.
    pub fn html_under(&self, drawing: &Markup) -> Markup {
        let class = |column| (column >= FIGURES).then_some("text");
        html! {
            details open {
                summary { (self.title) }
                (drawing)
                div.scroll { table.code {
                    thead { tr { @for (column, heading) in self.headings.iter().enumerate() {
                        td class=[class(column)] { (heading) }
                    } } }
                    tbody { @for line in &self.lines { tr {
                        @for (column, cell) in line.iter().enumerate() {
                            td class=[class(column)] { (cell) }
                        }
                    } } }
                } }
            }
        }
    }
}
