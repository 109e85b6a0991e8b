//! The sentences that end a report.

use super::finding::Finding;
use super::warnings::Marks;
use crate::analysis::grouped;
use crate::analysis::ranking::standing;
use crate::analysis::team_doubts::unfairness;
use crate::format::number::{change, plural};
use crate::format::shown::own_rows;
use crate::model::{Comparison, Estimate, Key, Kind, Report, Row, UntrainedChange, Verdict};
use crate::stats::FAR_OVER;

pub(super) fn lines(report: &Report, marks: &Marks) -> Vec<Finding> {
    let mut lines = Vec::from_iter(count_benchmarks(report, marks).map(Finding::general));
    let has_sides = report.results().iter().any(|row| row.side().is_some());
    let (of_arms, of_runs): (Vec<_>, Vec<_>) = report.comparisons().iter().partition(|c| c.of_arms);
    // A count of verdicts would pass over these.
    let vague = (of_runs.iter()).filter(|c| is_of_unknown_size(c) || dissent(c).is_some());
    for comparison in of_arms.iter().chain(vague).filter(|c| c.phase().is_none()) {
        lines.push(Finding::about(
            comparison.name(),
            who_won(comparison, report),
        ));
    }
    for neighbours in grouped(report.ranking(), |&c| Key::of_comparison(c)) {
        lines.push(Finding::about(
            neighbours[0].name(),
            ranking(&neighbours, report),
        ));
    }
    if has_sides || !of_runs.is_empty() {
        lines.push(Finding::general(count_verdicts(report, &of_runs)));
    }
    if has_sides && of_runs.is_empty() && report.0.shards.is_none() {
        let sentence = "The runs have no benchmark in common; check the files and filters.";
        lines.push(Finding::general(sentence.into()));
    }
    lines
}

/// The rows of the run whose arms it compares.
fn rows_of<'a>(comparison: &'a Comparison, report: &'a Report) -> impl Iterator<Item = &'a Row> {
    let run = Key::of_comparison(comparison).run();
    own_rows(report).filter(move |row| comparison.of_arms && Key::of_row(row).run() == run)
}

fn ranking(neighbours: &[&Comparison], report: &Report) -> String {
    let at_a_rate = rows_of(neighbours[0], report).find(|row| row.rate().is_some());
    let (mut order, mut legend) = (neighbours[0].baseline().to_owned(), "");
    for pair in neighbours {
        order += match at_a_rate.map_or(pair.verdict, |row| standing(pair, row).1) {
            Verdict::Slower => " < ",
            _ => {
                legend = ", where ≈ joins arms that cannot be told apart";
                " ≈ "
            }
        };
        order += pair.candidate();
    }
    let basis = match neighbours.iter().any(|pair| dissent(pair).is_some()) {
        _ if at_a_rate.is_some() => "shortest p99",
        true => "quickest on repeated input",
        false => "quickest",
    };
    let label = Key::of_comparison(neighbours[0]).label();
    format!("{label}, {basis} first: {order}{legend}.")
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
    let is_warned_of = |rows: &&Vec<&Row>| {
        marks
            .on_any(rows[0].name(), &[rows[0].step()], None)
            .is_some()
    };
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

/// The untrained change, if it tells another story than the usual one.
fn dissent(comparison: &Comparison) -> Option<UntrainedChange> {
    let (untrained, usual) = comparison.untrained.zip(comparison.change)?;
    let Estimate {
        low, median, high, ..
    } = untrained.change;
    let leans_back = median * usual.median < 0.0 && median.abs() > FAR_OVER;
    let differs = untrained.verdict != Verdict::Unresolved
        || !(low..high).contains(&usual.median)
        || leans_back;
    (untrained.verdict != comparison.verdict && differs).then_some(untrained)
}

/// The candidate's cost over the baseline's: the interval's low end, the estimate, and the high end.
fn ratios(change: Option<Estimate>) -> [f64; 3] {
    let changes = change.map(|by| [by.low, by.median, by.high]);
    changes.unwrap_or_default().map(|by| (1.0 + by).max(0.0))
}

/// Whether there is a verdict, and the size of the change is still wide open.
fn is_of_unknown_size(comparison: &Comparison) -> bool {
    let [low, _, high] = ratios(comparison.change);
    matches!(comparison.verdict, Verdict::Slower | Verdict::Faster) && high > 1.5 * low
}

/// One figure only where the interval is narrow beside the lead, and else the interval's ends.
fn beats([least, ratio, most]: [f64; 3]) -> String {
    let amount = |show: fn(f64) -> String| match most - least {
        f64::INFINITY => format!("at least {}", show(least)),
        width if width <= 0.1 * (ratio - 1.0) => show(ratio),
        _ => format!("{} to {}", show(least), show(most)),
    };
    match ratio {
        1.5.. => format!("is {} times as fast as", amount(|by| format!("{by:.2}"))),
        _ => {
            let saved = amount(|by| change(1.0 - 1.0 / by).replace('+', ""));
            format!("takes {saved} less time than")
        }
    }
}

fn outcome(comparison: &Comparison, change: Option<Estimate>, verdict: Verdict) -> String {
    let (first, second) = (comparison.baseline(), comparison.candidate());
    let [low, median, high] = ratios(change);
    let per = comparison
        .per()
        .map_or(String::new(), |unit| format!(" per {unit}"));
    match verdict {
        Verdict::Slower => format!("{first} {} {second}{per}", beats([low, median, high])),
        Verdict::Faster => {
            let inverse = [high, median, low].map(f64::recip);
            format!("{second} {} {first}{per}", beats(inverse))
        }
        Verdict::Same => format!("{first} and {second} cost the same, to within 0.5%"),
        Verdict::Unresolved => format!("the data do not tell {first} and {second} apart"),
    }
}

fn who_won(comparison: &Comparison, report: &Report) -> String {
    let (first, second) = (comparison.baseline(), comparison.candidate());
    let usual = outcome(comparison, comparison.change, comparison.verdict);
    let outcome = match dissent(comparison) {
        Some(untrained) => format!(
            "which is quicker depends on the input. On repeated input {usual}, and on new input {}",
            outcome(comparison, Some(untrained.change), untrained.verdict)
        ),
        None => usual,
    };
    let mut reservations = Vec::from_iter(unfairness(comparison, report.concurrent()));
    for arm in [first, second] {
        if rows_of(comparison, report)
            .any(|row| row.arm() == Some(arm) && row.overloaded_rate().is_some())
        {
            reservations.push(format!("{arm} cannot sustain the rate"));
        }
    }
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
