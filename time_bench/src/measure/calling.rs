//! The samplers' side of a recorder: making one, and calling a loop function with it.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::barrier::Barrier;
use super::batch_size::BatchSize;
use super::inspect::Watcher;
use super::iter;
use super::laps::Laps;
use super::meter::Meter;
use super::pacing::Pacing;
use super::readings::{Frame, Part, Readings};
use super::recorder::{Recorder, State};
use crate::model::{Conditions, Error, LoopResult};
use crate::stats::calm::{full_width, is_full};
use crate::stats::median;
use crate::sys::calm::await_calm;
use crate::sys::events::Event;
use crate::sys::signal::interrupted;

/// Long enough for the kernel to give every group of events a turn on the PMU.
const ZEROING_LIMIT: Duration = Duration::from_millis(200);

/// What a benchmark's recorders are set up with.
#[derive(Debug, Default)]
pub(crate) struct Instruments {
    pub step: u64,
    pub waits: bool,
    pub events: Vec<Event>,
}

impl Recorder {
    /// Must be called on the thread that will be timed, once it is pinned.
    pub(crate) fn new(
        instruments: &Instruments,
        seat: Option<(Arc<Barrier>, usize)>,
    ) -> Result<Self, Error> {
        let mut meter = Meter::new(&instruments.events, seat.is_none())
            .map_err(|error| Error::usage(format!("cannot open the counters: {error}")))?;
        let (barrier, worker) = seat.unzip();
        meter.is_crowded = barrier.as_ref().is_some_and(|barrier| barrier.crowded);
        let batch = BatchSize::new(barrier.is_some(), meter.is_crowded);
        let mut recorder = Self {
            opened_at: 0,
            meter,
            state: State::Paused,
            loops: 0,
            batch,
            step: instruments.step,
            barrier,
            worker: worker.unwrap_or_default(),
            estimates_cycles: !instruments.waits,
            reference: None,
            calls: 0,
            probes: Vec::new(),
            parts: vec![Part::default()],
            current: 0,
            frame: Frame::default(),
            laps: Laps::default(),
            pacing: Pacing::default(),
            watcher: None,
            prelude: None,
            forgotten: 0.0,
            evictor: None,
            misuse: None,
            same_thread: PhantomData,
        };
        let began = Instant::now();
        loop {
            let empty_span = |_| {
                recorder.resume();
                recorder.pause();
                std::mem::take(&mut recorder.parts[0].totals)
            };
            let empty_spans: Vec<_> = (0..64).map(empty_span).collect();
            if recorder.meter.zero_on(&empty_spans) || began.elapsed() > ZEROING_LIMIT {
                break;
            }
        }
        recorder.zero_on_waits();
        Ok(recorder)
    }

    fn zero_on_waits(&mut self) {
        let is_counting = !self.meter.counters.names.is_empty();
        let Some(barrier) = self.barrier.clone().filter(|_| is_counting) else {
            return;
        };
        let mut spans = Vec::new();
        for _ in 0..32 {
            self.state = State::Running;
            self.open_span(Some(barrier.soon()));
            self.opened_at = self.meter.clock.before();
            self.pause();
            spans.push(std::mem::take(&mut self.parts[0].totals));
        }
        self.meter.zero_on_waits(&spans);
    }

    pub(super) fn call(
        &mut self,
        loops: u64,
        function: &mut dyn FnMut(&mut Self) -> LoopResult,
    ) -> Result<Readings, Error> {
        self.call_with(loops, false, function)
    }

    /// Makes one call, whose spans `watcher` is told of.
    pub(super) fn call_watched(
        &mut self,
        watcher: &mut Watcher,
        loops: u64,
        function: &mut dyn FnMut(&mut Self) -> LoopResult,
    ) -> Result<Readings, Error> {
        self.watcher = Some(Box::new(std::mem::take(watcher)));
        let readings = self.call(loops, function);
        *watcher = *self.watcher.take().unwrap_or_default();
        readings
    }

    pub(super) fn call_with(
        &mut self,
        loops: u64,
        wants_latency: bool,
        function: &mut dyn FnMut(&mut Self) -> LoopResult,
    ) -> Result<Readings, Error> {
        (self.loops, self.state, self.current) = (loops, State::Ready, 0);
        (self.parts, self.frame) = (vec![Part::default()], Frame::default());
        self.laps.are_wanted = false;
        self.frame.inbox.opened_at = self.meter.clock.before();
        if wants_latency || self.pacing.pacer.is_some() {
            self.prepare_laps();
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| function(self)));
        // A function that gave up early on Ctrl-C has neither failed nor measured anything.
        if interrupted() {
            return Err(Error::interrupted());
        }
        outcome.map_err(|payload| Error::panicked(&*payload))??;
        match (self.misuse.take(), self.state) {
            (Some(misuse), _) => Err(Error::failed(misuse)),
            (None, State::Stopped) => {
                let parts = std::mem::take(&mut self.parts);
                Ok(Readings::new(&self.meter, &self.frame, &self.laps, parts))
            }
            (None, State::Ready) => Err(Error::failed("the loop function never called start()")),
            (None, _) => Err(Error::failed("the loop function never called stop()")),
        }
    }

    pub(crate) fn call_once(
        function: &mut dyn FnMut(&mut Self) -> LoopResult,
    ) -> Result<(), Error> {
        let without_chains = Instruments {
            waits: true,
            ..Instruments::default()
        };
        Self::new(&without_chains, None)?
            .call(1, function)
            .map(drop)
    }

    /// Probes until the core has been calm for a moment. Returns the nanoseconds that it waited.
    pub(super) fn await_calm(&mut self, full_width: f64, limit_ns: f64) -> f64 {
        let Some(reference) = &mut self.reference else {
            return limit_ns;
        };
        let began = Instant::now();
        await_calm(reference, full_width, Duration::from_nanos(limit_ns as u64));
        began.elapsed().as_nanos() as f64
    }

    /// What the warnings need to know, once all samples of `loops` operations are taken.
    pub(crate) fn conditions(&self) -> Conditions {
        const EMPTY_LOOPS: u64 = 4096;
        let clock = self.meter.clock;
        let empty_loop =
            |_| clock.time(|| iter::repeat(std::hint::black_box(EMPTY_LOOPS), &mut || ()));
        let empty_ticks = (0..5).map(empty_loop).fold(f64::MAX, f64::min) - self.meter.empty_ticks;
        // Some cores run an empty loop twice a cycle, but not one that also stores a result.
        let cycle_ns = median(self.probes.iter().map(|probe| probe.cycle_ns)).unwrap_or_default();
        Conditions {
            timer_ns: self.meter.timer_ns(),
            floor_ns: cycle_ns.max(empty_ticks * clock.ns_per_tick / EMPTY_LOOPS as f64),
            add_cycles: self.add_cycles(),
            set_up_ns: self.batch.refills.quickest_ns,
            set_up_sleeps: self.batch.refills.all_slept,
            is_unpinned: crate::sys::affinity::is_pretended(),
            opened_events: self.meter.counters.names.clone(),
            unavailable_events: self.meter.counters.unavailable.clone(),
            ..Conditions::default()
        }
    }

    /// Beside the calm samples, if there were any.
    fn add_cycles(&self) -> Option<f64> {
        let full = full_width(self.probes.iter().map(|probe| probe.width), None).unwrap_or(0.0);
        let calm = self
            .probes
            .iter()
            .filter(|probe| is_full(probe.width, full));
        median(calm.map(|probe| probe.add_ns / probe.cycle_ns))
    }
}
