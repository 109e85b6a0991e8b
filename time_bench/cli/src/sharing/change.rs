//! The lines that one build shares and an earlier one did not.
//!
//! Addresses and line numbers move from build to build, so a line is known by what writes to it.

use time_bench::Report;
use time_bench::internal::grouped;

use super::finding::{SharedLine, Sharing};
use super::team::in_rows;
use crate::symbols::Symbols;

/// Each as JSON. `None` if no run was stepped in both builds.
pub fn became_shared(rounds: &[[Report; 2]]) -> Option<Vec<String>> {
    let symbols = &mut Symbols::default();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for [old_report, new_report] in rounds {
        old.extend(in_rows(old_report.results(), symbols));
        new.extend(in_rows(new_report.results(), symbols));
    }
    let mut found = None;
    for processes in grouped(&new, |&sharing| &sharing.label) {
        let before = Vec::from_iter(old.iter().filter(|one| one.label == processes[0].label));
        if before.is_empty() {
            continue;
        }
        // Where the data lies differs from process to process. The worst of them is shown.
        let added = processes.iter().map(|after| added_lines(&before, after));
        let worst = added.max_by(|a, b| writes(a).total_cmp(&writes(b)));
        let lines: &mut Vec<String> = found.get_or_insert_default();
        for line in worst.unwrap_or_default() {
            lines.push(serde_json::to_string(line).expect("a line has only text as keys"));
        }
    }
    found
}

fn writes(lines: &[&SharedLine]) -> f64 {
    lines.iter().map(|l| l.writes_per_op.unwrap_or(1.0)).sum()
}

fn added_lines<'a>(before: &[&Sharing], after: &'a Sharing) -> Vec<&'a SharedLine> {
    let is_added = |line: &&SharedLine| !before.iter().any(|old| has(old, line, after));
    after.lines.iter().filter(is_added).collect()
}

/// Whether `old` has a `line` of `new`. Where one function writes several, their number tells.
fn has(old: &Sharing, line: &SharedLine, new: &Sharing) -> bool {
    let alike = Vec::from_iter(old.lines.iter().filter(|other| is_like(other, line)));
    let alike_now = new.lines.iter().filter(|other| is_like(other, line));
    let is_unmoved = |other: &&SharedLine| {
        let mut accesses = other.accesses.iter();
        accesses.any(|access| access.source == line.accesses[0].source)
    };
    alike.len() >= alike_now.count() || alike.iter().any(is_unmoved)
}

/// Whether `other` is shared in the same way as `line`, and written by its chief writer.
fn is_like(other: &SharedLine, line: &SharedLine) -> bool {
    let chief = &line.accesses[0];
    let mut writes = other.accesses.iter().filter(|access| access.writes);
    other.kind == line.kind
        && other.variable == line.variable
        && writes.any(|write| write.function == chief.function && write.inside == chief.inside)
}

#[cfg(test)]
mod tests {
    use super::super::finding::{Access, Extent};
    use super::super::lines::Kind;
    use super::*;

    /// Each line has its kind, and the function and source line that write to it.
    fn sharing(lines: &[(Kind, &str, u32)]) -> Sharing {
        let line = |&(kind, function, number): &(Kind, &str, u32)| SharedLine {
            kind,
            accesses: vec![Access {
                writes: true,
                function: function.to_owned(),
                source: Some(number.to_string()),
                ..Access::default()
            }],
            ..SharedLine::default()
        };
        Sharing {
            label: String::new(),
            lines: lines.iter().map(line).collect(),
            extent: Extent::Whole,
        }
    }

    fn added(old: &[(Kind, &str, u32)], new: &[(Kind, &str, u32)]) -> Vec<String> {
        let new = sharing(new);
        let lines = added_lines(&[&sharing(old)], &new).into_iter();
        Vec::from_iter(lines.filter_map(|line| line.accesses[0].source.clone()))
    }

    #[test]
    fn a_line_is_new_by_its_kind_or_its_writer_and_not_by_its_line_number() {
        let old = [(Kind::True, "push", 10)];
        assert_eq!(added(&old, &[(Kind::True, "push", 14)]), [""; 0]);
        assert_eq!(added(&old, &[(Kind::False, "push", 10)]), ["10"]);
        assert_eq!(added(&old, &[(Kind::True, "count", 30)]), ["30"]);
        let one_more = [(Kind::True, "push", 10), (Kind::True, "push", 11)];
        assert_eq!(added(&old, &one_more), ["11"]);
    }
}
