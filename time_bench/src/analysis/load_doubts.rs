//! Warnings that a run did not get the load that was asked for.

use super::grouped;
use crate::model::{Kind, Row, Warning};
use crate::stats::median;

/// About the rows of one call of a runner.
pub(super) fn about_run(rows: &[&Row]) -> Vec<Warning> {
    let wholes = rows.iter().copied().filter(|row| row.phase().is_none());
    let mut warnings = Vec::new();
    for arm in grouped(wholes, |&row| row.arm()) {
        let part = arm[0]
            .arm()
            .map(|arm| format!("arm {arm}: "))
            .unwrap_or_default();
        let doubts = [not_paced(&arm), overload(&arm), long_think_time(&arm)];
        for (kind, message) in doubts.into_iter().flatten() {
            warnings.push(Warning::about(
                arm[0].name(),
                arm[0].step(),
                kind,
                part.clone() + &message,
            ));
        }
    }
    warnings
}

fn not_paced(workers: &[&Row]) -> Option<(Kind, String)> {
    let message = "its loop ran flat out, since it has no single operations to hold back; use iter, or \
        call time_one or stamp in the loop";
    (workers[0].subject.is_paced() && !workers.iter().any(|row| row.raw.was_paced()))
        .then(|| (Kind::NoLatency, message.into()))
}

fn overload(workers: &[&Row]) -> Option<(Kind, String)> {
    let done = workers
        .iter()
        .filter_map(|row| row.overloaded_rate())
        .reduce(f64::min)?;
    let message = format!(
        "it cannot sustain {} operations a second, and does about {done:.0}, so its latencies grow for \
         as long as it runs; lower the rate",
        workers[0].rate()?
    );
    Some((Kind::Overloaded, message))
}

fn long_think_time(workers: &[&Row]) -> Option<(Kind, String)> {
    let asked_ns = workers[0]
        .subject
        .think_ns
        .filter(|_| workers[0].subject.thread.is_none())?;
    let records = workers.iter().flat_map(|row| row.records());
    let ns = median(records.filter_map(|r| r.per_op(r.idle_ns - r.idle_off_cpu_ns as f64)))?;
    (ns > 1.05 * asked_ns).then(|| {
        let message = format!("the think time came to {ns:.1} ns, as the loop takes that between two operations; ask for more");
        (Kind::TooShort, message)
    })
}
