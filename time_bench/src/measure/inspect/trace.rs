//! Steps all workers of a team through one call, and keeps their registers at each instruction.
//!
//! Workers may wait for each other, so none is ever stopped: one that has used up its steps goes
//! on at full speed, and the call ends as any other does.

use std::time::{Duration, Instant};

use super::poll::Poll;
use super::sites::SiteTree;
use super::watcher::Watcher;
use crate::measure::{LoopFunction, Recorder};
use crate::model::{Error, WorkerTrace};
use crate::sys::stepper::{Obstacle, Registers, Stepper, Trace};

/// The traps to aim at, in all workers together and at least in each.
const TRAPS_IN_A_TEAM: usize = 160_000;
const LEAST_TRAPS: usize = 10_000;
/// A worker that spins while another has lost its CPU takes more traps than were foreseen.
const HEADROOM: usize = 4;
/// Binds where operations sleep, or where workers share CPUs.
const CALL_LIMIT: Duration = Duration::from_secs(2);
/// A short call says little about a long one, so the loop count grows in stages.
const MAX_GROWTH: u64 = 16;
/// For a loop that the compiler has removed.
const MAX_LOOPS: u64 = 1 << 14;

/// This worker's trace, with what cut it short if anything did. Every worker must call this.
/// The outer error is the benchmark's own failure.
pub(crate) fn trace_worker(
    recorder: &mut Recorder,
    function: &mut LoopFunction,
    poll: &Poll,
    max_loops: Option<u64>,
) -> Result<(Option<WorkerTrace>, Option<Obstacle>), Error> {
    let wanted_traps = (TRAPS_IN_A_TEAM / recorder.workers()).max(LEAST_TRAPS);
    let max_loops = max_loops.unwrap_or(u64::MAX).min(MAX_LOOPS);
    let (mut loops, mut longest_whole) = (1, None);
    loop {
        let stepper = Stepper::new();
        let all_can_step = poll.all(recorder, stepper.is_ok())?;
        let mut stepper = match stepper {
            Ok(stepper) if all_can_step => stepper,
            other => return Ok((None, other.err())),
        };
        stepper.keep_registers(HEADROOM * wanted_traps);
        // Lazy set-up is not to be stepped.
        recorder.call(loops, function)?;
        poll.all(recorder, true)?;

        let began = Instant::now();
        let (trace, ops) = step(recorder, function, stepper, loops)?;
        let by_time = CALL_LIMIT.div_duration_f64(began.elapsed()) as u64;
        let by_count = wanted_traps as u64 / trace.traps.max(1);
        let growth = poll.least(recorder, by_count.min(by_time))?;

        if !poll.all(recorder, trace.obstacle.is_none())? {
            return Ok(match longest_whole {
                Some(earlier) => (Some(earlier), None),
                None => (Some(pack(recorder, &trace, None)), trace.obstacle),
            });
        }
        longest_whole = Some(pack(recorder, &trace, Some(ops)));
        if growth < 2 || loops == max_loops {
            return Ok((longest_whole, None));
        }
        loops = max_loops.min(loops * growth.min(MAX_GROWTH));
    }
}

/// One call's trace, and its operations.
fn step(
    recorder: &mut Recorder,
    function: &mut LoopFunction,
    stepper: Stepper,
    loops: u64,
) -> Result<(Trace, u64), Error> {
    let mut watcher = Watcher {
        stepper: Some(stepper),
        ..Watcher::default()
    };
    // The stepper finds a span by its readings of the counter, however unsteady that is.
    let was_counter = std::mem::replace(&mut recorder.meter.clock.is_counter, true);
    let readings = recorder.call_watched(&mut watcher, loops, function);
    let trace = watcher
        .stepper
        .as_mut()
        .expect("the watcher keeps it")
        .take();
    recorder.meter.clock.is_counter = was_counter;
    Ok((trace, readings?.entries[0].record.ops))
}

/// An instruction changes about one register, so only the changes are kept.
fn pack(recorder: &Recorder, trace: &Trace, ops: Option<u64>) -> WorkerTrace {
    let (mut tree, mut steps) = (SiteTree::default(), Vec::new());
    let mut previous = Registers::default();
    for span in &trace.spans {
        let mut path = Vec::new();
        tree.follow(&span.steps, &mut path);
        for (&site, registers) in path.iter().zip(&span.registers) {
            let head = steps.len();
            steps.push((site as u64) << 16);
            for (number, &value) in registers.iter().enumerate() {
                if value != previous[number] {
                    steps[head] |= 1 << number;
                    steps.push(value);
                }
            }
            previous = *registers;
        }
    }
    WorkerTrace {
        worker: recorder.worker(),
        ops,
        sites: tree.sites,
        steps,
    }
}
