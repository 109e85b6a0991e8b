//! A view laid out for a terminal. Nothing is cut: what is too wide wraps.

use std::ops::Range;

use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::text::plain;
use super::view::{Column, Line, Section, Tone, View};
use crate::model::Report;

const WIDTH: usize = 100;
/// Columns that would leave the labels less room than this go in a further block.
const MIN_LABEL_WIDTH: usize = 20;
const MAX_COLUMN_WIDTH: usize = 24;
const ABSENT: &str = "-";

const BOLD: &str = "1";
const FAINT: &str = "2";
const YELLOW: &str = "33";

pub(super) fn render(report: &Report, colour: bool) -> String {
    let view = View::of(report);
    let mut page = Page {
        text: String::new(),
        colour,
    };
    for section in &view.sections {
        page.section(section);
    }
    if view.sections.is_empty() {
        page.paragraph("", "", "No results.");
    }
    page.blank_line();
    for (name, value) in &view.facts {
        page.paragraph("", "", &format!("{name}: {value}"));
    }
    for footnote in &view.footnotes {
        page.paragraph("", "", footnote);
    }
    page.blank_line();
    for (number, group) in (1..).zip(&view.warnings) {
        page.paragraph(
            YELLOW,
            &format!("[{number}] "),
            &format!("warning: {group}"),
        );
    }
    page.blank_line();
    for findings in [&view.trends, &view.summary] {
        for finding in findings {
            page.paragraph("", "", &finding.sentence);
        }
        page.blank_line();
    }
    page.text.trim_end().to_owned() + "\n"
}

struct Page {
    text: String,
    colour: bool,
}

/// The columns of a section that stand side by side, and their widths.
struct Block<'a> {
    columns: &'a [Column],
    widths: &'a [usize],
    label_width: usize,
}

impl Page {
    fn paint(&self, style: &str, text: &str) -> String {
        match self.colour && !style.is_empty() && !text.is_empty() {
            true => format!("\x1b[{style}m{text}\x1b[0m"),
            false => text.to_owned(),
        }
    }

    fn line(&mut self, text: &str) {
        self.text.extend([text.trim_end(), "\n"]);
    }

    fn blank_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.line("");
        }
    }

    /// `bullet` is in `style`, and the text hangs beside it.
    fn paragraph(&mut self, style: &str, bullet: &str, text: &str) {
        let indent = " ".repeat(bullet.len().max(2));
        let mut start = self.paint(style, bullet);
        for part in wrap(text, WIDTH - indent.len()) {
            self.line(&(start + &part));
            start = indent.clone();
        }
    }

    fn section(&mut self, section: &Section) {
        self.blank_line();
        for part in wrap(&section.title, WIDTH) {
            self.line(&self.paint(BOLD, &part));
        }
        let widths: Vec<usize> = (0..section.columns.len())
            .map(|index| column_width(section, index))
            .collect();
        let labels = section.lines.iter().filter(|line| !line.cells.is_empty());
        let labels = labels.map(|line| 2 * line.depth + width(&label(line)));
        let wanted = labels.fold(section.corner.len(), usize::max);

        let room = WIDTH - wanted.min(MIN_LABEL_WIDTH);
        for (range, used) in side_by_side(&section.columns, &widths, room) {
            if range.start > 0 {
                self.blank_line();
            }
            let block = Block {
                columns: &section.columns[range.clone()],
                widths: &widths[range.clone()],
                label_width: wanted.min(WIDTH - used),
            };
            let headings = block.columns.iter().map(|c| (c.heading.as_str(), FAINT));
            let corner = self.paint(FAINT, section.corner);
            self.cells(&block, corner, headings.collect());
            for line in lines_in(section, &range) {
                self.entry(&block, line, &range);
            }
        }
    }

    fn entry(&mut self, block: &Block, line: &Line, range: &Range<usize>) {
        let indent = "  ".repeat(line.depth);
        let mut last = String::new();
        for part in wrap(&label(line), WIDTH - indent.len()) {
            if !last.is_empty() {
                self.line(&last);
            }
            let marked = (line.mark.as_ref()).and_then(|m| Some((part.strip_suffix(m)?, m)));
            last = match marked {
                Some((name, mark)) => format!("{indent}{name}{}", self.paint(YELLOW, mark)),
                None => format!("{indent}{part}"),
            };
        }
        // A name that is too long for its column stays whole, on a line of its own.
        if line.cells.is_empty() || display_width(&last) > block.label_width {
            self.line(&std::mem::take(&mut last));
        }
        if let Some(cells) = line.cells.get(range.clone()).filter(|c| !c.is_empty()) {
            let texts = cells.iter().map(|cell| match cell {
                Some(cell) => (cell.text.as_str(), style(cell.tone)),
                None => (ABSENT, FAINT),
            });
            self.cells(block, last, texts.collect());
        }
    }

    /// One line, or several where a text is wider than its column.
    fn cells(&mut self, block: &Block, mut label: String, cells: Vec<(&str, &str)>) {
        let wrapped = cells.iter().zip(block.widths);
        let wrapped: Vec<_> = wrapped.map(|((text, _), &to)| wrap(text, to)).collect();
        for level in 0..wrapped.iter().map(Vec::len).max().unwrap_or(1) {
            let mut line = std::mem::take(&mut label);
            line += &padding(&line, block.label_width);
            for (index, column) in block.columns.iter().enumerate() {
                let text = wrapped[index].get(level).map_or("", String::as_str);
                let padding = padding(text, block.widths[index]);
                let text = self.paint(cells[index].1, text);
                line += &" ".repeat(gap(column));
                line.extend(match column.is_text {
                    true => [text, padding],
                    false => [padding, text],
                });
            }
            self.line(&line);
        }
    }
}

