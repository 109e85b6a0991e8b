//! Prints a report with its shared lines, which the library only carries.

use maud::{PreEscaped, html};
use time_bench::internal::{grouped, shared_lines_in, write_stdout};
use time_bench::{Error, Format, Report};

use super::finding::{Extent, SharedLine, Sharing};
use super::{drawing, tables};
use crate::table;

pub fn print_with_lines(report: &Report, format: Format) -> Result<(), Error> {
    let sharings = sharings_in(report);
    if sharings.is_empty() {
        return report.print(format);
    }
    let text = Vec::from_iter(sharings.iter().map(tables::text)).join("\n");
    match format {
        Format::Table => (report.print(format)).and(write_stdout(&format!("\n{text}"))),
        // Indented code, which no name can end as it could a fenced block.
        Format::Markdown => {
            let indented = textwrap::indent(&text, "    ");
            write_stdout(&format!(
                "{}\n### Shared cache lines\n\n{indented}",
                report.render(format)?
            ))
        }
        Format::Html => {
            let sections = html! {
                style { (PreEscaped(table::STYLE)) }
                @for sharing in &sharings { (drawing::html(sharing)) }
            };
            let mut page = report.render(format)?;
            let before_tables = page.find(r#"<section id="tables">"#);
            page.insert_str(before_tables.unwrap_or(page.len()), &sections.into_string());
            write_stdout(&page)
        }
        _ => report.print(format),
    }
}

fn sharings_in(report: &Report) -> Vec<Sharing> {
    let Some(saved) = shared_lines_in(report) else {
        return Vec::new();
    };
    let extent = match report.results().iter().any(|row| row.side().is_some()) {
        true => Extent::Change,
        false => Extent::Whole,
    };
    // JSON keeps a line that this release cannot read.
    let lines = saved
        .iter()
        .filter_map(|one| serde_json::from_str(one).ok());
    let mut sharings = Vec::new();
    for lines in grouped(lines, label) {
        sharings.push(Sharing {
            label: label(&lines[0]),
            lines,
            extent,
        });
    }
    if saved.is_empty() {
        sharings.push(Sharing {
            label: "concurrent benchmarks".to_owned(),
            lines: Vec::new(),
            extent,
        });
    }
    sharings
}

fn label(line: &SharedLine) -> String {
    let mut label = line.name.clone();
    if line.step > 0 {
        label += &format!("/{}", line.step);
    }
    label += &format!(" ×{}", line.workers);
    label.extend(line.arm.iter().map(|arm| format!(" {arm}")));
    label
}
