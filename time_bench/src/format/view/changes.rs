//! Comparisons, each with the costs that its change was worked out from.

use super::section::{Cell, Column, Entry, Section, Tone, longest_run, median};
use super::warnings::Marks;
use crate::analysis::grouped;
use crate::format::number::{change, change_range, count, cycles, share, time};
use crate::model::{Comparison, Cost, Estimate, Key, Report, Verdict, sort_by};

/// Of more pairs than this in one benchmark, those with a verdict of change are listed, and the
/// few with the largest changes.
const MAX_PAIRS: usize = 12;
const LARGEST_PAIRS: usize = 4;

pub(super) fn section(report: &Report, marks: &Marks) -> Section {
    // A kernel log has no cycles, and its readers go by ticks.
    let with_ticks = report.machine().arch().is_none();
    let (listed, _) = listed(report);
    let scale = Scale::of(&listed);
    let with_basis = listed
        .iter()
        .any(|c| c.by_mean() || is_of_cycles(c) || c.per().is_some());
    let entries = listed.into_iter().map(|comparison| Entry {
        mark: marks.on(Key::of_comparison(comparison)),
        ..Entry::new(
            path(comparison),
            cells(comparison, scale, with_ticks, with_basis),
        )
    });
    let figures = ["ticks before", "ticks after", "before", "after", "change"];
    let columns = figures.map(Column::figure).into_iter().chain([
        Column::figure("interval"),
        Column::text("verdict"),
        Column::text("by"),
        Column::figure("layout"),
        Column::figure("longest run"),
    ]);
    Section::new("Change in cost per operation", columns, entries)
}

/// The comparisons worth a line, and the rest.
pub(in crate::format) fn listed(report: &Report) -> (Vec<&Comparison>, Vec<&Comparison>) {
    let size = |c: &Comparison| c.change().map_or(0.0, |by| by.median.abs());
    let (mut listed, mut rest) = (Vec::new(), Vec::new());
    for mut benchmark in grouped(report.comparisons(), |&c| (c.name(), c.step())) {
        let is_crowded = benchmark[0].pair().is_some() && benchmark.len() > MAX_PAIRS;
        if is_crowded {
            sort_by(&mut benchmark, &|a, b| size(b).total_cmp(&size(a)));
        }
        for (rank, comparison) in benchmark.into_iter().enumerate() {
            let changed = matches!(comparison.verdict(), Verdict::Slower | Verdict::Faster);
            match is_crowded && !changed && rank >= LARGEST_PAIRS {
                true => rest.push(comparison),
                false => listed.push(comparison),
            }
        }
    }
    (listed, rest)
}

pub(super) fn footnotes(report: &Report) -> Vec<String> {
    let (listed, rest) = listed(report);
    let scale = Scale::of(&listed);
    let unlisted = grouped(rest, |&c| (c.name(), c.step())).into_iter();
    let unlisted = unlisted.map(|pairs| {
        let same = pairs.iter().filter(|c| c.verdict == Verdict::Same).count();
        format!(
            "Of the CPU pairs of {} not listed, {same} are the same and {} unresolved.",
            Key::of_comparison(pairs[0]).id(),
            pairs.len() - same
        )
    });
    let bases = [
        listed.iter().any(|c| is_of_cycles(c)).then_some(
            "By cycles: the time follows the core's frequency, so the change leaves out its drift.",
        ),
        listed
            .iter()
            .any(|c| c.by_mean() && !c.by_stretches)
            .then_some("By mean: the cost is uneven, and a median would hide a rare slow path."),
        listed.iter().any(|c| c.by_stretches).then_some(
            "By long runs: short turns gave another change, so this is that of unbroken runs alone.",
        ),
        listed.iter().any(|c| c.allows_for_layout).then_some(
            "Where the instructions did not change alike, an interval allows for the layout of the code. `time_bench versus --base REV` needs no such allowance.",
        ),
        listed.iter().any(|c| c.per().is_some()).then_some(
            "Per element or byte: an operation handles more of them on one side than on the other.",
        ),
        listed.iter().any(|c| c.of_arms && c.workers().is_some()).then_some(
            "Concurrent arms are compared by total throughput: the time per operation of all workers together, or of the slowest role. Waits for a rate or a think time are left out.",
        ),
        listed.iter().any(|c| c.layout_spread.is_some()).then_some(
            "Layout: how far the order of the code alone moves the cost, as a standard deviation.",
        ),
        listed.iter().any(|c| after_is_derived(c, scale)).then_some(
            "After is before with the change applied, since the machine's speed varied meanwhile.",
        ),
    ];
    let bases = bases.into_iter().flatten().map(str::to_owned);
    bases.chain(unlisted).collect()
}

pub(in crate::format) fn path(comparison: &Comparison) -> Vec<String> {
    let mut path = Key::of_comparison(comparison).path();
    // Between runs the arms are always these, and the columns say so.
    let arms = (comparison.baseline(), comparison.candidate());
    if arms != ("old", "new") {
        path.insert(1, format!("{} → {}", arms.0, arms.1));
    }
    path
}

