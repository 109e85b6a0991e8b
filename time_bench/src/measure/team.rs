//! A pinned worker for each CPU: starting them, setting them up, and seeing them end.
//!
//! The first worker leads: the scheduler runs on its thread, since the workers may take every CPU.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::calling::Instruments;
use super::collector::Harvest;
use super::inspect::Inspector;
use super::member::{Arm, Link, Member, Schedule, cancelled};
use super::overlap::note_coverage;
use super::recorder::Recorder;
use crate::model::{BoxError, Error, LoopResult, Series, ascending};
use crate::sys::{affinity, panics};

/// As much as a main thread has, so that a loop function that runs alone also runs here.
const STACK_BYTES: usize = 8 << 20;
/// As many as a meeting can count.
const MAX_WORKERS: usize = u16::MAX as usize;
/// After a failure the other workers have this long to end, beyond two of their longest calls.
const GRACE: Duration = Duration::from_secs(3);
/// Nothing tells how long a set-up should take.
const GRACE_IN_SET_UP: Duration = Duration::from_secs(20);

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

pub(crate) type SetUp<'a, S> = dyn Fn(&mut Worker) -> Result<S, BoxError> + Sync + 'a;
pub(crate) type WorkerFunction<'a, S> = dyn Fn(&mut Recorder, &mut S) -> LoopResult + Sync + 'a;
/// All that one worker does. It gives a harvest for each arm.
type Work<'a> = dyn Fn(Worker) -> Result<Vec<Harvest>, Error> + Sync + 'a;

pub(crate) struct Team<'a> {
    cpus: Vec<usize>,
    instruments: Instruments,
    /// For each arm.
    templates: Vec<Series>,
    link: Link,
    caller: Thread,
    setting_up: AtomicUsize,
    running: AtomicUsize,
    /// Called with the first error, if a worker does not end after another has failed. The worker
    /// borrows from the runner's caller, so the runner can never return.
    pub end_program: Option<&'a (dyn Fn(Error) + Sync)>,
    /// What every worker does before any sample is taken.
    pub inspector: Option<&'a dyn Inspector>,
}

