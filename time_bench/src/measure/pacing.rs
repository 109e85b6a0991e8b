//! Holding operations back until their pacer has them due.

use super::meter::Idle;
use super::pacer::Pacer;
use super::recorder::{Recorder, State};
use crate::sys::usage::Usage;

/// Two readings of the clock this far apart had an interruption between them.
const INTERRUPTION_NS: f64 = 2000.0;
/// An operation this long may have lost the CPU, and asking the kernel adds little to it.
const LONG_NS: f64 = 50e3;

/// A recorder's side of pacing, in one call.
#[derive(Debug, Default)]
pub(super) struct Pacing {
    /// On loan from the arm that is called.
    pub pacer: Option<Pacer>,
    /// When the thread was last seen running, from the start of the span.
    seen_ns: f64,
    /// The interruptions of this span's waits.
    lost_ns: f64,
    /// What the scheduler had done by some moment of the span, and that moment less `lost_ns`.
    checked: (Usage, f64),
}

impl Recorder {
    #[inline(always)]
    pub(super) fn is_paced(&self) -> bool {
        self.pacing.pacer.is_some() && self.state == State::Running
    }

    pub(super) fn is_open_loop(&self) -> bool {
        self.pacing.pacer.as_ref().is_some_and(Pacer::is_open_loop)
    }

    fn span_ns(&self, ticks: u64) -> f64 {
        ticks.saturating_sub(self.opened_at) as f64 * self.meter.clock.ns_per_tick
    }

    /// Spins until the next operation is due, unless one has begun.
    #[inline(never)]
    pub(super) fn await_turn(&mut self) {
        // Reading the clock takes a third of a short think time, so it is not read in vain.
        let must_wait = |own: &&Pacer| {
            own.idle_since
                .is_some_and(|ns| ns + self.laps.empty_ns < own.due_ns)
        };
        let Some(pacer) = self.pacing.pacer.as_ref().filter(must_wait) else {
            return;
        };
        // A fellow worker may be due first. The wait for the CPU is then part of the latency.
        let (due_ns, yields) = (pacer.due_ns, pacer.is_open_loop() && self.meter.is_crowded);
        let mut now_ns = self.span_ns(self.meter.clock.before());
        if now_ns >= due_ns {
            return;
        }
        while now_ns < due_ns && !self.cancelled() {
            if yields {
                std::thread::yield_now();
            }
            let last_ns = std::mem::replace(&mut now_ns, self.span_ns(self.meter.clock.before()));
            if now_ns - last_ns > INTERRUPTION_NS {
                self.pacing.lost_ns += now_ns - last_ns;
            }
        }
        self.pacing.seen_ns = now_ns;
        if let Some(pacer) = self.pacing.pacer.as_mut().filter(|_| !yields) {
            pacer.wake(now_ns, now_ns - due_ns > INTERRUPTION_NS);
        }
    }

    /// An operation began at this reading. Returns how long it had been due.
    pub(super) fn begin_operation(&mut self, ticks: u64) -> f64 {
        // The timer's own cost goes with the wait.
        let now_ns = self.span_ns(ticks) + self.laps.empty_ns;
        (self.pacing.pacer.as_mut()).map_or(0.0, |pacer| pacer.begin(now_ns))
    }

    /// An operation ended at this reading. Returns the time that other tasks took from it, which
    /// leaves no backlog. Workers hold each other up, so theirs is dealt with after the call.
    pub(super) fn end_operation(&mut self, ticks: u64) -> f64 {
        let now_ns = self.span_ns(ticks);
        let unseen_ns = now_ns - std::mem::replace(&mut self.pacing.seen_ns, now_ns);
        let stolen_ns = match unseen_ns > LONG_NS && self.barrier.is_none() && self.is_open_loop() {
            true => self.stolen_since_check(now_ns).min(unseen_ns),
            false => 0.0,
        };
        if let Some(pacer) = &mut self.pacing.pacer {
            pacer.end(now_ns);
            pacer.due_ns += stolen_ns;
        }
        stolen_ns
    }

    #[cold]
    fn stolen_since_check(&mut self, now_ns: f64) -> f64 {
        let now = (Usage::now(true), now_ns - self.pacing.lost_ns);
        let (before, before_ns) = std::mem::replace(&mut self.pacing.checked, now);
        let usage = now.0.since(before);
        match usage.preemptions > 0 && usage.sleeps == 0 {
            true => (now.1 - before_ns - usage.process_cpu_ns as f64).max(0.0),
            false => 0.0,
        }
    }

    /// A span is about to begin, for all workers at once if it `is_joint`.
    pub(super) fn resume_pacing(&mut self, is_joint: bool) {
        let (worker, workers) = (self.worker, self.workers());
        if let Some(pacer) = self.pacing.pacer.as_mut().filter(|_| is_joint) {
            pacer.stagger(worker, workers);
        }
        (self.pacing.seen_ns, self.pacing.lost_ns) = (0.0, 0.0);
        self.pacing.checked = (self.meter.opened_usage, 0.0);
    }

    /// A span has ended at this reading.
    pub(super) fn suspend_pacing(&mut self, ticks: u64) -> Idle {
        let now_ns = self.span_ns(ticks);
        Idle {
            ns: (self.pacing.pacer.as_mut()).map_or(0.0, |pacer| pacer.end_span(now_ns)),
            lost_ns: self.pacing.lost_ns,
        }
    }
}
