//! The sentences that end a report.

use super::warnings::Marks;
use crate::analysis::grouped;
use crate::analysis::team_doubts::unfairness;
use crate::format::number::{change, plural};
use crate::format::shown::own_rows;
use crate::model::{Comparison, Key, Kind, Report, Row, Verdict};

pub(super) fn lines(report: &Report, marks: &Marks) -> Vec<String> {
    let mut lines = Vec::from_iter(count_benchmarks(report, marks));
    // The first release did not say which kind a comparison is, but never had both in a report.
    let has_sides = report.results().iter().any(|row| row.side().is_some());
    let (of_arms, of_runs): (Vec<_>, Vec<_>) =
        (report.comparisons().iter()).partition(|c| c.of_arms || c.design.is_none() && !has_sides);
    lines.extend(
        of_arms
            .into_iter()
            .filter(|c| c.phase().is_none())
            .map(|comparison| who_won(comparison, report)),
    );
    if has_sides || !of_runs.is_empty() {
        lines.push(count_verdicts(report, &of_runs));
    }
    lines
}

fn count_verdicts(report: &Report, comparisons: &[&Comparison]) -> String {
    let verdicts = [
        Verdict::Slower,
        Verdict::Faster,
        Verdict::Same,
        Verdict::Unresolved,
    ]
    .map(|verdict| {
        let count = comparisons.iter().filter(|c| c.verdict == verdict).count();
        format!("{count} {verdict}")
    });
    let has_longer_tail = |c: &&&Comparison| c.p99().iter().any(|p| p.verdict == Verdict::Slower);
    let others = some_of([
        (
            comparisons.iter().filter(has_longer_tail).count(),
            "with a longer p99",
        ),
        (report.added().len(), "added"),
        (report.removed().len(), "removed"),
        (report.warnings_of(Kind::Failed).count(), "failed"),
        (
            report.warnings_of(Kind::NotCompared).count()
                + report.warnings_of(Kind::NotMeasured).count(),
            "not compared",
        ),
    ]);
    format!(
        "{}: {}{others}.",
        plural(comparisons.len(), "comparison"),
        verdicts.join(", ")
    )
}

/// A few rows are taken in at a glance.
fn count_benchmarks(report: &Report, marks: &Marks) -> Option<String> {
    const AT_A_GLANCE: usize = 8;
    let benchmarks = grouped(own_rows(report), |&row| (row.name(), row.step()));
    let is_warned_of = |rows: &&Vec<&Row>| marks.on(rows[0].name(), rows[0].step()).is_some();
    (benchmarks.len() > AT_A_GLANCE).then(|| {
        let others = some_of([
            (
                benchmarks.iter().filter(is_warned_of).count(),
                "with warnings",
            ),
            (report.warnings_of(Kind::Skipped).count(), "skipped"),
            (report.warnings_of(Kind::Failed).count(), "failed"),
        ]);
        format!(
            "{} measured{others}.",
            plural(benchmarks.len(), "benchmark")
        )
    })
}

fn some_of<const N: usize>(counts: [(usize, &str); N]) -> String {
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts
        .map(|(count, what)| format!("; {count} {what}"))
        .collect()
}

fn who_won(comparison: &Comparison, report: &Report) -> String {
    let (first, second) = (comparison.baseline(), comparison.candidate());
    let ratio = comparison.change.map_or(1.0, |by| 1.0 + by.median);
    let beats = |winner: &str, loser: &str, ratio: f64| {
        let per = comparison
            .per()
            .map_or(String::new(), |unit| format!(" per {unit}"));
        match ratio {
            1.5.. => format!("{winner} is {ratio:.2} times as fast as {loser}{per}"),
            _ => format!(
                "{winner} takes {} less time than {loser}{per}",
                &change(1.0 - 1.0 / ratio)[1..]
            ),
        }
    };
    let outcome = match comparison.verdict {
        Verdict::Slower => beats(first, second, ratio),
        Verdict::Faster => beats(second, first, 1.0 / ratio),
        Verdict::Same => format!("{first} and {second} cost the same, to within 0.5%"),
        Verdict::Unresolved => format!("the data do not tell {first} and {second} apart"),
    };
    let mut reservations = Vec::from_iter(unfairness(comparison, report.concurrent()));
    for tail in comparison.p99() {
        let worse = match tail.verdict {
            Verdict::Slower if comparison.verdict != Verdict::Slower => second,
            Verdict::Faster if comparison.verdict != Verdict::Faster => first,
            _ => continue,
        };
        let role = tail.role().map(|role| format!(" for {role}"));
        reservations.push(format!(
            "{worse} has the longer p99{}",
            role.unwrap_or_default()
        ));
    }
    let but = match reservations.is_empty() {
        true => String::new(),
        false => format!(", but {}", reservations.join(", and ")),
    };
    format!(
        "{}: {outcome}{but}.",
        Key::of_comparison(comparison).label()
    )
}
