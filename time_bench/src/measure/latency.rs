//! Timing single operations, in the samples that are set aside for it.

use std::time::Duration;

use super::laps::MAX_PENDING;
use super::recorder::Recorder;
use crate::stats::{mean, sorted};

const EMPTY_LAPS: usize = 256;

impl Recorder {
    /// Whether this call is one of those that [`Bench::latency`](crate::Bench::latency) adds,
    /// whose total time is in no figure. Under a rate or a think time, every call is.
    #[inline]
    pub fn wants_latency(&self) -> bool {
        self.laps.are_wanted
    }

    /// Runs one operation of a hand-written loop, and times it if the call
    /// [wants latencies](Self::wants_latency). Other calls pay for a predictable branch. Under a
    /// [`rate`](crate::Bench::rate) or a [`think_time`](crate::Bench::think_time), it first waits its turn.
    ///
    /// ```
    /// let mut queue = Vec::new();
    /// let report = time_bench::Bench::new("push").latency().run(|rec| {
    ///     let loops = rec.loops();
    ///     rec.start();
    ///     for item in 0..loops {
    ///         rec.time_one(|| queue.push(item));
    ///     }
    ///     rec.stop(loops);
    ///     queue.clear();
    ///     Ok(())
    /// })?;
    /// assert!(report.results()[0].latency_ns().is_some());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline(always)]
    pub fn time_one<R>(&mut self, operation: impl FnOnce() -> R) -> R {
        self.begin_lap();
        let result = std::hint::black_box(operation());
        self.end_lap();
        result
    }

    /// Records a latency that you have measured, with nothing subtracted, for the current phase.
    /// It counts only if the call [wants latencies](Self::wants_latency).
    #[inline]
    pub fn record_latency(&mut self, latency: Duration) {
        if self.laps.are_wanted {
            (self.parts[self.current].laps).push(latency.as_nanos() as f64);
        }
    }

    #[inline(always)]
    pub(super) fn begin_lap(&mut self) {
        if self.laps.are_wanted {
            if self.is_paced() {
                self.await_turn();
            }
            self.laps.opened_at = self.meter.clock.before();
        }
    }

    #[inline(always)]
    pub(super) fn end_lap(&mut self) {
        if self.laps.are_wanted {
            let now = self.meter.clock.after();
            self.keep_lap(now);
        }
    }

    #[cold]
    #[inline(never)]
    fn keep_lap(&mut self, now: u64) {
        if self.frame.contention.is_over {
            return;
        }
        let mut ns = now.saturating_sub(self.laps.opened_at) as f64 * self.meter.clock.ns_per_tick;
        if self.is_paced() {
            ns += self.begin_operation(self.laps.opened_at);
            ns -= self.end_operation(now);
        }
        (self.parts[self.current].laps).push(ns - self.laps.empty_ns);
    }

    /// Makes the next call time its operations. The timer's cost follows the core's frequency,
    /// so it is measured afresh.
    pub(super) fn prepare_laps(&mut self) {
        (self.laps.are_wanted, self.laps.empty_ns) = (true, 0.0);
        let room = (self.loops as usize).clamp(EMPTY_LAPS, MAX_PENDING);
        self.parts[0].laps.pending_ns.reserve(room);
        for _ in 0..EMPTY_LAPS {
            // Or the compiler would know the flag, and leave out the branches that real laps have.
            std::hint::black_box(&mut *self).time_one(|| ());
        }
        let empty = sorted(self.parts[0].laps.pending_ns.drain(..));
        let usual = &empty[EMPTY_LAPS / 50..EMPTY_LAPS - EMPTY_LAPS / 50];
        self.laps.empty_ns = mean(usual.iter().copied()).unwrap_or_default();
        self.laps.floor_ns = (usual[usual.len() - 1] - usual[0]).max(self.meter.clock.ns_per_tick);
    }
}
