//! The one place where a comparison gets its verdict.

use super::layout;
use crate::model::{Amounts, Comparison, Cost, Design, Key, Kind, Verdict, Warning};
use crate::stats::Change;
use crate::stats::stretch::{self, Check, Round};

/// Means that changed by this much more or less than the typical samples tell another story.
const MEANS_GAP: f64 = 0.1;

/// What the statistics found, however the two sides were measured.
pub(super) struct Evidence {
    /// The change in typical samples.
    pub typical: Change,
    /// The change in totals, which hold rare slow paths.
    pub in_total: Change,
    /// The logarithm of the ratio of the two means.
    pub mean: f64,
    /// Whether a side is known to have a slow path that its typical sample hides.
    pub uneven: bool,
    /// The stretches that the turns must agree with.
    pub rounds: Vec<Round>,
    /// Whether the code lies elsewhere in the two builds, and neither was linked in other orders.
    pub has_moved_code: bool,
}

impl Evidence {
    /// From short samples alone.
    pub fn new(typical: Change, in_total: Change, mean: f64, uneven: bool) -> Self {
        Self {
            typical,
            in_total,
            mean,
            uneven,
            rounds: Vec::new(),
            has_moved_code: false,
        }
    }

    /// The same for one element or byte, where an operation handles other amounts on each side.
    pub fn per(mut self, amounts: Option<Amounts>) -> Self {
        let factor = Amounts::factor(amounts);
        (self.typical, self.in_total) = (self.typical.scaled(factor), self.in_total.scaled(factor));
        self.mean += factor.ln();
        self
    }

    /// Widened for a baseline and a candidate that may read too high by these factors.
    pub fn allowing(mut self, [baseline, candidate]: [f64; 2]) -> Self {
        for change in [&mut self.typical, &mut self.in_total] {
            change.interval.high += baseline.ln();
            change.interval.low -= candidate.ln();
        }
        self
    }
}

impl Comparison {
    /// A comparison of `key` that has found nothing yet.
    pub(super) fn of(key: Key, baseline: &str, candidate: &str, design: Design) -> Self {
        Self {
            name: key.name.to_owned(),
            step: key.step,
            role: key.role.map(str::to_owned),
            phase: key.phase.map(str::to_owned),
            arm: key.arm.map(str::to_owned),
            workers: key.workers,
            pair: key.pair.cloned(),
            baseline: baseline.to_owned(),
            candidate: candidate.to_owned(),
            change: None,
            verdict: Verdict::Unresolved,
            enough_data: false,
            by_mean: false,
            by_stretches: false,
            needs_stretches: false,
            allows_for_layout: false,
            clock_sensitivity: None,
            design: Some(design),
            of_arms: false,
            between: None,
            amounts: None,
            layout_spread: None,
            baseline_cost: Cost::default(),
            candidate_cost: Cost::default(),
            functions: Vec::new(),
            p99: Vec::new(),
            untrained: None,
        }
    }
}

/// Gives `comparison`, which has its costs and is one of `rows`, its change and its verdict.
pub(super) fn conclude(comparison: &mut Comparison, evidence: &Evidence, rows: usize) {
    let Evidence {
        typical, in_total, ..
    } = evidence;
    let tells_more = matches!(in_total.verdict(), Verdict::Slower | Verdict::Faster)
        && (in_total.centre - typical.centre).abs() > MEANS_GAP;
    comparison.by_mean = evidence.uneven || tells_more || in_total.overrules(typical);
    let mut change = match comparison.by_mean {
        true => evidence.in_total,
        false => evidence.typical,
    };
    let mut mean = evidence.mean;
    if let Some(check) = check_long_run(comparison, evidence, &change, rows) {
        comparison.needs_stretches = check.is_open;
        if let Some(own) = check.overruling {
            (change, mean) = (own, own.centre);
            (comparison.by_mean, comparison.by_stretches) = (true, true);
        }
        change.interval.high = change.interval.high.max(check.feared.unwrap_or(f64::MIN));
    }
    if evidence.has_moved_code {
        let reach = layout::reach(comparison, typical.centre);
        comparison.allows_for_layout =
            reach != 0.0 && matches!(change.verdict(), Verdict::Slower | Verdict::Faster);
        change.interval.low -= reach.max(0.0);
        change.interval.high -= reach.min(0.0);
    }
    comparison.change = change.estimate(mean);
    comparison.enough_data = change.interval.confident && comparison.change.is_some();

    // A slow path may be so rare that the interval missed it, and only the means hold it.
    let contradicted = match change.verdict() {
        Verdict::Slower => comparison.by_mean && mean < 0.0,
        Verdict::Faster => comparison.by_mean && mean > 0.0,
        _ => means_differ(comparison),
    };
    comparison.verdict = match comparison.enough_data && !contradicted {
        true => change.verdict(),
        false => Verdict::Unresolved,
    };
}

fn check_long_run(
    comparison: &Comparison,
    evidence: &Evidence,
    turns: &Change,
    rows: usize,
) -> Option<Check> {
    /// About how many standard errors an interval reaches to each side.
    const ERRORS: f64 = 3.5;
    let mut rounds = evidence.rounds.clone();
    for round in &mut rounds {
        round.log_ratio += Amounts::factor(comparison.amounts).ln();
    }
    let error = (turns.interval.high - turns.interval.low) / 2.0 / ERRORS;
    let spread = error * (comparison.candidate_cost.processes as f64).sqrt();
    stretch::check(&rounds, turns, spread, rows)
}

pub(super) fn about_means(comparison: &Comparison) -> Option<Warning> {
    let message = "the means changed by over 10% more or less than the typical samples, as with a \
        very rare slow path; measure for longer";
    means_differ(comparison).then(|| {
        Warning::about(
            &comparison.name,
            comparison.step,
            Kind::MeansDiffer,
            message,
        )
    })
}

pub(super) fn means_differ(comparison: &Comparison) -> bool {
    let gap = comparison
        .change
        .map(|by| by.mean.ln_1p() - by.median.ln_1p());
    gap.is_some_and(|gap| gap.abs() > MEANS_GAP)
}
