//! What a loop function times itself with.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::barrier::Barrier;
use super::batch_size::BatchSize;
use super::inspect::Watcher;
use super::laps::Laps;
use super::meetings::{Agreement, Point};
use super::meter::Meter;
use super::pacing::Pacing;
use super::readings::{Frame, Part};
use crate::model::LoopResult;
use crate::sys::affinity::current_cpu;
use crate::sys::caches::Evictor;
use crate::sys::predictor;
use crate::sys::reference::{Reference, reconcile};

pub(crate) type LoopFunction<'a> = dyn FnMut(&mut Recorder) -> LoopResult + 'a;

/// More than this is a name made up in a loop, and would make as many rows.
const MAX_PHASES: usize = 256;

/// The add chain runs only this often, since like the multiply chain it slows what follows.
const CALLS_A_PROBE: u64 = 16;

/// The stopwatch that a loop function is handed.
///
/// A loop function is called many times. Each time it calls [`start`](Self::start) once, does
/// [`loops`](Self::loops) operations and calls [`stop`](Self::stop) once, or has
/// [`iter`](Self::iter) do all three. What it does before and after is not timed. Calls out of
/// order fail the run.
///
/// ```text
/// time = stop − start − the cost of an empty start/stop pair
/// ```
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// let counter = AtomicU64::new(0);
/// let report = time_bench::Bench::new("atomic_inc").run(|rec| {
///     let loops = rec.loops();
///     rec.start();
///     for _ in 0..loops {
///         counter.fetch_add(1, Relaxed);
///     }
///     rec.stop(loops);
///     Ok(())
/// })?;
/// println!("{report}");
/// # Ok::<(), time_bench::Error>(())
/// ```
///
/// Its counters follow one thread, so it cannot be sent to another:
///
/// ```compile_fail
/// fn send(_: impl Send) {}
/// time_bench::Bench::new("moved").run(|rec| Ok(send(rec)));
/// ```
#[derive(Debug)]
pub struct Recorder {
    pub(super) opened_at: u64,
    pub(super) meter: Meter,
    pub(super) state: State,
    pub(super) loops: u64,
    /// How many inputs `iter_with` and its like keep alive.
    pub(super) batch: BatchSize,
    pub(super) step: u64,
    pub(super) barrier: Option<Arc<Barrier>>,
    pub(super) worker: usize,
    pub(super) estimates_cycles: bool,
    pub(super) reference: Option<Reference>,
    pub(super) calls: u64,
    pub(super) probes: Vec<Probe>,
    /// The part outside all phases, then each phase.
    pub(super) parts: Vec<Part>,
    pub(super) current: usize,
    pub(super) frame: Frame,
    pub(super) laps: Laps,
    pub(super) pacing: Pacing,
    /// Only in a pass that counts instructions or profiles.
    pub(super) watcher: Option<Box<Watcher>>,
    pub(super) prelude: Option<Prelude>,
    /// How well the last scrub worked.
    pub(super) forgotten: f64,
    pub(super) evictor: Option<Evictor>,
    pub(super) misuse: Option<String>,
    pub(super) same_thread: PhantomData<*const ()>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Ready,
    Running,
    Paused,
    Stopped,
}

/// What `start` is to do first. Done before the call, it would be undone by the function's set-up.
#[derive(Debug)]
pub(super) enum Prelude {
    Pause(Duration),
    Scrub,
    Evict,
}

/// The reference chains at one moment.
#[derive(Debug)]
pub(super) struct Probe {
    pub(super) cycle_ns: f64,
    pub(super) add_ns: f64,
    pub(super) width: f64,
}

// The counter is read in line, next to the timed code. All else is out of line, so that it takes
// no registers from that code and costs the same as it did when the empty pair was measured.
impl Recorder {
    /// How many operations this call should do: at least 1, and the same for every worker.
    #[inline]
    pub fn loops(&self) -> u64 {
        self.loops
    }

    /// The benchmark's [`step`](crate::Bench::step), or 0.
    #[inline]
    pub fn step(&self) -> u64 {
        self.step
    }

    /// This worker's index, from 0. It is 0 in a single run.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// How many workers there are. It is 1 in a single run.
    pub fn workers(&self) -> usize {
        self.barrier.as_ref().map_or(1, |barrier| barrier.workers)
    }

    /// The CPU that this thread is on.
    pub fn cpu(&self) -> usize {
        current_cpu()
    }

    /// Whether the run is being abandoned, because another worker failed or Ctrl-C was pressed.
    ///
    /// A loop that waits for another worker must ask this, and return when it is true, or it
    /// would wait for ever. What it returns then is ignored. Under [`main`](crate::main), such a
    /// loop ends the whole program a few seconds after the failure.
    #[inline]
    pub fn cancelled(&self) -> bool {
        crate::sys::signal::interrupted()
            || self
                .barrier
                .as_ref()
                .is_some_and(|barrier| barrier.is_cancelled())
    }

    /// Starts the timer. In a concurrent run, all workers meet here and start together; if one
    /// of them has failed, this unwinds out of the loop function.
    #[inline(always)]
    pub fn start(&mut self) {
        self.begin();
        self.opened_at = self.meter.clock.before();
    }

