//! Whether a loop function has a slow path that only some of its calls take.
//!
//! Only so many operations can be stepped, and all of those may have taken the usual path. Many
//! more can be timed.

use std::time::{Duration, Instant};

use crate::measure::{LoopFunction, Recorder};
use crate::model::Error;
use crate::stats::sorted;

const MOST_CALLS: usize = 4000;
const MOST_TIME: Duration = Duration::from_millis(60);
/// A shared core slows a call by less, and seldom slows just one.
const SPIKE: f64 = 2.0;
/// So many spikes are put down to interrupts.
const CHANCE_SPIKES: usize = 3;
const LEAST_SHARE: f64 = 0.15;

pub(super) fn has_slow_path(
    recorder: &mut Recorder,
    function: &mut LoopFunction,
    loops: u64,
) -> Result<bool, Error> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < MOST_CALLS && began.elapsed() < MOST_TIME {
        let record = &recorder.call(loops, function)?.entries[0].record;
        if !record.was_held_up() && !record.slept() {
            // Without the timer's own cost, its jitter would stand out from a call that does nothing.
            times.push(record.ns + recorder.meter.timer_ns());
        }
    }
    Ok(share_in_spikes(&times) > LEAST_SHARE)
}

/// The share of the time by which calls stand out from both of their neighbours.
fn share_in_spikes(times: &[f64]) -> f64 {
    let mut spikes = Vec::new();
    for calls in times.windows(3) {
        let around = calls[0].max(calls[2]);
        if calls[1] > SPIKE * around {
            spikes.push(calls[1] - around);
        }
    }
    let spikes = sorted(spikes);
    let beyond_chance = spikes.iter().rev().skip(CHANCE_SPIKES);
    beyond_chance.sum::<f64>() / times.iter().sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recurring_slow_call_counts_and_the_machine_does_not() {
        let share = |ns: fn(usize) -> f64| share_in_spikes(&Vec::from_iter((0..1000).map(ns)));
        assert!(share(|call| if call % 100 == 7 { 76.0 } else { 1.0 }) > 0.29);
        assert_eq!(share(|call| if call % 400 == 7 { 900.0 } else { 1.0 }), 0.0);
        assert_eq!(share(|call| if call % 50 < 20 { 2.5 } else { 1.0 }), 0.0);
    }
}
