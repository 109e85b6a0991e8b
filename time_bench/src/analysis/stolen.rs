//! Time that other tasks took from a benchmark.

use crate::model::Record;

/// Linux lets a busy thread run for longer than this before another has the CPU.
const MIN_SLICE_NS: f64 = 500e3;

/// That time is left out, or one preemption would swamp a rare slow path. But where most samples
/// lose time, and more often than a time slice ends, yielding may be what is measured.
pub(super) fn leaves_out_stolen(records: &[Record], waits: bool) -> bool {
    let held_up = records.iter().filter(|record| record.was_held_up()).count();
    let on_cpu_ns: f64 = records.iter().map(|r| r.ns - r.stolen_ns()).sum();
    let preemptions: f64 = records.iter().map(|r| r.preemptions as f64).sum();
    let yields = held_up * 2 >= records.len() && on_cpu_ns < MIN_SLICE_NS * preemptions.max(1.0);
    !waits && !yields
}

/// How much of a record's time counts.
pub(super) fn kept_share(
    records: &[Record],
    waits: bool,
) -> impl Fn(&Record) -> f64 + Copy + use<> {
    let leaves_out = leaves_out_stolen(records, waits);
    move |record| match record.stolen_ns() {
        stolen if leaves_out && stolen > 0.0 => 1.0 - stolen / record.ns,
        _ => 1.0,
    }
}
