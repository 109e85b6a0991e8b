//! Two or more concurrent loop functions in turn, on the same workers.

use std::fmt;

use super::bench::Bench;
use super::paired::check_arms;
use super::planning::Pace;
use crate::measure::{Recorder, SetUp, Worker, WorkerFunction};
use crate::model::{CpuSet, Error, LoopResult, Report};

/// A comparison of concurrent code that is being put together; see [`Bench::compare_concurrent`].
///
/// `S` is the state of each worker, which all arms share.
#[must_use = "nothing is measured until `run` is called"]
pub struct CompareConcurrent<'a, S = ()> {
    bench: Bench,
    cpus: CpuSet,
    set_up: Box<SetUp<'a, S>>,
    arms: Vec<(String, Box<WorkerFunction<'a, S>>)>,
}

impl Bench {
    /// Begins a comparison of two or more loop functions that each run on every CPU of `cpus`.
    ///
    /// The arms take short turns on the same pinned workers, for 70 ms each. The first is the
    /// baseline, and each of the others gets one verdict, on the total throughput of all workers.
    /// [`Report::concurrent`] has each arm's fairness, its sleeps and the cost of each role.
    ///
    /// ```
    /// use std::sync::{Mutex, RwLock};
    /// use time_bench::{Bench, CpuSet};
    ///
    /// let (mutex, rwlock) = (Mutex::new(7), RwLock::new(7));
    /// let report = Bench::new("read")
    /// #   .samples(7)
    ///     .compare_concurrent(&CpuSet::allowed()?)
    ///     .arm("mutex", |rec| rec.iter(|| *mutex.lock().unwrap()))
    ///     .arm("rwlock", |rec| rec.iter(|| *rwlock.read().unwrap()))
    ///     .run()?;
    /// println!("rwlock is {}", report.comparisons()[0].verdict());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn compare_concurrent<'a>(&self, cpus: &CpuSet) -> CompareConcurrent<'a> {
        self.compare_concurrent_with(cpus, |_| Ok(()))
    }

    /// As [`compare_concurrent`](Self::compare_concurrent), with the roles and state of
    /// [`run_concurrent_with`](Self::run_concurrent_with). `set_up` runs once on each worker, and
    /// [`arm_with`](CompareConcurrent::arm_with) adds an arm that gets the state.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
    /// use time_bench::{Bench, CpuSet, Recorder};
    ///
    /// let shared = &AtomicU64::new(0);
    /// let stores = |order| {
    ///     move |rec: &mut Recorder, writes: &mut bool| match writes {
    ///         true => rec.iter(|| shared.store(1, order)),
    ///         false => rec.iter(|| shared.load(Relaxed)),
    ///     }
    /// };
    /// let report = Bench::new("store")
    /// #   .samples(7)
    ///     .compare_concurrent_with(&CpuSet::allowed()?, |worker| {
    ///         worker.set_role(if worker.index() == 0 { "write" } else { "read" });
    ///         Ok(worker.index() == 0)
    ///     })
    ///     .arm_with("seq_cst", stores(SeqCst))
    ///     .arm_with("relaxed", stores(Relaxed))
    ///     .run()?;
    /// assert_eq!(report.concurrent()[1].arm(), Some("relaxed"));
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn compare_concurrent_with<'a, S>(
        &self,
        cpus: &CpuSet,
        set_up: impl Fn(&mut Worker) -> Result<S, Box<dyn std::error::Error + Send + Sync>> + Sync + 'a,
    ) -> CompareConcurrent<'a, S> {
        CompareConcurrent {
            bench: self.clone(),
            cpus: cpus.clone(),
            set_up: Box::new(set_up),
            arms: Vec::new(),
        }
    }
}

impl<'a, S> CompareConcurrent<'a, S> {
    /// Adds an arm. Names must differ.
    pub fn arm(
        self,
        name: impl Into<String>,
        function: impl Fn(&mut Recorder) -> LoopResult + Sync + 'a,
    ) -> Self {
        self.arm_with(name, move |recorder, _| function(recorder))
    }

    /// Adds an arm that also gets its worker's state.
    pub fn arm_with(
        mut self,
        name: impl Into<String>,
        function: impl Fn(&mut Recorder, &mut S) -> LoopResult + Sync + 'a,
    ) -> Self {
        self.arms.push((name.into(), Box::new(function)));
        self
    }

    /// Measures the arms, and compares each with the first.
    pub fn run(self) -> Result<Report, Error> {
        self.run_on(&self.cpus)
    }

    /// Compares the arms on the first 1, 2, 4, … CPUs, and on all of them, as
    /// [`Bench::run_scaling`] does. Each count gets its own verdicts, and each arm its speed-ups.
    pub fn run_scaling(self) -> Result<Report, Error> {
        self.bench.scale(&self.cpus, &|cpus| self.run_on(cpus))
    }

    fn run_on(&self, cpus: &CpuSet) -> Result<Report, Error> {
        check_arms(&self.names()).map_err(|error| error.at(self.bench.id()))?;
        let mut arms = Vec::new();
        for (name, function) in &self.arms {
            let row = self.bench.template(Some(name.clone()));
            arms.push((row, &**function));
        }
        (self.bench).run_team(cpus, Pace::CONCURRENT_ARMS, &self.set_up, &arms)
    }

    fn names(&self) -> Vec<&str> {
        self.arms.iter().map(|(name, _)| name.as_str()).collect()
    }
}

impl<S> fmt::Debug for CompareConcurrent<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompareConcurrent")
            .field("bench", &self.bench)
            .field("cpus", &self.cpus)
            .field("arms", &self.names())
            .finish()
    }
}
