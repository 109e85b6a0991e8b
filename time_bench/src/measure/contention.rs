//! Keeps workers from being timed once the contention is over.
//!
//! When one worker is done, the others stop their timers and do their remaining operations untimed.
//! All still do the same number, so a consumer gets every item that it waits for.

use super::recorder::Recorder;

/// A worker looks up about this often in a sample, so it is timed alone for one such part at most.
const LOOKS: u64 = 32;
/// The most operations between two looks at `cancelled`.
const MAX_CHUNK: u64 = 1 << 16;

/// One worker's part in the contention of a call.
#[derive(Debug, Default)]
pub(super) struct Contention {
    /// The agreed start of the span that another worker can end.
    pub since: Option<u64>,
    /// Whether one has, so that the timer is off.
    pub is_over: bool,
    pub untimed_ops: u64,
}

impl Recorder {
    /// How many operations to do before the next look around, or in the next lap. One loop serves
    /// both, since a second call of the closure could keep the compiler from inlining it.
    #[inline(always)]
    pub(super) fn next_chunk(&self, done: u64) -> u64 {
        let chunk = match (self.laps.are_wanted, &self.barrier) {
            (true, _) => 1,
            // By its own progress, since it may be far slower than the others.
            (false, Some(_)) => (done / LOOKS + 1).min(MAX_CHUNK),
            (false, None) => MAX_CHUNK,
        };
        chunk.min(self.loops - done)
    }

    /// The same for a batch of inputs, where a chunk costs more.
    pub(super) fn chunk_of_batch(&self, inputs: u64) -> u64 {
        match (self.laps.are_wanted, &self.barrier) {
            (true, _) => 1,
            (false, Some(_)) => inputs.div_ceil(LOOKS),
            (false, None) => inputs,
        }
    }

    /// Whether a loop that has `done` so many operations is to do more.
    #[inline(always)]
    pub(super) fn goes_on(&mut self, done: u64) -> bool {
        self.pause_if_uncontended(self.loops - done);
        done < self.loops && !self.cancelled()
    }

    /// Leaves the `remaining` operations untimed, if another worker is done.
    #[inline(always)]
    pub(super) fn pause_if_uncontended(&mut self, remaining: u64) {
        if let (Some(since), Some(barrier)) = (self.frame.contention.since, &self.barrier)
            && let Some(ended_at) = barrier.ended_at(since)
        {
            self.frame.contention.since = None;
            // One that shares its CPU may learn of it only some time slices later.
            self.meter.cut_at =
                Some(ended_at).filter(|_| barrier.crowded && self.pacing.pacer.is_none());
            self.pause();
            self.frame.contention.is_over = true;
            self.frame.contention.untimed_ops += remaining;
        }
    }

    /// All workers begin a span at `agreed`. One that is inspected must be seen whole, and at a fixed
    /// rate only a worker with a backlog is left over, whose latencies matter most.
    pub(super) fn begin_contention(&mut self, agreed: Option<u64>) {
        self.frame.contention.since =
            agreed.filter(|_| self.watcher.is_none() && !self.is_open_loop());
        self.frame.contention.is_over = false;
    }

    /// Tells the others that this worker is done.
    pub(super) fn end_contention(&mut self) {
        if let (Some(since), Some(barrier)) = (self.frame.contention.since.take(), &self.barrier) {
            barrier.end(since);
        }
    }
}