    /// Stops the timer, and says how many operations were done.
    #[inline(always)]
    pub fn stop(&mut self, ops: u64) {
        let now = self.meter.clock.after();
        self.end(now, ops);
    }

    /// Stops the timer until [`resume`](Self::resume).
    ///
    /// The pair takes a microsecond or two, and its share of the timed part is subtracted only
    /// to within a few nanoseconds. So pause around batches, not around single cheap operations.
    #[inline(always)]
    pub fn pause(&mut self) {
        let now = self.meter.clock.after();
        self.suspend(now);
    }

    /// Starts the timer again after [`pause`](Self::pause).
    #[inline(always)]
    pub fn resume(&mut self) {
        self.proceed();
        self.opened_at = self.meter.clock.before();
    }

    /// Ends the current phase and begins the one called `name`. A repeated name adds up.
    ///
    /// Each phase gets a row of its own, beside the row for the whole. Changing phase costs what
    /// a pause does. There may be 256 names.
    ///
    /// ```
    /// let report = time_bench::Bench::new("buffer").loops(1).bytes(1 << 20).run(|rec| {
    ///     rec.start();
    ///     rec.phase("fill");
    ///     let buffer = std::hint::black_box(vec![1_u8; 1 << 20]);
    ///     rec.phase("free");
    ///     drop(buffer);
    ///     rec.stop(1);
    ///     Ok(())
    /// })?;
    /// let phases: Vec<_> = report.results().iter().map(|row| row.phase()).collect();
    /// assert_eq!(phases, [None, Some("fill"), Some("free")]);
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline(always)]
    pub fn phase(&mut self, name: &str) {
        let now = self.meter.clock.after();
        self.change_phase(now, name);
        self.opened_at = self.meter.clock.before();
    }

    /// Waits, untimed, until every worker has called this. Use it to begin a phase together, or
    /// before checking a shared result. In a single run it waits for no one.
    #[inline(always)]
    pub fn meet(&mut self) {
        let now = self.meter.clock.after();
        self.between_spans(now, |recorder| recorder.gather(Point::Meet));
        self.opened_at = self.meter.clock.before();
    }

    /// Records a figure of your own for this call, such as a count of retries. The row shows its
    /// median over the samples; divide by [`loops`](Self::loops) for a figure per operation.
    ///
    /// Like the `set_` functions below, it applies to the current phase; before the first phase
    /// and after `stop`, it applies to the whole. It allocates, so call it while the timer is off.
    pub fn metric(&mut self, name: &str, value: f64) {
        if !value.is_finite() {
            self.refuse(format!("the metric {name:?} is {value}"));
        }
        self.parts[self.current]
            .metrics
            .insert(name.to_owned(), value);
    }

    /// Sets the bytes that one operation handles, in place of [`Bench::bytes`](crate::Bench::bytes).
    /// With 0, or if calls differ in it, no rate is shown.
    pub fn set_bytes(&mut self, bytes: u64) {
        self.parts[self.current].bytes = Some(bytes);
    }

    /// Sets the elements that one operation handles, in place of
    /// [`Bench::elements`](crate::Bench::elements). With 0, no rate is shown.
    pub fn set_elements(&mut self, elements: u64) {
        self.parts[self.current].elements = Some(elements);
    }

    /// Replaces the time with one from another clock, such as a GPU's. Repeated calls add up.
    /// The row then has no ticks, cycles or events.
    pub fn set_elapsed(&mut self, elapsed: Duration) {
        let total = self.parts[self.current].elapsed.get_or_insert_default();
        *total = total.saturating_add(elapsed);
    }

    #[inline(never)]
    fn begin(&mut self) {
        if self.state != State::Ready {
            return self.refuse("start() was called twice; use pause() and resume()".into());
        }
        self.state = State::Running;
        match &self.prelude {
            None => {}
            Some(Prelude::Pause(time)) => predictor::idle(*time),
            Some(Prelude::Scrub) => self.forgotten = predictor::scrub(self.meter.clock),
            Some(Prelude::Evict) => self.evictor.iter().for_each(Evictor::evict),
        }
        let (cpu, clock) = (current_cpu(), self.meter.clock);
        self.frame.cpu = cpu;
        if self.estimates_cycles {
            let current = self.reference.take().filter(|known| known.cpu == cpu);
            let reference = current.unwrap_or_else(|| Reference::calibrate(clock, cpu));
            let reference = self.reference.insert(reference);
            self.frame.cycle_ns = Some(reference.cycle_ns());
            self.frame.no_op_ns = reference.no_op_ns();
        }
        let agreed = self.gather(match self.frame.batches {
            true => Point::StartOfBatches,
            false => Point::Start,
        });
        self.frame.batches = agreed.is_some_and(|agreed| agreed.all_batch);
        self.frame.agreed_start = agreed.map(|agreed| agreed.ticks);
        self.begin_contention(self.frame.agreed_start);
        self.open_span(self.frame.agreed_start);
    }

    #[inline(never)]
    fn end(&mut self, now: u64, ops: u64) {
        // A worker that sits a sample out ends nothing.
        if ops >= self.loops {
            self.end_contention();
        }
        match self.state {
            State::Running => self.close_span(now),
            State::Paused => {}
            State::Ready => return self.refuse("stop() was called before start()".into()),
            State::Stopped => return self.refuse("stop() was called twice".into()),
        }
        (self.state, self.current) = (State::Stopped, 0);
        self.frame.ops = ops.saturating_sub(self.frame.contention.untimed_ops);
        self.frame.migrated = current_cpu() != self.frame.cpu;
        let before = self.frame.cycle_ns.take().filter(|_| !self.frame.migrated);
        if let (Some(before), Some(reference)) = (before, &mut self.reference) {
            self.frame.no_op_ns = self.frame.no_op_ns.max(reference.no_op_ns());
            let cycle_ns = reference.cycle_ns();
            self.frame.cycle_ns = Some(reconcile(before, cycle_ns));
            if self.calls.is_multiple_of(CALLS_A_PROBE) {
                let (add_ns, width) = (reference.add_ns(), cycle_ns / self.frame.no_op_ns);
                self.probes.push(Probe {
                    cycle_ns,
                    add_ns,
                    width,
                });
            }
            self.calls += 1;
        }
    }

    #[inline(never)]
    fn suspend(&mut self, now: u64) {
        if self.state != State::Running {
            return self.refuse("pause() was called while the timer was not running".into());
        }
        if self.frame.batches {
            self.end_contention();
        }
        self.close_span(now);
        self.state = State::Paused;
    }

    #[inline(never)]
    fn proceed(&mut self) {
        if self.state != State::Paused {
            return self.refuse("resume() was called without pause()".into());
        }
        self.state = State::Running;
        // Making inputs takes each worker its own time, so that batches would drift apart.
        let agreed = self.frame.batches.then(|| self.gather(Point::Meet));
        let agreed = agreed.flatten().map(|agreed| agreed.ticks);
        if agreed.is_some() {
            self.begin_contention(agreed);
        }
        self.open_span(agreed);
    }

    #[inline(never)]
    fn change_phase(&mut self, now: u64, name: &str) {
        self.between_spans(now, |recorder| {
            let known =
                (recorder.parts.iter()).position(|part| part.phase.as_deref() == Some(name));
            match known {
                Some(index) => recorder.current = index,
                None if recorder.parts.len() > MAX_PHASES => {
                    recorder.refuse(format!("there are more than {MAX_PHASES} phases"));
                }
                None => {
                    recorder.current = recorder.parts.len();
                    recorder.parts.push(Part {
                        phase: Some(name.to_owned()),
                        ..Part::default()
                    });
                    // Or the log's growth would be timed, and counted as the phase's allocations.
                    let room = recorder.parts[0].laps.pending_ns.capacity();
                    recorder.parts[recorder.current]
                        .laps
                        .pending_ns
                        .reserve(room);
                }
            }
            None
        });
    }

    /// Runs `untimed` with the timer off. It may name a counter value at which to go on.
    #[inline(never)]
    fn between_spans(&mut self, now: u64, untimed: impl FnOnce(&mut Self) -> Option<Agreement>) {
        let running = self.state == State::Running;
        if running {
            self.close_span(now);
        }
        let agreed = untimed(self);
        if running {
            self.open_span(agreed.map(|agreed| agreed.ticks));
        }
    }

    /// Meets the other workers, and returns the counter value at which all go on.
    fn gather(&self, point: Point) -> Option<Agreement> {
        let agreed = self.barrier.as_ref()?.line_up(point);
        // Returning would run the loop, which may block on the partner that is gone.
        if agreed.is_none() && cfg!(panic = "unwind") {
            std::panic::resume_unwind(Box::new("the run was cancelled"));
        }
        agreed
    }

    pub(super) fn open_span(&mut self, agreed: Option<u64>) {
        let appointment = self.barrier.as_ref().zip(agreed);
        let wait = || appointment.map_or(0, |(barrier, agreed)| barrier.wait_until(agreed));
        let opened = self.meter.open(wait);
        self.check_counters(opened);
        // Most workers get their CPU only later, and that wait is part of their time.
        self.meter.backdated = agreed.filter(|_| self.meter.is_crowded);
        if self.pacing.pacer.is_some() {
            self.resume_pacing(agreed.is_some());
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.open(self.parts[self.current].phase.as_deref());
        }
    }

    fn close_span(&mut self, now: u64) {
        if let Some(watcher) = &mut self.watcher {
            watcher.close();
        }
        let idle = self.suspend_pacing(now);
        let totals = &mut self.parts[self.current].totals;
        let closed = self.meter.close(self.opened_at, now, idle, totals);
        self.check_counters(closed);
    }

    fn check_counters(&mut self, read: std::io::Result<()>) {
        if let Err(error) = read {
            self.refuse(format!("cannot read the counters: {error}"));
        }
    }

    #[cold]
    fn refuse(&mut self, misuse: String) {
        self.misuse.get_or_insert(misuse);
    }
}
