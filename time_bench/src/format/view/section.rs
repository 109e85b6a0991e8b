//! One table of a view, whose lines form a tree.

use std::collections::HashSet;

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

impl Entry {
    pub fn new(path: Vec<String>, cells: impl IntoIterator<Item = Option<Cell>>) -> Self {
        Self {
            path,
            mark: None,
            cells: cells.into_iter().collect(),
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
        let mut lines: Vec<Line> = Vec::new();
        let mut previous: Vec<String> = Vec::new();
        for Entry { path, mark, cells } in entries {
            let leaf = path.len() - 1;
            let shared = (path[..leaf].iter().zip(&previous)).take_while(|(a, b)| a == b);
            lines.extend((shared.count()..=leaf).map(|depth| Line {
                depth,
                label: path[depth].clone(),
                mark: mark.clone().filter(|_| depth == 0),
                cells: if depth == leaf {
                    cells.clone()
                } else {
                    Vec::new()
                },
            }));
            previous = path;
        }

        let filled = (lines.iter().flat_map(|line| line.cells.iter().enumerate()))
            .filter_map(|(index, cell)| cell.as_ref().map(|_| index));
        let filled: HashSet<usize> = filled.collect();
        for line in &mut lines {
            line.cells = only(&filled, std::mem::take(&mut line.cells));
        }
        Self {
            title: title.into(),
            corner: "benchmark",
            columns: only(&filled, columns),
            lines,
        }
    }
}

fn only<T>(places: &HashSet<usize>, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items = items.into_iter().enumerate();
    (items.filter_map(|(place, item)| places.contains(&place).then_some(item))).collect()
}
