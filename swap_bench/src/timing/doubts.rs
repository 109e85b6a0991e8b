//! Turns the metrics of a report's samples into warnings.

use time_bench::{Report, Row};

use super::lap::{LAUNCH_INCLUDED, SM_MHZ, STEADY, THROTTLED};

/// Warns about each row whose samples ran at different clocks, or include the cost of launching.
pub fn add_doubts(report: &mut Report) {
    warn_about(report, THROTTLED, |row| {
        let clocks = row
            .records()
            .iter()
            .filter_map(|record| record.metric(SM_MHZ));
        let slowest = clocks.clone().reduce(f64::min)?;
        let fastest = clocks.reduce(f64::max)?;
        (slowest < STEADY * fastest).then(|| {
            format!(
                "the GPU's clock moved between {slowest:.0} and {fastest:.0} MHz from sample to \
                 sample; lock it at a speed that it can hold, with `nvidia-smi --lock-gpu-clocks`"
            )
        })
    });
    warn_about(report, LAUNCH_INCLUDED, |row| {
        let samples = flagged_samples(row, LAUNCH_INCLUDED)?;
        Some(format!(
            "the time includes the host's cost of launching in {samples}, since the work could not \
             all be queued first; run without a profiler or CUDA_LAUNCH_BLOCKING, and with a \
             kernel of your own, do not wait for the GPU while launching, or use a smaller batch"
        ))
    });
}

/// Such as "3 of 40 samples", if any has the metric `flag`.
pub fn flagged_samples(row: &Row, flag: &str) -> Option<String> {
    let records = row.records();
    let flagged = records
        .iter()
        .filter(|record| record.metric(flag).is_some())
        .count();
    (flagged > 0).then(|| format!("{flagged} of {} samples", records.len()))
}

/// Adds a warning of this kind for each row that `doubt` has a message about.
pub fn warn_about(report: &mut Report, kind: &str, doubt: impl Fn(&Row) -> Option<String>) {
    let mut found = Vec::new();
    for row in report.results() {
        if let Some(message) = doubt(row) {
            found.push((row.name().to_owned(), part_of(row) + &message));
        }
    }
    for (name, message) in found {
        report.warn(Some(&name), kind, message);
    }
}

/// Which part of its benchmark a row is, such as "arm new: ".
fn part_of(row: &Row) -> String {
    let step = (row.step() != 0).then(|| format!("step {}: ", row.step()));
    let worker = row.cpus().and(row.cpu()).map(|cpu| format!("CPU {cpu}: "));
    let arm = row.arm().map(|arm| format!("arm {arm}: "));
    let phase = row.phase().map(|phase| format!("phase {phase}: "));
    [step, worker, arm, phase].into_iter().flatten().collect()
}
