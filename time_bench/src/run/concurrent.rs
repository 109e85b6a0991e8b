//! One pinned worker on each CPU, all starting every sample together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crossbeam_utils::atomic::AtomicCell;

use super::gate::{Gate, Point};
use super::ns_since;
use super::plan::{Call, Planner};
use super::series::{Measured, Series};
use crate::error::BoxError;
use crate::settings::Pace;
use crate::sys::affinity;
use crate::sys::events::Event;
use crate::{Bench, CpuSet, Error, LoopResult, Recorder, Report, Row};

/// As much as a main thread has, so that a loop function that runs alone also runs here.
const STACK_BYTES: usize = 8 << 20;

/// A worker of a concurrent run, as its set-up function sees it.
#[derive(Debug)]
pub struct Worker {
    index: usize,
    count: usize,
    cpu: usize,
    role: Option<String>,
}

impl Worker {
    /// Its place among the workers, from 0, in the order of their CPUs.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many workers there are.
    pub fn workers(&self) -> usize {
        self.count
    }

    /// The CPU that it is pinned to.
    pub fn cpu(&self) -> usize {
        self.cpu
    }

    /// Names what it does. Workers of one role are summarised and compared together.
    pub fn set_role(&mut self, role: impl Into<String>) {
        self.role = Some(role.into());
    }
}

impl Bench {
    /// Runs a loop function on every CPU of `cpus` at once.
    ///
    /// Each CPU gets a pinned thread. All get the same loop count, and meet inside
    /// [`Recorder::start`]. The caller sleeps meanwhile, and its own CPU mask is left alone. If
    /// one worker fails, all stop, and the error names its CPU.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use time_bench::{Bench, CpuSet};
    ///
    /// let (cpus, lock) = (CpuSet::allowed()?, Mutex::new(()));
    /// let report = Bench::new("lock").run_concurrent(&cpus, |rec| rec.iter(|| drop(lock.lock())))?;
    /// assert_eq!(report.results().len(), cpus.len());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn run_concurrent(
        &self,
        cpus: &CpuSet,
        function: impl Fn(&mut Recorder) -> LoopResult + Sync,
    ) -> Result<Report, Error> {
        self.run_concurrent_with(cpus, |_| Ok(()), |recorder, ()| function(recorder))
    }

    /// As [`run_concurrent`](Self::run_concurrent), with roles and state for each worker.
    ///
    /// `set_up` runs once on each pinned thread, so its state is local to that CPU and need not
    /// be `Send`.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    /// use time_bench::{Bench, CpuSet};
    ///
    /// let shared = AtomicU64::new(0);
    /// let report = Bench::new("counter").run_concurrent_with(
    ///     &CpuSet::allowed()?,
    ///     |worker| {
    ///         let writes = worker.index() == 0;
    ///         worker.set_role(if writes { "write" } else { "read" });
    ///         Ok(writes)
    ///     },
    ///     |rec, writes| match writes {
    ///         true => rec.iter(|| shared.fetch_add(1, Relaxed)),
    ///         false => rec.iter(|| shared.load(Relaxed)),
    ///     },
    /// )?;
    /// assert_eq!(report.concurrent()[0].roles()[0].role(), Some("write"));
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn run_concurrent_with<S>(
        &self,
        cpus: &CpuSet,
        set_up: impl Fn(&mut Worker) -> Result<S, Box<dyn std::error::Error + Send + Sync>> + Sync,
        function: impl Fn(&mut Recorder, &mut S) -> LoopResult + Sync,
    ) -> Result<Report, Error> {
        self.run_team(cpus, Pace::CONCURRENT, self.row(), &set_up, &function)
    }

    pub(super) fn run_team<S>(
        &self,
        cpus: &CpuSet,
        pace: Pace,
        template: Row,
        set_up: &(dyn Fn(&mut Worker) -> Result<S, BoxError> + Sync),
        function: &(dyn Fn(&mut Recorder, &mut S) -> LoopResult + Sync),
    ) -> Result<Report, Error> {
        let measure = || {
            cpus.check_allowed()?;
            let template = Row {
                cpus: Some(cpus.clone()),
                ..template
            };
            let team = Team::new(self, pace, template, cpus.iter().collect())?;
            team.run(&|mut worker| {
                let mut state = set_up(&mut worker)?;
                team.sample(worker, &mut |recorder| function(recorder, &mut state))
            })
        };
        let measured = measure().map_err(|error| error.at(self.id()))?;
        Ok(super::report(self, measured))
    }
}

struct Team<'a> {
    bench: &'a Bench,
    cpus: Vec<usize>,
    events: Vec<Event>,
    template: Row,
    gate: Arc<Gate>,
    /// Used only by whoever leads a round, so the lock is never contended.
    planner: Mutex<(Planner, Option<Instant>)>,
    slowest_ns: AtomicU64,
    next: AtomicCell<Option<Call>>,
}

