//! Counts a loop function's instructions by stepping through a few calls of it.
//!
//! How many calls there are, and of how many operations, follows from counts and not from
//! times. So a second run does the same, and gets the same figure.

use std::time::{Duration, Instant};

use super::operations;
use super::sites::SiteTree;
use super::slow_path::has_slow_path;
use super::watcher::{WHOLE, Watcher};
use crate::measure::batch_size::MAX_BATCH;
use crate::measure::{LoopFunction, Recorder};
use crate::model::{Error, Estimate, Site};
use crate::stats::median;
use crate::sys::stepper::{Obstacle, Stepper, Trace};

/// Two operations are the fewest that show where one ends and the next begins.
const FIRST_LOOPS: u64 = 2;
/// For a loop that the compiler has removed, and that takes no traps however long it is.
const MAX_LOOPS: u64 = 1 << 14;
const TRAPS_IN_A_CALL: u64 = 16_000;
const TRAPS_IN_A_LONG_CALL: u64 = 100_000;
/// No call is repeated beyond this many traps, which take about a second in a guest.
const TRAPS_IN_A_PASS: u64 = 130_000;
const MAX_REPEATS: u32 = 15;
const WARM_UP_CALLS: u32 = 256;
/// These two bind only where an operation spends its time asleep or in the kernel.
const WARM_UP_LIMIT: Duration = Duration::from_millis(200);
const CALL_LIMIT: Duration = Duration::from_millis(20);
/// A span ends with the recorder's test of which clock to read: a compare and a branch.
const RECORDER_STEPS_AT_END: usize = 2;

/// The instructions of the whole, or of one phase.
#[derive(Debug)]
pub(crate) struct Counted {
    pub phase: Option<String>,
    /// `low` and `high` are the fewest and the most.
    pub per_op: Estimate,
    pub sites: Vec<Site>,
}

/// The outer error is the benchmark's own failure. No call has more than `max_loops` operations.
pub(crate) fn count_instructions(
    recorder: &mut Recorder,
    function: &mut LoopFunction,
    max_loops: Option<u64>,
) -> Result<Result<Vec<Counted>, Obstacle>, Error> {
    let mut pass = Pass {
        recorder,
        function,
        watcher: Watcher::default(),
        empty_steps: 0,
        tallies: Vec::new(),
    };
    match Stepper::new() {
        Ok(stepper) => pass.watcher.stepper = Some(stepper),
        Err(obstacle) => return Ok(Err(obstacle)),
    }
    // The stepper finds a span by its readings of the counter, however unsteady that is.
    let was_counter = std::mem::replace(&mut pass.recorder.meter.clock.is_counter, true);
    // A size that was found by timing could differ in the next run, and the count with it.
    let batch = std::mem::replace(&mut pass.recorder.batch.size, MAX_BATCH);
    let outcome = pass.run(max_loops.unwrap_or(u64::MAX).min(MAX_LOOPS));
    pass.recorder.meter.clock.is_counter = was_counter;
    pass.recorder.batch.size = batch;
    match outcome {
        Ok(()) => Ok(Ok(pass.finish())),
        Err(Stop::Obstacle(obstacle)) => Ok(Err(obstacle)),
        Err(Stop::Failure(error)) => Err(error),
    }
}

enum Stop {
    Obstacle(Obstacle),
    Failure(Error),
}

struct Pass<'a, 'f> {
    recorder: &'a mut Recorder,
    function: &'a mut LoopFunction<'f>,
    watcher: Watcher,
    /// The recorder's own instructions in each span.
    empty_steps: usize,
    /// By the number of the phase.
    tallies: Vec<PhaseTally>,
}

impl Pass<'_, '_> {
    fn run(&mut self, max_loops: u64) -> Result<(), Stop> {
        let empty = self
            .recorder
            .call_watched(&mut self.watcher, 1, &mut |recorder| {
                recorder.start();
                recorder.stop(1);
                Ok(())
            });
        let trace = self.take_trace();
        empty.map_err(Stop::Failure)?;
        let empty = trace?;
        self.empty_steps = empty.spans.iter().map(|span| span.steps.len()).sum();

        let mut loops = FIRST_LOOPS.min(max_loops);
        let mut fastest_call = self.warm_up(loops)?;
        let mut traps = self.step(loops)?;
        let mut spent = traps;

        // Short operations are counted again in longer calls, so that a rare slow one shows. The
        // first of those tells well enough how long the second may be.
        for wanted_traps in [TRAPS_IN_A_CALL, TRAPS_IN_A_LONG_CALL] {
            let by_count = wanted_traps / traps.saturating_sub(empty.traps).max(1);
            let by_time = CALL_LIMIT.div_duration_f64(fastest_call) as u64;
            // A power of two leaves an unrolled loop no remainder.
            let more_loops = (loops << by_count.min(by_time).max(1).ilog2()).min(max_loops);
            if more_loops > loops {
                loops = more_loops;
                self.tallies.clear();
                fastest_call = self.warm_up(loops)?;
                traps = self.step(loops)?;
                spent += traps;
            }
        }

        // A second call shows whether calls differ. If they do, more give a better mean.
        for repeat in 0..MAX_REPEATS {
            if spent + traps > TRAPS_IN_A_PASS || (repeat > 0 && !self.varies()) {
                break;
            }
            spent += self.step(loops)?;
        }
        // Last, since the number of its calls goes by time.
        let brief_loops = (loops / 16).max(1);
        if !self.tallies[WHOLE].has_met_slow_path()
            && has_slow_path(self.recorder, self.function, brief_loops).map_err(Stop::Failure)?
        {
            return Err(Stop::Obstacle(
                "it has a rare slow path, which none of the operations that were stepped took",
            ));
        }
        Ok(())
    }