pub(in crate::format) fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Slower => Tone::Bad,
        Verdict::Faster => Tone::Good,
        Verdict::Same => Tone::Plain,
        Verdict::Unresolved => Tone::Quiet,
    }
}

/// For a table of changes in some other time than the usual cost.
pub(super) fn verdict_columns() -> impl Iterator<Item = Column> {
    let figures = ["before", "after", "change", "interval"].map(Column::figure);
    figures.into_iter().chain([Column::text("verdict")])
}

pub(super) fn verdict_cells(
    [before_ns, after_ns]: [f64; 2],
    by: Option<Estimate>,
    verdict: Verdict,
) -> [Option<Cell>; 5] {
    let tone = tone(verdict);
    let toned = |text| Cell { text, tone };
    [
        Some(Cell::plain(time(before_ns))),
        Some(Cell::plain(time(after_ns))),
        by.map(|by| toned(change(by.median))),
        by.map(|by| Cell::quiet(change_range(by.low, by.high))),
        Some(toned(verdict.to_string())),
    ]
}

/// With too few values the interval is only their range, which would pass for a precise one.
pub(in crate::format) fn interval(comparison: &Comparison) -> Option<Estimate> {
    comparison.change.filter(|_| comparison.enough_data)
}

fn is_of_cycles(comparison: &Comparison) -> bool {
    comparison.clock_sensitivity().is_some_and(|s| s >= 0.5)
}

/// What all of a table's costs are given in.
#[derive(Clone, Copy)]
enum Scale {
    Cycles,
    Time,
}

impl Scale {
    fn of(comparisons: &[&Comparison]) -> Self {
        let in_cycles = |c: &&Comparison| {
            let (old, new) = (c.baseline_cost, c.candidate_cost);
            is_of_cycles(c)
                && old.cycles_source == new.cycles_source
                && old.cycles_per_op.and(new.cycles_per_op).is_some()
        };
        match comparisons.iter().all(in_cycles) {
            true => Self::Cycles,
            false => Self::Time,
        }
    }
}

/// Each side's own figure, of the kind that was compared.
fn own_figures(comparison: &Comparison, scale: Scale) -> [Option<f64>; 2] {
    let figure = |cost: Cost, amount: Option<u64>| {
        let estimate = match scale {
            Scale::Cycles => cost.cycles_per_op?,
            Scale::Time => cost.ns_per_op?,
        };
        let per_op = if comparison.by_mean {
            estimate.mean
        } else {
            estimate.median
        };
        Some(per_op / amount.unwrap_or(1) as f64)
    };
    [
        figure(
            comparison.baseline_cost,
            comparison.amounts.map(|of| of.baseline),
        ),
        figure(
            comparison.candidate_cost,
            comparison.amounts.map(|of| of.candidate),
        ),
    ]
}

/// A side's own figure holds the noise that the change is free of, and could contradict it.
fn before_and_after(comparison: &Comparison, scale: Scale) -> [Option<f64>; 2] {
    let [before, own] = own_figures(comparison, scale);
    let derived = before
        .zip(comparison.change)
        .map(|(before, by)| before * (1.0 + by.median));
    [before, derived.or(own)]
}

fn after_is_derived(comparison: &Comparison, scale: Scale) -> bool {
    let (own, shown) = (
        own_figures(comparison, scale)[1],
        before_and_after(comparison, scale)[1],
    );
    own.zip(shown)
        .is_some_and(|(own, shown)| (own / shown - 1.0).abs() > 0.001)
}

fn cells(
    comparison: &Comparison,
    scale: Scale,
    with_ticks: bool,
    with_basis: bool,
) -> [Option<Cell>; 10] {
    let [before, after] = before_and_after(comparison, scale).map(|cost| {
        Some(Cell::plain(match scale {
            Scale::Cycles => cycles(cost?, comparison.baseline_cost.cycles_source) + " cyc",
            Scale::Time => time(cost?),
        }))
    });
    let ticks = |side: Cost| median(side.tsc_per_op.filter(|_| with_ticks), count);
    let [old_run, new_run] =
        [comparison.baseline_cost, comparison.candidate_cost].map(|cost| cost.stretch_operations);
    let tone = tone(comparison.verdict);
    let toned = |text| Cell { text, tone };
    [
        ticks(comparison.baseline_cost),
        ticks(comparison.candidate_cost),
        before,
        after,
        comparison.change.map(|by| toned(change(by.median))),
        interval(comparison).map(|by| Cell::quiet(change_range(by.low, by.high))),
        Some(toned(comparison.verdict.to_string())),
        with_basis.then(|| Cell::quiet(basis(comparison))),
        comparison
            .layout_spread
            .map(|by| Cell::quiet(format!("±{}", share(by)))),
        longest_run(old_run.min(new_run)),
    ]
}

fn basis(comparison: &Comparison) -> String {
    let mean = if comparison.by_mean { "mean " } else { "" };
    let (mean, measure) = if comparison.by_stretches {
        ("", "long runs")
    } else if is_of_cycles(comparison) {
        (mean, "cycles")
    } else {
        (mean, "time")
    };
    let per = comparison.per().map(|unit| format!(" per {unit}"));
    format!("{mean}{measure}{}", per.unwrap_or_default())
}
