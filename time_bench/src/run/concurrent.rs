//! One pinned worker on each CPU, all starting every sample together.

use std::sync::OnceLock;

use super::bench::Bench;
use super::planning::Pace;
use super::report::report;
use super::task;
use crate::measure::{Recorder, SetUp, Team, Worker, WorkerFunction};
use crate::model::{CpuSet, Error, LoopResult, Report, Series};

impl Bench {
    /// Runs a loop function on every CPU of `cpus` at once.
    ///
    /// Each CPU gets a pinned thread. All get the same loop count, and meet inside
    /// [`Recorder::start`]. In the `iter` functions, they are timed until the first is done.
    /// The caller sleeps meanwhile, and its own CPU mask is left alone. If one
    /// worker fails, all stop, and the error names its CPU.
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
        self.run_team(
            cpus,
            Pace::CONCURRENT,
            &set_up,
            &[(self.template(None), &function)],
        )
    }

    /// Runs one function, or several in turns. Each comes with the row that its own start from.
    pub(super) fn run_team<S>(
        &self,
        cpus: &CpuSet,
        pace: Pace,
        set_up: &SetUp<S>,
        arms: &[(Series, &WorkerFunction<S>)],
    ) -> Result<Report, Error> {
        let (mut rows, mut functions) = (Vec::new(), Vec::new());
        let threads = self.threads_on_each_cpu(pace);
        for (row, function) in arms {
            let mut row = row.clone();
            row.subject.cpus = Some(cpus.clone());
            row.subject.threads_per_cpu = threads;
            row.subject.waits |= threads.is_some();
            if self.wants(&row) {
                rows.push(row);
                functions.push(*function);
            }
        }
        if rows.is_empty() {
            return Ok(Report::new());
        }
        let all_timings = OnceLock::new();
        let inspection = self.team_inspection(&rows, pace)?;
        let measure = || {
            cpus.check_allowed()?;
            let plan = self.plan(pace)?;
            let seats = cpus
                .iter()
                .flat_map(|cpu| std::iter::repeat_n(cpu, threads.unwrap_or(1)));
            let mut instruments = self.instruments()?;
            instruments.waits |= threads.is_some();
            let mut team = Team::new(seats.collect(), instruments, rows.clone())?;
            team.end_program = self.task.as_ref().map(|task| &task.end_program as _);
            team.inspector = inspection.as_ref().map(|one| one as _);
            team.run(set_up, &functions, &|samplers| {
                let found = task::schedule(self.task.as_deref(), &plan, &rows, samplers)?;
                all_timings.get_or_init(|| found);
                Ok(())
            })
        };
        let mut harvests = measure().map_err(|error| error.at(self.id()))?;
        let warnings = inspection.map(|one| one.add_to(&mut harvests));
        let all_timings = all_timings.into_inner().unwrap_or_default();
        let mut report = report(harvests, &all_timings);
        report.add_warnings(warnings.into_iter().flatten());
        Ok(report)
    }
}
