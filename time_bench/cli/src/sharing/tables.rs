//! Shared lines as sentences and tables, which the terminal and the page share.

use time_bench::CpuSet;
use time_bench::internal::{exact, grouped, plain};

use super::finding::{Access, Extent, SharedLine, Sharing, mask_of, runs_in};
use super::lines::Kind;
use crate::table::{ABSENT, Table};

/// JSON has them all.
const MAX_LINES: usize = 5;
/// Of writes, and again of reads.
const MAX_ACCESSES: usize = 6;
const MAX_RANGES: usize = 3;

pub fn text(sharing: &Sharing) -> String {
    let heading = format!("== {}: {}\n", plain(&sharing.label), summary(sharing));
    let tables = shown(sharing).iter().map(|line| table(line).text());
    Vec::from_iter([heading].into_iter().chain(tables)).join("\n")
}

pub fn shown(sharing: &Sharing) -> &[SharedLine] {
    &sharing.lines[..sharing.lines.len().min(MAX_LINES)]
}

pub fn summary(sharing: &Sharing) -> String {
    let shared = match sharing.extent {
        Extent::Whole => "that workers share",
        Extent::Change => "that became shared",
        Extent::Start => "that workers share at the start of an operation",
    };
    match sharing.lines.len() {
        0 => format!("there is no cache line {shared}"),
        1 => format!("the cache line {shared}"),
        2..=MAX_LINES => format!("the cache lines {shared}, worst first"),
        all => format!("the worst {MAX_LINES} of {all} cache lines {shared}"),
    }
}

fn title(line: &SharedLine) -> String {
    let mut title = match line.kind {
        Kind::False => "False sharing".to_owned(),
        Kind::True => "True sharing".to_owned(),
    };
    let variables = grouped(line.accesses.iter().flat_map(|a| &a.variable), |&name| name);
    if !variables.is_empty() {
        let names = Vec::from_iter(variables.iter().map(|same| same[0].as_str()));
        title += &format!(" of {}", names.join(" and "));
    }
    if line.similar_lines > 0 {
        title += &format!(", in this line and {} like it", line.similar_lines);
    }
    if let Some(writes) = line.writes_per_op_with_similar.or(line.writes_per_op) {
        let noun = if exact(writes) == "1" {
            "write"
        } else {
            "writes"
        };
        title += &format!(": {} {noun} an operation", exact(writes));
    }
    plain(&title)
}

/// What one line of code does to the same bytes, on one or more workers.
struct Entry<'a> {
    access: &'a Access,
    workers: Vec<usize>,
    mask: u64,
    /// For each of the workers, on average.
    per_op: Option<f64>,
}

/// The standard library's function is plain from the user's code, if that is known.
fn inside(access: &Access) -> Option<String> {
    match (access.inside.as_ref()?, &access.inside_source) {
        (function, Some(source)) => Some(format!("{function}, {source}")),
        (function, None) => access.code.is_none().then(|| function.clone()),
    }
}

fn place(access: &Access) -> impl Eq + std::hash::Hash {
    (&access.function, &access.source, inside(access))
}

/// A worker's read of bytes that it also writes adds nothing to know.
fn is_implied(read: &Access, line: &SharedLine) -> bool {
    let own = line
        .accesses
        .iter()
        .filter(|other| other.worker == read.worker);
    !read.writes && read.mask() & !mask_of(own, true) == 0
}

fn entries(line: &SharedLine, writes: bool) -> Vec<Entry<'_>> {
    let accesses = (line.accesses.iter()).filter(|a| a.writes == writes && !is_implied(a, line));
    let mask = |own: &[&Access]| mask_of(own.iter().copied(), writes);
    let by_worker = grouped(accesses, |&access| (access.worker, place(access)));
    let mut entries = Vec::new();
    for alike in grouped(&by_worker, |&own| (mask(own), &own[0].role, place(own[0]))) {
        let all = alike.iter().flat_map(|own| own.iter());
        let per_op: Option<f64> = all.map(|access| access.per_op).sum();
        entries.push(Entry {
            access: alike[0][0],
            workers: alike.iter().map(|own| own[0].worker).collect(),
            mask: mask(alike[0]),
            per_op: per_op.map(|sum| sum / alike.len() as f64),
        });
    }
    entries
}

pub fn table(line: &SharedLine) -> Table {
    let (mut listed, mut left_out) = (Vec::new(), 0);
    for writes in [true, false] {
        let mut all = entries(line, writes);
        left_out += all.len().saturating_sub(MAX_ACCESSES);
        all.truncate(MAX_ACCESSES);
        all.sort_by_key(|entry| entry.mask.trailing_zeros());
        listed.extend(all);
    }
    let note = |text: String| [vec![String::new(); 5], vec![plain(&text)]].concat();
    let mut lines = Vec::new();
    for (index, entry) in listed.iter().enumerate() {
        let access = entry.access;
        lines.push(vec![
            entry.per_op.map_or(ABSENT.into(), exact),
            byte_ranges(entry.mask),
            if access.writes { "write" } else { "read" }.to_owned(),
            plain(&workers_label(&entry.workers, access.role.as_deref())),
            plain(access.source.as_deref().unwrap_or_default()),
            plain(&access.function),
        ]);
        let earlier = || listed[..index].iter().map(|entry| entry.access);
        if !earlier().any(|other| other.source == access.source) {
            lines.extend(access.code.iter().map(|code| note(format!("  {code}"))));
        }
        if !earlier().any(|other| place(other) == place(access)) {
            lines.extend(inside(access).map(|inside| note(format!("  in {inside}"))));
        }
    }
    if left_out > 0 {
        lines.push(note(format!("and {left_out} more")));
    }
    Table {
        title: title(line),
        headings: vec!["per op", "bytes", "access", "workers", "line", "function"],
        lines,
    }
}

/// Such as `0-2 producer`.
pub fn workers_label(workers: &[usize], role: Option<&str>) -> String {
    let numbers = CpuSet::new(workers.iter().copied());
    let numbers = numbers.map_or(format!("{} in all", workers.len()), |set| set.to_string());
    format!("{numbers} {}", role.unwrap_or_default())
        .trim_end()
        .to_owned()
}

fn byte_ranges(mask: u64) -> String {
    let mut ranges = Vec::new();
    for (offset, length) in runs_in(mask) {
        ranges.push(match length {
            1 => offset.to_string(),
            _ => format!("{offset}-{}", offset + length - 1),
        });
    }
    if ranges.len() > MAX_RANGES {
        ranges.splice(MAX_RANGES - 1.., ["…".to_owned()]);
    }
    ranges.join(",")
}
