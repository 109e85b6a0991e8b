//! Histories in words, for the terminal and for the page.

use std::fmt::Write;

use time_bench::Report;
use time_bench::internal::{change, change_range, exact, plain, time};

use super::findings::{Change, Commit, Function, History, Step};

const WIDTH: usize = 100;
const MOST_FUNCTIONS: usize = 3;

pub fn render(report: &Report, histories: &[History]) -> String {
    let mut text = String::new();
    for history in histories {
        let _ = writeln!(text, "{}: {}", plain(&history.label), summary(history));
        for step in &history.steps {
            let _ = writeln!(text, "  {}  {}", figure(step.change), culprit(step));
            for line in details(step) {
                let _ = writeln!(text, "      {line}");
            }
        }
        if let Some(rest) = history.gradual_change {
            let _ = writeln!(text, "  {}  {GRADUAL}", figure(rest));
        }
    }
    text.push('\n');
    for (name, value) in report.context() {
        let _ = writeln!(text, "{}: {}", plain(name), plain(value));
    }
    let hanging = textwrap::Options::new(WIDTH).subsequent_indent("  ");
    for line in skipped(histories).into_iter().chain(warnings(report)) {
        let _ = writeln!(text, "{}", textwrap::fill(&line, &hanging));
    }
    text
}

pub const GRADUAL: &str = "gradual: in no single commit";

pub fn figure(by: Change) -> String {
    format!("{} ({})", change(by.median), change_range(by.low, by.high))
}

pub fn summary(history: &History) -> String {
    let Some(total) = history.total else {
        return "too little data for a total".to_owned();
    };
    let over = match &history.points[..] {
        [first, .., last] if last.commit.place - first.commit.place != history.commits => {
            format!(
                "from {:.12} to {:.12} only",
                first.commit.hash, last.commit.hash
            )
        }
        _ => "over the range".to_owned(),
    };
    let steps = match history.steps.len() {
        0 => "no step".to_owned(),
        1 => "1 step".to_owned(),
        many => format!("{many} steps"),
    };
    format!("{} {over}, {steps}", figure(total))
}

pub fn named(commit: &Commit) -> String {
    format!("{:.12} {}", commit.hash, plain(&commit.subject))
}

pub fn culprit(step: &Step) -> String {
    match step.commit.place.saturating_sub(step.after.place) {
        ..=1 => named(&step.commit),
        count => format!(
            "one of the {count} commits in {:.12}..{:.12}",
            step.after.hash, step.commit.hash
        ),
    }
}

pub fn details(step: &Step) -> Vec<String> {
    let is_range = step.commit.place > step.after.place.saturating_add(1);
    let why = || {
        format!(
            "the only one of them that was measured is {}",
            named(&step.commit)
        )
    };
    let functions = step.functions.iter().take(MOST_FUNCTIONS).map(function);
    is_range.then(why).into_iter().chain(functions).collect()
}

fn function(changed: &Function) -> String {
    let (name, old, new) = (plain(&changed.name), changed.baseline, changed.candidate);
    match changed.unit {
        None => format!("{name}: {} → {} instructions", exact(old), exact(new)),
        Some(_) => {
            let margin = changed
                .margin
                .map(|ns| format!(" ±{}", time(ns)))
                .unwrap_or_default();
            format!("{name}: {} → {}{margin}, by sampling", time(old), time(new))
        }
    }
}

/// A line for each cause, with the commits that had it.
pub fn skipped(histories: &[History]) -> Vec<String> {
    let mut causes: Vec<(&str, Vec<String>)> = Vec::new();
    for skipped in histories.iter().flat_map(|history| &history.skipped) {
        let hash = format!("{:.12}", skipped.commit.hash);
        match causes.iter_mut().find(|(cause, _)| *cause == skipped.cause) {
            Some((_, commits)) if commits.contains(&hash) => {}
            Some((_, commits)) => commits.push(hash),
            None => causes.push((&skipped.cause, vec![hash])),
        }
    }
    let line =
        |(cause, commits): (_, Vec<_>)| plain(&format!("skipped {}: {cause}", commits.join(", ")));
    causes.into_iter().map(line).collect()
}

pub fn warnings(report: &Report) -> Vec<String> {
    let grouped = time_bench::internal::grouped_warnings(report).into_iter();
    grouped
        .map(|warning| plain(&format!("warning: {warning}")))
        .collect()
}