impl Team<'_> {
    pub fn new(
        cpus: Vec<usize>,
        instruments: Instruments,
        templates: Vec<Series>,
    ) -> Result<Self, Error> {
        if cpus.len() > MAX_WORKERS {
            return Err(Error::usage(format!(
                "there may be {MAX_WORKERS} workers at most"
            )));
        }
        let crowded = cpus.len() > ascending(cpus.iter().copied()).len();
        Ok(Self {
            link: Link::new(cpus.len(), crowded, instruments.events.len()),
            caller: std::thread::current(),
            setting_up: AtomicUsize::new(0),
            running: AtomicUsize::new(0),
            end_program: None,
            inspector: None,
            cpus,
            instruments,
            templates,
        })
    }

    /// Sets each worker up on its own thread, and lets `schedule` take samples with them, from a
    /// sampler for each of `functions`. Returns each arm's harvests, by worker.
    pub fn run<S>(
        &self,
        set_up: &SetUp<S>,
        functions: &[&WorkerFunction<S>],
        schedule: &Schedule,
    ) -> Result<Vec<Vec<Harvest>>, Error> {
        self.on_each_cpu(&|mut worker| {
            self.setting_up.fetch_add(1, Relaxed);
            let state = catch_unwind(AssertUnwindSafe(|| set_up(&mut worker)));
            self.setting_up.fetch_sub(1, Relaxed);
            let mut state = state.map_err(|payload| Error::panicked(&*payload))??;
            let cpu = worker.cpu;
            let mut call = |arm: usize, rec: &mut Recorder| functions[arm](rec, &mut state);
            // The others are told before this worker's state is dropped, which may wait for them.
            (self.work(worker, &mut call, schedule)).map_err(|error| self.fail(cpu, error))
        })
    }

    /// Runs `work` on a pinned thread for each CPU, and joins them all whatever happens.
    fn on_each_cpu(&self, work: &Work) -> Result<Vec<Vec<Harvest>>, Error> {
        let mut arms = Vec::from_iter(self.templates.iter().map(|_| Vec::new()));
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (index, &cpu) in self.cpus.iter().enumerate() {
                let thread = std::thread::Builder::new().name(format!("worker on {cpu}"));
                self.running.fetch_add(1, Relaxed);
                match (thread.stack_size(STACK_BYTES))
                    .spawn_scoped(scope, move || self.live(index, work))
                {
                    Ok(thread) => threads.push(thread),
                    Err(error) => {
                        self.running.fetch_sub(1, Relaxed);
                        self.fail(cpu, Error::usage(format!("cannot start a worker: {error}")));
                        break;
                    }
                }
            }
            self.watch();
            for thread in threads {
                let harvests = thread.join().unwrap_or_default();
                for (arm, harvest) in arms.iter_mut().zip(harvests) {
                    arm.push(harvest);
                }
            }
        });
        self.link.barrier.take_failure().map_or(Ok(()), Err)?;
        arms.iter_mut().for_each(|workers| note_coverage(workers));
        Ok(arms)
    }

    /// A worker's thread, from its start to its end. It gives nothing if it fails.
    fn live(&self, index: usize, work: &Work) -> Vec<Harvest> {
        let cpu = self.cpus[index];
        panics::leave_out_this_thread();
        let pinned = || {
            affinity::pin(cpu).map_err(|e| Error::usage(format!("cannot pin a worker: {e}")))?;
            work(Worker {
                index,
                count: self.cpus.len(),
                cpu,
                role: None,
            })
        };
        let harvests = catch_unwind(AssertUnwindSafe(pinned))
            .unwrap_or_else(|payload| Err(Error::panicked(&*payload)))
            .map_err(|error| self.fail(cpu, error));
        self.running.fetch_sub(1, Relaxed);
        self.caller.unpark();
        harvests.unwrap_or_default()
    }

    /// Sleeps until all workers have ended, or it is clear that one never will.
    fn watch(&self) {
        let Some(end_program) = self.end_program else {
            return;
        };
        let is_running = || self.running.load(Relaxed) > 0;
        while is_running() && !self.link.barrier.is_cancelled() {
            std::thread::park();
        }
        let failed = Instant::now();
        while is_running() {
            let grace = match self.setting_up.load(Relaxed) {
                0 => GRACE + 2 * self.link.longest_call(),
                _ => GRACE_IN_SET_UP,
            };
            if failed.elapsed() > grace {
                let first = self.link.barrier.take_failure().unwrap_or_else(cancelled);
                end_program(Error::failed(format!(
                    "{first}; another worker did not stop, so the run ends here (a loop that waits for \
                     other workers must ask cancelled())"
                )));
            }
            std::thread::park_timeout(Duration::from_millis(100));
        }
    }

    fn work(
        &self,
        worker: Worker,
        call: &mut dyn FnMut(usize, &mut Recorder) -> LoopResult,
        schedule: &Schedule,
    ) -> Result<Vec<Harvest>, Error> {
        let seat = (Arc::clone(&self.link.barrier), worker.index);
        let arm = |template: &Series| {
            let mut own = template.clone();
            (own.subject.cpu, own.subject.role) = (Some(worker.cpu), worker.role.clone());
            own.subject.thread = own
                .subject
                .threads_per_cpu
                .map(|count| worker.index % count);
            Arm::new(own)
        };
        let arms = self.templates.iter().map(arm).collect();
        let mut recorder = Recorder::new(&self.instruments, Some(seat))?;
        if let Some(inspector) = self.inspector {
            inspector.inspect(&mut recorder, call)?;
        }
        Member::new(&self.link, recorder, arms, call).serve(schedule)
    }

    /// Cancels the run, and returns the error that this worker then ends with.
    fn fail(&self, cpu: usize, error: Error) -> Error {
        (self.link.barrier).fail(error.at(format_args!("CPU {cpu}")));
        self.caller.unpark();
        cancelled()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Turn;
    use crate::model::CpuSet;

    fn run_on(cpus: Vec<usize>) -> Result<Vec<Harvest>, Error> {
        let turn = Turn {
            loops: 10,
            warm_ups: 1,
            samples: 5,
            ..Turn::default()
        };
        let team = Team::new(cpus, Instruments::default(), vec![Series::default()])?;
        let arms = team.run(&|_| Ok(()), &[&|rec, ()| rec.iter(|| ())], &|arms| {
            arms[0].rest()?;
            arms[0].take(turn)?;
            arms[0].rest()
        });
        Ok(arms?.remove(0))
    }

    #[test]
    fn more_workers_than_cpus_take_every_sample() {
        let allowed = CpuSet::allowed().unwrap();
        let cpus: Vec<_> = (0..3).flat_map(|_| allowed.iter()).collect();
        let harvests = run_on(cpus.clone()).unwrap();
        assert_eq!(harvests.len(), cpus.len());
        assert!(
            harvests
                .iter()
                .all(|one| one.series[0].raw.records.len() == 5)
        );
    }

    #[test]
    fn a_worker_that_cannot_be_pinned_ends_the_run() {
        let present = CpuSet::allowed().unwrap().iter().next().unwrap();
        let message = run_on(vec![present, 1023]).unwrap_err().to_string();
        assert!(message.starts_with("CPU 1023: cannot pin"), "{message}");
    }
}
