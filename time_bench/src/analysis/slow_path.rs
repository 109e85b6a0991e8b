//! Rare slow paths, which a short process could miss.

use crate::model::{Drift, Series};
use crate::stats::median;

/// How long a default run samples for.
const RUN_NS: f64 = 50e6;
/// A sample this many times the median holds a slow path. A busy sibling thread only doubles it.
const SPIKE_RATIO: f64 = 3.0;
/// Interrupts alone make spikes of about a hundredth of the time.
const MIN_SPIKE_SHARE: f64 = 0.04;
/// A worker's spikes are also its waits for another that was preempted.
const MIN_WORKERS_SPIKE_SHARE: f64 = 0.15;

/// If it has a rare slow path, the time in which a process meets it a few times.
/// A cost that keeps rising needs a whole run's time too.
pub(crate) fn time_for_slow_path(series: &Series) -> Option<f64> {
    if let Some(Drift::Rises(_)) = series.raw.drift {
        return Some(RUN_NS);
    }
    let own_ns = || {
        series
            .raw
            .records
            .iter()
            .map(|record| record.ns - record.stolen_ns())
    };
    let usual_ns = median(own_ns())?;
    let spikes: Vec<f64> = own_ns().filter(|&ns| ns > SPIKE_RATIO * usual_ns).collect();
    let least_share = match series.subject.cpus {
        Some(_) => MIN_WORKERS_SPIKE_SHARE,
        None => MIN_SPIKE_SHARE,
    };
    let matters = spikes.iter().sum::<f64>() > least_share * own_ns().sum::<f64>();
    matters.then(|| (4.0 * RUN_NS / spikes.len() as f64).min(RUN_NS))
}
