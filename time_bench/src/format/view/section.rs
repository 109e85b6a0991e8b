//! One table of a view, whose lines form a tree.

use crate::model::{Estimate, listed};

pub(in crate::format) struct Section {
    pub title: String,
    /// The heading of the labels.
    pub corner: &'static str,
    pub columns: Vec<Column>,
    pub lines: Vec<Line>,
}

pub(in crate::format) struct Column {
    pub heading: String,
    /// Words stand on the left, and figures on the right.
    pub is_text: bool,
    /// Whether it stands close to the column before.
    pub is_tight: bool,
}

pub(in crate::format) struct Line {
    pub depth: usize,
    pub label: String,
    /// The numbers of its warnings, as `[1,3]`.
    pub mark: Option<String>,
    /// One a column, `None` where there is no figure. A line that only heads others has none.
    pub cells: Vec<Option<Cell>>,
}

#[derive(Clone)]
pub(in crate::format) struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::format) enum Tone {
    Plain,
    Quiet,
    Good,
    Bad,
}

/// A line, before it has its place in the tree.
pub(super) struct Entry {
    pub path: Vec<String>,
    /// The warnings of its benchmark, which go on the root of the path.
    pub mark: Option<String>,
    pub cells: Vec<Option<Cell>>,
}

impl Column {
    pub fn figure(heading: impl Into<String>) -> Self {
        Self {
            heading: heading.into(),
            is_text: false,
            is_tight: false,
        }
    }

    pub fn text(heading: &str) -> Self {
        Self {
            is_text: true,
            ..Self::figure(heading)
        }
    }

    pub fn tight(heading: impl Into<String>) -> Self {
        Self {
            is_tight: true,
            ..Self::figure(heading)
        }
    }
}

impl Cell {
    pub fn plain(text: String) -> Self {
        let tone = Tone::Plain;
        Self { text, tone }
    }

    pub fn quiet(text: String) -> Self {
        let tone = Tone::Quiet;
        Self { text, tone }
    }
}

pub(super) fn median(estimate: Option<Estimate>, show: fn(f64) -> String) -> Option<Cell> {
    Some(Cell::plain(show(estimate?.median)))
}

impl Entry {
    pub fn new(path: Vec<String>, cells: impl IntoIterator<Item = Option<Cell>>) -> Self {
        Self {
            path,
            mark: None,
            cells: listed(cells),
        }
    }

    pub fn has_figures(&self) -> bool {
        self.cells.iter().any(Option::is_some)
    }
}

impl Section {
    /// Puts each entry under its ancestors, and leaves out the columns that are empty.
    pub(super) fn new(
        title: impl Into<String>,
        columns: impl IntoIterator<Item = Column>,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Self {
        Self::of_lists(title.into(), listed(columns), listed(entries))
    }

    fn of_lists(title: String, mut columns: Vec<Column>, entries: Vec<Entry>) -> Self {
        let mut lines: Vec<Line> = Vec::new();
        let mut previous: Vec<String> = Vec::new();
        let mut is_filled = vec![false; columns.len()];
        for Entry {
            path,
            mark,
            mut cells,
        } in entries
        {
            for (is_filled, cell) in is_filled.iter_mut().zip(&cells) {
                *is_filled |= cell.is_some();
            }
            let leaf = path.len() - 1;
            let shared = (path[..leaf].iter().zip(&previous)).take_while(|(a, b)| a == b);
            for (depth, label) in path.iter().enumerate().skip(shared.count()) {
                lines.push(Line {
                    depth,
                    label: label.clone(),
                    mark: mark.clone().filter(|_| depth == 0),
                    cells: match depth == leaf {
                        true => std::mem::take(&mut cells),
                        false => Vec::new(),
                    },
                });
            }
            previous = path;
        }

        keep_only(&is_filled, &mut columns);
        for line in &mut lines {
            keep_only(&is_filled, &mut line.cells);
        }
        Self {
            title,
            corner: "benchmark",
            columns,
            lines,
        }
    }
}

fn keep_only<T>(is_kept: &[bool], items: &mut Vec<T>) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}

/// The operations of the longest unbroken stretch. Nothing rarer than that was seen.
pub(super) fn longest_run(operations: Option<u64>) -> Option<Cell> {
    let text = match operations? {
        few @ ..10_000 => few.to_string(),
        many => crate::format::number::count(many as f64),
    };
    Some(Cell::quiet(text + " ops"))
}
