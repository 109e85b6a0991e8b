//! When a comparison of two builds has had enough pairs of processes.

use crate::model::Comparison;
use crate::stats::process_pairs::{LOOKS, reach_in_errors};
use crate::stats::{FAR_OVER, MARGIN, RESOLUTION};

/// Taken however long they take.
pub(crate) const MIN_PAIRS: usize = 6;
/// Noise alone parts the means from the typical samples by about this much.
const MEANS_SLACK: f64 = 0.01;

/// Equal builds lie this many standard errors to one side in a tenth of their looks.
const SUSPECT_ERRORS: f64 = 1.3;

/// The number of pairs at which to look next. `None` after the last look.
pub(crate) fn next_look(pairs: usize) -> Option<usize> {
    LOOKS.into_iter().find(|&look| look > pairs)
}

/// Whether more pairs could not change the answer: on which side of `threshold` the change lies
/// or, with no threshold, the verdict.
pub(crate) fn is_settled(comparison: &Comparison, threshold: Option<f64>) -> bool {
    let Some(change) = comparison.change else {
        return true;
    };
    // A slowdown in only some processes shows in the means long before it gets an interval.
    let low = change.low.min(change.mean + MEANS_SLACK);
    let high = change.high.max(change.mean - MEANS_SLACK);
    comparison.enough_data
        && !is_open_untrained(comparison, threshold)
        && match threshold {
            Some(threshold) => low > threshold.max(RESOLUTION) || high < threshold,
            None => low > RESOLUTION || high < -RESOLUTION || low > -MARGIN && high < MARGIN,
        }
}

/// Whether a row that is still open, among `rows`, leans towards a regression or, with no
/// threshold, towards any change. Such a row is worth more than its share of the time.
pub(crate) fn is_suspect(comparison: &Comparison, threshold: Option<f64>, rows: usize) -> bool {
    let Some(change) = comparison.change else {
        return false;
    };
    let reach = (change.high - change.low) / 2.0;
    let error = reach / reach_in_errors(comparison.candidate_cost.processes, rows);
    let size = |fraction: f64| {
        if threshold.is_some() {
            fraction
        } else {
            fraction.abs()
        }
    };
    let (least, noise) = (threshold.unwrap_or(MARGIN), SUSPECT_ERRORS * error);
    // Noise can as well hold the estimate of a regression a little under the threshold.
    let doubt = threshold.map_or(0.0, |_| noise);
    is_open_untrained(comparison, threshold)
        || size(change.median) > noise.max(least - doubt).min(least + FAR_OVER)
        || size(change.mean) > least + 3.0 * MEANS_SLACK
}

/// Trials are too noisy to rule a small slowdown out, so only a large one is followed up.
fn is_open_untrained(comparison: &Comparison, threshold: Option<f64>) -> bool {
    let threshold = threshold.unwrap_or(RESOLUTION);
    comparison
        .untrained
        .is_some_and(|own| own.change.median >= threshold + FAR_OVER && !own.exceeds(threshold))
}

/// Which layout of its build each process of a pair runs. Eight layouts of the first look run
/// twice, which tells what layout does from what the process does.
pub(crate) fn layout_of(pair: usize, layouts: usize) -> usize {
    let layout = match pair {
        ..8 => pair,
        8..24 => 4 + pair / 2,
        _ => pair - 8,
    };
    layout % layouts
}
