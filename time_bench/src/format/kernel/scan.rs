//! Finds time_bench's lines in dmesg output, mail or a commit message.

use super::cursor::Cursor;

const TYPE: &str = "Type:";
/// The most lines that a name is looked for in, the result's own included.
const NAME_LINES: usize = 4;
/// A result takes a few kilobytes in a report, so a file's size alone does not bound the memory.
pub(super) const MAX_RESULTS: usize = 250_000;

pub(super) struct Found {
    /// From 1.
    pub line: usize,
    pub name: Option<String>,
    pub figures: Figures,
}

pub(super) enum Figures {
    Timing(Timing),
    /// The average that ends a concurrent run.
    Sum,
    Pmu {
        instructions: u64,
        cycles: u64,
    },
    /// It starts as a result does, and breaks off.
    Broken,
}

#[derive(Default)]
pub(super) struct Timing {
    pub cpu: Option<u64>,
    /// An operation's, as printed: the ticks are truncated.
    pub ticks: u64,
    pub ns: f64,
    pub step: u64,
    pub step_is_cut: bool,
    /// The totals, as far as the tail goes.
    pub total_ns: Option<u64>,
    pub ops: Option<u64>,
    pub total_ticks: Option<u64>,
}

/// It stops once it has found more than [`MAX_RESULTS`].
pub(super) fn scan(text: &str) -> Vec<Found> {
    let (text, line_starts) = unquoted(text);
    let line_of = |at: usize| line_starts.partition_point(|&start| start <= at);
    let strays = |from: usize, to: usize| {
        types(&text[from..to])
            .take(MAX_RESULTS + 1)
            .map(move |offset| Found {
                line: line_of(from + offset),
                name: None,
                figures: Figures::Broken,
            })
    };
    let mut found = Vec::new();
    // What lies between the two is not yet claimed, and may hold the next name.
    let (mut unclaimed, mut at) = (0, 0);
    while let Some(offset) = text[at..].find(['A', 'C', 'P']) {
        at += offset;
        let mut cursor = Cursor(&text[at..]);
        let Some(figures) = figures(&mut cursor) else {
            at += 1;
            continue;
        };
        let before = &text[unclaimed..at];
        let (start, name) = match typed_name(before) {
            Some(start) => (start, &before[start + TYPE.len()..]),
            None => (before.len(), bare_name(before, unclaimed > 0)),
        };
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        found.extend(strays(unclaimed, unclaimed + start));
        found.push(Found {
            line: line_of(at),
            name: Some(name).filter(|name| !name.is_empty()),
            figures,
        });
        if found.len() > MAX_RESULTS {
            return found;
        }
        at = text.len() - cursor.0.len();
        unclaimed = at;
    }
    found.extend(strays(unclaimed, text.len()));
    found
}

/// The text without quote marks or indentation, and where each of its lines went.
fn unquoted(text: &str) -> (String, Vec<usize>) {
    let is_margin = |c: char| c.is_whitespace() || ['>', '|', '\u{feff}'].contains(&c);
    let (mut clean, mut line_starts) = (String::with_capacity(text.len()), Vec::new());
    let mut continues = false;
    for line in text
        .lines()
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
    {
        line_starts.push(clean.len());
        // Mail in its raw form breaks long lines with `=`, even inside a name.
        let is_broken = (73..=76).contains(&line.len()) && !line.ends_with("==");
        let soft = line.strip_suffix('=').filter(|_| is_broken);
        let line = soft.unwrap_or(line.trim_end().trim_end_matches("=20"));
        let line = if continues {
            line
        } else {
            line.trim_start_matches(is_margin)
        };
        clean.extend(
            line.chars()
                .map(|c| if c.is_whitespace() { ' ' } else { c }),
        );
        continues = soft.is_some();
        clean += if continues { "" } else { "\n" };
    }
    (clean, line_starts)
}

fn figures(cursor: &mut Cursor) -> Option<Figures> {
    if let Some(ticks) = cursor.field("Per elem:", "") {
        return Some(timing(cursor, None, ticks));
    }
    let on_cpu = |rest: &mut Cursor| {
        let (cpu, ticks) = (rest.field("CPU(", ")")?, rest.integer()?);
        rest.clone().word("cycles")?;
        Some(timing(rest, Some(cpu), ticks))
    };
    let pmu = |rest: &mut Cursor| {
        Some(Figures::Pmu {
            instructions: rest.field("PMU inst/clock", "/")?,
            cycles: rest.field("", "=")?,
        })
    };
    let sum = |rest: &mut Cursor| rest.field("Average:", "cycles").map(|_| Figures::Sum);
    (cursor.attempt(on_cpu))
        .or_else(|| cursor.attempt(pmu))
        .or_else(|| cursor.attempt(sum))
}

fn timing(cursor: &mut Cursor, cpu: Option<u64>, ticks: u64) -> Figures {
    let ns = cursor.attempt(|rest| {
        rest.word("cycles(tsc)").or_else(|| rest.word("cycles"))?;
        let ns = rest.decimal()?;
        rest.word("ns").map(|()| ns)
    });
    let Some(ns) = ns else {
        return Figures::Broken;
    };
    let mut timing = Timing {
        cpu,
        ticks,
        ns,
        ..Timing::default()
    };
    if let Some(step) = cursor.field("(step:", ")") {
        timing.step = step;
    } else if cursor.word("(step").is_some() {
        timing.step_is_cut = true;
    } else {
        let on_this_line = cursor.0.trim_start_matches(' ');
        timing.step_is_cut = ["(\n", "(s\n", "(st\n", "(ste\n"]
            .iter()
            .any(|stump| on_this_line.starts_with(stump));
    }
    timing.total_ns = cursor.attempt(|rest| {
        rest.word("- (measurement period time:")?;
        rest.decimal()?;
        rest.field("sec time_interval:", ")")
    });
    timing.ops = cursor.field("- (invoke count:", "tsc_");
    timing.total_ticks = cursor.field("interval:", ")");
    Figures::Timing(timing)
}

/// Where names start. With a space after it, `Type:` is a mail header or prose.
fn types(text: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices(TYPE).map(|(at, _)| at);
    starts.filter(|at| !text[at + TYPE.len()..].starts_with(' '))
}

/// Where `Type:` is, on the last line of `before` or on one that wrapped into it.
fn typed_name(before: &str) -> Option<usize> {
    let mut end = before.len();
    for (back, line) in before.rsplit('\n').take(NAME_LINES).enumerate() {
        let start = end - line.len();
        let found = match back {
            0 => line.find(TYPE),
            _ if line.is_empty() => return None,
            _ => types(line).next(),
        };
        if let Some(offset) = found {
            return Some(start + offset);
        }
        end = start.checked_sub(1)?;
    }
    None
}

/// What follows the log's prefixes, where someone has removed `Type:`.
fn bare_name(before: &str, follows_a_result: bool) -> &str {
    let before = match before.split_once('\n') {
        Some((_remains_of_that_result, rest)) if follows_a_result => rest,
        _ => before,
    };
    let mut lines = before.rsplit('\n').take(2).map(without_prefixes);
    lines.find(|name| !name.is_empty()).unwrap_or_default()
}

fn without_prefixes(line: &str) -> &str {
    let tags = ["time_bench: ", "kernel: "];
    let after = |line, tag| str::rsplit_once(line, tag).map_or(line, |(_, rest)| rest);
    let mut rest = tags.into_iter().fold(line, after);
    loop {
        rest = rest.trim_start_matches([' ', '-', '+', '*', '#']);
        match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((_timestamp, after)) => rest = after,
            None => return rest,
        }
    }
}
