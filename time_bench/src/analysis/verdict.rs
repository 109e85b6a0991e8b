//! The one place where a comparison gets its verdict.

use crate::model::{Amounts, Comparison, Cost, Design, Key, Kind, Verdict, Warning};
use crate::stats::Change;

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
}

impl Evidence {
    /// The same for one element or byte, where an operation handles other amounts on each side.
    pub fn per(self, amounts: Option<Amounts>) -> Self {
        let factor = amounts.map_or(1.0, |of| of.baseline as f64 / of.candidate as f64);
        Self {
            typical: self.typical.scaled(factor),
            in_total: self.in_total.scaled(factor),
            mean: self.mean + factor.ln(),
            ..self
        }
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
        }
    }
}

/// Gives `comparison` its change and its verdict.
pub(super) fn conclude(comparison: &mut Comparison, evidence: &Evidence) {
    let Evidence {
        typical, in_total, ..
    } = evidence;
    let tells_more = matches!(in_total.verdict(), Verdict::Slower | Verdict::Faster)
        && (in_total.centre - typical.centre).abs() > MEANS_GAP;
    comparison.by_mean = evidence.uneven || tells_more || in_total.overrules(typical);
    let change = match comparison.by_mean {
        true => evidence.in_total,
        false => evidence.typical,
    };
    comparison.change = change.estimate(evidence.mean);
    comparison.enough_data = change.interval.confident && comparison.change.is_some();

    // A slow path may be so rare that the interval missed it, and only the means hold it.
    let contradicted = match change.verdict() {
        Verdict::Slower => comparison.by_mean && evidence.mean < 0.0,
        Verdict::Faster => comparison.by_mean && evidence.mean > 0.0,
        _ => means_differ(comparison),
    };
    comparison.verdict = match comparison.enough_data && !contradicted {
        true => change.verdict(),
        false => Verdict::Unresolved,
    };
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