fn style(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Quiet => FAINT,
        Tone::Good => "32",
        Tone::Bad => "31",
    }
}

fn label(line: &Line) -> String {
    match &line.mark {
        Some(mark) => format!("{} {mark}", line.label),
        None => line.label.clone(),
    }
}

fn gap(column: &Column) -> usize {
    if column.is_tight { 1 } else { 2 }
}

fn padding(text: &str, to: usize) -> String {
    " ".repeat(to.saturating_sub(display_width(text)))
}

fn column_width(section: &Section, index: usize) -> usize {
    let cells = (section.lines.iter()).filter_map(|line| line.cells.get(index)?.as_ref());
    let heading = width(&section.columns[index].heading);
    let widest = cells
        .map(|cell| width(&cell.text))
        .fold(heading, usize::max);
    widest.clamp(ABSENT.len(), MAX_COLUMN_WIDTH)
}

/// Runs of columns that fit in `room`, with the width of each run.
fn side_by_side(columns: &[Column], widths: &[usize], room: usize) -> Vec<(Range<usize>, usize)> {
    let (mut blocks, mut start, mut used) = (Vec::new(), 0, 0);
    for (index, (column, width)) in columns.iter().zip(widths).enumerate() {
        if used + gap(column) + width > room {
            blocks.push((start..index, used));
            (start, used) = (index, 0);
        }
        used += gap(column) + width;
    }
    blocks.push((start..columns.len(), used));
    blocks
}

/// The lines with a figure in these columns or in none, and the lines that head them.
fn lines_in<'a>(section: &'a Section, range: &Range<usize>) -> Vec<&'a Line> {
    let mut kept: Vec<&Line> = Vec::new();
    let mut depth_below = 0;
    for line in section.lines.iter().rev() {
        let here = line.cells.get(range.clone()).unwrap_or_default();
        let is_blank_leaf = line.depth >= depth_below && line.cells.iter().all(Option::is_none);
        let heads_the_last = kept.last().is_some_and(|last| last.depth > line.depth);
        if here.iter().any(Option::is_some) || heads_the_last || is_blank_leaf && range.start == 0 {
            kept.push(line);
        }
        depth_below = line.depth;
    }
    kept.reverse();
    kept
}

/// Terminals disagree on whether the emoji selector widens the character before it.
fn shown(text: &str) -> String {
    plain(text).replace('\u{fe0f}', "")
}

fn width(text: &str) -> usize {
    display_width(&shown(text))
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    let options = options.word_separator(textwrap::WordSeparator::AsciiSpace);
    let text = shown(text);
    let lines = textwrap::wrap(&text, options);
    lines.into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::run;

    #[test]
    fn colour_changes_nothing_but_the_colour() {
        let mut report = Report::between(run(6, 10.0), run(6, 20.0)).unwrap();
        report.warn(Some("work"), "kind", "message");
        let coloured = render(&report, true);
        assert!(coloured.contains("\x1b[31mslower\x1b[0m") && coloured.contains("\x1b[33m[1]"));
        let without_code = |part: &str| part.split_once('m').unwrap().1.to_owned();
        let stripped: String = coloured.split('\x1b').skip(1).map(without_code).collect();
        assert_eq!(stripped, report.to_string());
    }
}