impl<'a> Team<'a> {
    fn new(bench: &'a Bench, pace: Pace, template: Row, cpus: Vec<usize>) -> Result<Self, Error> {
        let crowded = cpus.len() > CpuSet::allowed()?.len();
        Ok(Self {
            bench,
            events: bench.asked_events()?,
            template,
            gate: Arc::new(Gate::new(cpus.len(), crowded)),
            planner: Mutex::new((Planner::new(bench.plan(pace)?), None)),
            slowest_ns: AtomicU64::new(0),
            next: AtomicCell::new(None),
            cpus,
        })
    }

    /// Runs `work` on a pinned thread for each CPU, and joins them all whatever happens.
    fn run(
        &self,
        work: &(dyn Fn(Worker) -> Result<Measured, Error> + Sync),
    ) -> Result<Vec<Measured>, Error> {
        let fail = |cpu, error: Error| self.gate.fail(error.at(format_args!("CPU {cpu}")));
        let worker_thread = |index, cpu| {
            let (count, role) = (self.cpus.len(), None);
            let pinned = || {
                affinity::pin(cpu)
                    .map_err(|e| Error::usage(format!("cannot pin a worker: {e}")))?;
                work(Worker {
                    index,
                    count,
                    cpu,
                    role,
                })
            };
            let outcome = catch_unwind(AssertUnwindSafe(pinned));
            let outcome = outcome.unwrap_or_else(|payload| Err(Error::panicked(&*payload)));
            outcome.map_err(|error| fail(cpu, error)).ok()
        };
        let measured = std::thread::scope(|scope| {
            let spawn = |(index, &cpu): (usize, &usize)| {
                let thread = std::thread::Builder::new().name(format!("worker on {cpu}"));
                (thread.stack_size(STACK_BYTES))
                    .spawn_scoped(scope, move || worker_thread(index, cpu))
                    .map_err(|e| fail(cpu, Error::usage(format!("cannot start a worker: {e}"))))
                    .ok()
            };
            let threads: Vec<_> = self.cpus.iter().enumerate().map_while(spawn).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .filter_map(|outcome| outcome.ok().flatten())
                .collect()
        });
        self.gate.take_failure().map_or(Ok(measured), Err)
    }

    fn sample(
        &self,
        worker: Worker,
        function: &mut dyn FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Measured, Error> {
        let seat = (Arc::clone(&self.gate), worker.index);
        let mut recorder = Recorder::new(self.bench, &self.events, Some(seat))?;
        let mut series = Series::new(Row {
            cpu: Some(worker.cpu),
            role: worker.role,
            ..self.template.clone()
        });
        loop {
            let met = self.gate.meet(Point::Round, || self.plan_round());
            met.ok_or_else(|| Error::failed("the run was cancelled"))?;
            let Some(call) = self.next.load() else {
                return Ok(series.finish(&recorder));
            };
            // The others are told before this worker's state is dropped, which may wait for them.
            let sample = recorder.call(call.loops, function).map_err(|error| {
                self.gate.fail(error.at(format_args!("CPU {}", worker.cpu)));
                Error::failed("the run was cancelled")
            })?;
            self.slowest_ns.fetch_max(sample.ns() as u64, Relaxed);
            series.push(call, sample);
        }
    }

    fn plan_round(&self) {
        let (planner, began) = &mut *self.planner.lock().unwrap_or_else(PoisonError::into_inner);
        self.next.store(match *began {
            Some(began) => planner.next(self.slowest_ns.swap(0, Relaxed) as f64, ns_since(began)),
            None => Some(planner.first()),
        });
        began.get_or_insert_with(Instant::now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_on(cpus: Vec<usize>) -> Result<Vec<Measured>, Error> {
        let bench = Bench::new("crowd").loops(10).samples(5).warm_up(1);
        let team = Team::new(&bench, Pace::CONCURRENT, bench.row(), cpus)?;
        team.run(&|worker| team.sample(worker, &mut |recorder| recorder.iter(|| ())))
    }

    #[test]
    fn more_workers_than_cpus_take_every_sample() {
        let allowed = CpuSet::allowed().unwrap();
        let cpus: Vec<_> = (0..3).flat_map(|_| allowed.iter()).collect();
        let measured = run_on(cpus.clone()).unwrap();
        assert_eq!(measured.len(), cpus.len());
        assert!(measured.iter().all(|(rows, _)| rows[0].records.len() == 5));
    }

    #[test]
    fn a_worker_that_cannot_be_pinned_ends_the_run() {
        let present = CpuSet::allowed().unwrap().iter().next().unwrap();
        let message = run_on(vec![present, 1023]).unwrap_err().to_string();
        assert!(message.starts_with("CPU 1023: cannot pin"), "{message}");
    }
}
