//! A view in GitHub's Markdown.

use super::text::plain;
use super::view::{Cell, Line, Section, Tone, View};
use crate::model::Report;

/// Shows as nothing, and keeps GitHub from seeing a mention, an issue's number, an address or an
/// emoji.
const BREAK: &str = "&#8203;";

pub(super) fn render(report: &Report) -> String {
    let view = View::of(report);
    let mut blocks: Vec<String> = view.sections.iter().map(table).collect();
    if blocks.is_empty() {
        blocks.push("No results.\n".into());
    }
    let fact = |(name, value): &(String, String)| {
        format!("- **{}:** {}\n", text(name.trim_start()), text(value))
    };
    blocks.push(view.facts.iter().map(fact).collect());
    blocks.extend(view.footnotes.iter().map(|note| text(note) + "\n"));
    let warning =
        |(number, group)| format!("{number}. **Warning:** {}\n", text(&format!("{group}")));
    blocks.push((1..).zip(&view.warnings).map(warning).collect());
    for finding in view.trends.iter().chain(&view.summary) {
        blocks.push(format!("**{}**\n", text(finding.sentence.trim_start())));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn table(section: &Section) -> String {
    let row = |first: &str, rest: Vec<String>| {
        let rest: String = rest.iter().map(|cell| format!(" {cell} |")).collect();
        format!("| {first} |{rest}\n")
    };
    let columns = section.columns.iter();
    let headings = columns.clone().map(|column| text(&column.heading));
    let rules = columns.map(|column| if column.is_text { ":--" } else { "--:" }.to_owned());
    let mut table = format!("#### {}\n\n", text(&section.title));
    table += &row(section.corner, headings.collect());
    table += &row(":--", rules.collect());
    for line in &section.lines {
        let mut cells: Vec<String> = line.cells.iter().map(|c| cell(c.as_ref())).collect();
        cells.resize(section.columns.len(), String::new());
        table += &row(&label(line), cells);
    }
    table
}

fn label(line: &Line) -> String {
    let mark = line.mark.as_ref().map(|mark| format!(" {}", text(mark)));
    "&emsp;".repeat(line.depth) + &text(&line.label) + &mark.unwrap_or_default()
}

fn cell(cell: Option<&Cell>) -> String {
    match cell {
        Some(cell) if matches!(cell.tone, Tone::Good | Tone::Bad) => {
            format!("**{}**", text(&cell.text))
        }
        Some(cell) => text(&cell.text),
        None => "-".into(),
    }
}

/// Text that shows as it is, anywhere but at the start of a block.
fn text(text: &str) -> String {
    let text = plain(text);
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '|' => escaped += "&#124;",
            '@' => escaped.extend(["@", BREAK]),
            '#' => escaped.extend(["\\#", BREAK]),
            ':' if after.starts_with("//") || begins_emoji(after) => escaped.extend([":", BREAK]),
            '.' if before.ends_with("www") => escaped.extend([BREAK, "."]),
            '_' if in_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// GitHub shows the `:x:` of a path such as `a::x::b` as a picture.
fn begins_emoji(after_colon: &str) -> bool {
    let rest =
        after_colon.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_+-".contains(c));
    rest.len() < after_colon.len() && rest.starts_with(':')
}
