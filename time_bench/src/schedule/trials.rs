//! The turns that end in a trial, on an untrained or a cold CPU.

use super::plan::{Plan, Timings};
use crate::measure::{Turn, Unprepared};

/// An operation under this is lost among the branches around it, so a sequence of them is tried.
const SHORT_NS: f64 = 200.0;
/// A sequence is long enough for the clock, and to teach one repeated input.
const SEQUENCE_NS: f64 = 1500.0;
const SEQUENCE_OPERATIONS: u64 = 32;
/// A predictor holds tens of thousands of outcomes. A longer operation has more, or gains little.
const MAX_LEARNED_NS: f64 = 1e6;

/// `None` if the plan or the operation rules it out.
pub(super) fn untrained(plan: &Plan, timings: &Timings) -> Option<Turn> {
    let op_ns = timings.timed_ns / timings.loops as f64;
    // A function with a fixed loop count may rely on it.
    let loops = plan.loops.unwrap_or(match op_ns < SHORT_NS {
        true => SEQUENCE_OPERATIONS.max((SEQUENCE_NS / op_ns.max(1.0)) as u64),
        false => 1,
    });
    let is_too_slow = timings.call_ns > MAX_LEARNED_NS;
    (!is_too_slow && plan.loops <= Some(1)).then_some(Turn {
        loops: timings.loops,
        // Another arm may have had the caches.
        warm_ups: 1,
        trial: Some(Unprepared::Untrained(loops)),
        ..Turn::default()
    })
}

pub(super) fn cold(plan: &Plan) -> Turn {
    Turn {
        trial: Some(Unprepared::Cold(plan.loops.unwrap_or(1))),
        ..Turn::default()
    }
}