    fn varies(&self) -> bool {
        self.tallies.iter().any(PhaseTally::varies)
    }

    /// Lets lazy set-up, caches and the allocator settle. Returns the time of the fastest call.
    fn warm_up(&mut self, loops: u64) -> Result<Duration, Stop> {
        let mut fastest = Duration::MAX;
        for calls in 1..=WARM_UP_CALLS {
            let began = Instant::now();
            (self.recorder.call(loops, self.function)).map_err(Stop::Failure)?;
            fastest = fastest.min(began.elapsed());
            if calls > 1 && fastest * calls > WARM_UP_LIMIT {
                break;
            }
        }
        Ok(fastest)
    }

    /// Steps through one call and adds it to the tallies. Returns the traps that it took.
    fn step(&mut self, loops: u64) -> Result<u64, Stop> {
        let readings = self
            .recorder
            .call_watched(&mut self.watcher, loops, self.function);
        let trace = self.take_trace();
        let whole = &readings.map_err(Stop::Failure)?.entries[0].record;
        let trace = trace?;
        if whole.wall_ns.is_none() {
            return Err(Stop::Obstacle(
                "its time comes from set_elapsed, so this thread's instructions are not its work",
            ));
        }
        (self.tallies).resize_with(self.watcher.phases.len(), PhaseTally::default);
        for (phase, tally) in self.tallies.iter_mut().enumerate() {
            let mut path = Vec::new();
            for span in (trace.spans.iter()).filter(|span| phase == WHOLE || span.phase == phase) {
                let at_end = RECORDER_STEPS_AT_END.min(self.empty_steps);
                let own = self.empty_steps - at_end..span.steps.len().saturating_sub(at_end);
                (tally.tree).follow(span.steps.get(own).unwrap_or_default(), &mut path);
            }
            tally.add(&path, whole.ops);
        }
        Ok(trace.traps)
    }

    fn take_trace(&mut self) -> Result<Trace, Stop> {
        let stepper = self.watcher.stepper.as_mut();
        (stepper.expect("a pass has a stepper").take().whole()).map_err(Stop::Obstacle)
    }

    fn finish(self) -> Vec<Counted> {
        let phases = self.watcher.phases.into_iter().zip(self.tallies);
        phases
            .filter_map(|(phase, tally)| tally.finish(phase))
            .collect()
    }
}

/// What the calls so far ran in one phase.
#[derive(Default)]
struct PhaseTally {
    tree: SiteTree,
    ops: u64,
    /// Of each operation, or the mean of a call whose operations cannot be told apart.
    counts: Vec<f64>,
}

impl PhaseTally {
    fn add(&mut self, path: &[usize], ops: u64) {
        if ops == 0 {
            return;
        }
        self.ops += ops;
        let stretches = operations::split(path, ops as usize);
        let ops_in_each = ops as f64 / stretches.len() as f64;
        for stretch in stretches {
            self.counts.push(stretch.len() as f64 / ops_in_each);
            for &site in &path[stretch] {
                self.tree.sites[site].weight += 1.0;
            }
        }
    }

    fn varies(&self) -> bool {
        self.counts.iter().any(|&count| count != self.counts[0])
    }

    fn has_met_slow_path(&self) -> bool {
        let usual = median(self.counts.iter().copied()).unwrap_or_default();
        self.counts.iter().any(|&count| count > 2.0 * usual)
    }

    fn finish(self, phase: Option<String>) -> Option<Counted> {
        let (mut sites, counts) = (self.tree.sites, self.counts.iter().copied());
        let total: f64 = sites.iter().map(|site| site.weight).sum();
        for site in &mut sites {
            site.weight /= self.ops as f64;
        }
        let per_op = Estimate {
            median: median(counts.clone())?,
            low: counts.clone().fold(f64::MAX, f64::min),
            high: counts.fold(0.0, f64::max),
            mean: total / self.ops as f64,
        };
        Some(Counted {
            phase,
            per_op,
            sites,
        })
    }
}
