//! From what the samplers gathered to samples, and to the report that a runner returns.

use crate::analysis::{analyse, latency};
use crate::measure::Harvest;
use crate::model::{CpuSet, Machine, Report, Samples, Subject};
use crate::schedule::Timings;

/// The report of one run. Each of `arms` holds a harvest for each of its threads.
pub(super) fn report(arms: Vec<Vec<Harvest>>, timings: &[Timings]) -> Report {
    let mut samples = Samples {
        machine: Machine::current(),
        ..Samples::default()
    };
    let shares_cores = arms[0][0]
        .series
        .first()
        .is_some_and(|first| shares_cores(&first.subject));
    for (arm, mut threads) in arms.into_iter().enumerate() {
        if let Some(timings) = timings.get(arm) {
            for series in &mut threads[0].series {
                series.raw.drift = timings.drift.filter(|_| series.subject.phase.is_none());
                series.raw.warm_up_ns = Some((timings.warm_up_ns + timings.settling_ns) as u64);
            }
        }
        let stolen = latency::stolen_by_call(threads.iter().flat_map(|one| &one.latencies));
        for mut harvest in threads {
            harvest.conditions.shares_cores = shares_cores;
            for mut series in harvest.series {
                series.raw.conditions = Some(harvest.conditions.clone());
                latency::gather(&mut series, &harvest.latencies, &stolen);
                samples.series.push(series);
            }
        }
    }
    analyse(vec![samples])
}

/// A run on every thread of every core is no surprise, and a matrix of pairs is there to show it.
fn shares_cores(subject: &Subject) -> bool {
    let Some(cpus) = subject.cpus.as_ref().filter(|_| !subject.pairwise) else {
        return false;
    };
    let cores = cpus.one_per_core().len();
    let leaves_cores = || CpuSet::allowed().is_ok_and(|all| cores < all.one_per_core().len());
    cores < cpus.len() && (cores == 1 || leaves_cores())
}
