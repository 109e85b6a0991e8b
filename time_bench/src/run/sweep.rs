//! One benchmark over a range of steps, CPU counts or CPU pairs.

use super::bench::Bench;
use super::planning::Pace;
use crate::analysis::concurrent::summarise;
use crate::measure::{Recorder, Worker};
use crate::model::{CpuSet, Error, LoopResult, Report};

/// This many CPUs make 276 pairs, which take about four seconds.
const MAX_PAIRED_CPUS: usize = 24;

impl Bench {
    /// Runs a loop function once for each of `steps`, which it reads from [`Recorder::step`].
    ///
    /// ```
    /// let report = time_bench::Bench::new("zero").run_steps([64, 4096], |rec| {
    ///     let mut buffer = vec![1_u8; rec.step() as usize];
    ///     rec.set_bytes(rec.step());
    ///     rec.iter(|| std::hint::black_box(&mut buffer).fill(0))
    /// })?;
    /// assert_eq!(report.results()[1].bytes(), Some(4096));
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn run_steps(
        &self,
        steps: impl IntoIterator<Item = u64>,
        mut function: impl FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Report, Error> {
        joined(
            steps
                .into_iter()
                .map(|step| self.clone().step(step).run(&mut function)),
        )
    }

    /// Runs concurrently on the first 1, 2, 4, … CPUs of `cpus`, and on all of them. Each run
    /// gets a [speed-up](crate::ConcurrentRun::speedup) and an efficiency.
    ///
    /// ```
    /// use std::hint::black_box;
    /// use time_bench::{Bench, CpuSet};
    ///
    /// let cpus = CpuSet::allowed()?;
    /// let report = Bench::new("alloc").run_scaling(&cpus, |rec| rec.iter(|| Box::new(black_box(1))))?;
    /// assert_eq!(report.concurrent().last().unwrap().cpus(), &cpus);
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn run_scaling(
        &self,
        cpus: &CpuSet,
        function: impl Fn(&mut Recorder) -> LoopResult + Sync,
    ) -> Result<Report, Error> {
        self.run_scaling_with(cpus, |_| Ok(()), |recorder, ()| function(recorder))
    }

    /// As [`run_scaling`](Self::run_scaling), with the roles and state of
    /// [`run_concurrent_with`](Self::run_concurrent_with).
    pub fn run_scaling_with<S>(
        &self,
        cpus: &CpuSet,
        set_up: impl Fn(&mut Worker) -> Result<S, Box<dyn std::error::Error + Send + Sync>> + Sync,
        function: impl Fn(&mut Recorder, &mut S) -> LoopResult + Sync,
    ) -> Result<Report, Error> {
        self.scale(cpus, &|set| {
            self.run_concurrent_with(set, &set_up, &function)
        })
    }

    /// Calls `run` on the first 1, 2, 4, … CPUs of `cpus`, and works out the speed-ups.
    pub(super) fn scale(
        &self,
        cpus: &CpuSet,
        run: &dyn Fn(&CpuSet) -> Result<Report, Error>,
    ) -> Result<Report, Error> {
        cpus.check_allowed().map_err(|error| error.at(self.id()))?;
        let sets = worker_counts(cpus.len()).filter_map(|count| cpus.first(count));
        let mut report = joined(sets.map(|set| run(&set)))?;
        report.0.concurrent = summarise(report.results());
        Ok(report)
    }

    /// Runs two workers on each pair of CPUs in turn. Tables and pages show the result as a
    /// matrix. Each pair is sampled for 10 ms, unless a [`time`](Self::time) is given.
    ///
    /// Of more than 24 CPUs, 24 spread over the set are taken, and a warning says so. With one
    /// CPU, and on macOS, the error's kind is [`Skipped`](crate::ErrorKind::Skipped).
    pub fn run_pairs_with<S>(
        &self,
        cpus: &CpuSet,
        set_up: impl Fn(&mut Worker) -> Result<S, Box<dyn std::error::Error + Send + Sync>> + Sync,
        function: impl Fn(&mut Recorder, &mut S) -> LoopResult + Sync,
    ) -> Result<Report, Error> {
        cpus.check_allowed().map_err(|error| error.at(self.id()))?;
        if cpus.len() < 2 {
            return Err(Error::skipped("needs 2 CPUs, and has 1").at(self.id()));
        }
        if !crate::sys::affinity::CAN_PIN {
            return Err(Error::skipped("this system cannot pin a thread to a CPU").at(self.id()));
        }
        let chosen = spread(&cpus.iter().collect::<Vec<_>>());
        let pairs = (chosen.iter().enumerate()).flat_map(|(index, &first)| {
            chosen[index + 1..]
                .iter()
                .map(move |&second| [first, second])
        });
        let mut report = joined(pairs.map(|pair| {
            let mut template = self.template(None);
            template.subject.pairwise = true;
            let arms = [(template, &function as _)];
            self.run_team(&CpuSet::new(pair)?, Pace::PAIRWISE, &set_up, &arms)
        }))?;
        if chosen.len() < cpus.len() {
            let (some, all) = (chosen.len(), cpus.len());
            let fact = format!("{some} of {all}; choose others with --cpus");
            report.set_context("CPUs in pairs", fact);
        }
        Ok(report)
    }
}

fn joined(runs: impl Iterator<Item = Result<Report, Error>>) -> Result<Report, Error> {
    let mut all = Report::new();
    for run in runs {
        all.append(run?);
    }
    Ok(all)
}

fn worker_counts(cpus: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), move |&count| {
        (count < cpus).then(|| cpus.min(2 * count))
    })
}

/// Neighbours, at even distances through each half of the list. Linux often numbers a core's two
/// threads either next to each other or half the list apart, so both kinds of sibling get in.
fn spread(cpus: &[usize]) -> Vec<usize> {
    if cpus.len() <= MAX_PAIRED_CPUS {
        return cpus.to_vec();
    }
    let (half, couples) = (cpus.len() / 2, MAX_PAIRED_CPUS / 4);
    let starts = (0..couples).map(|couple| couple * half / couples / 2 * 2);
    let lower: Vec<usize> = starts.flat_map(|start| [start, start + 1]).collect();
    let places = [0, half]
        .into_iter()
        .flat_map(|offset| lower.iter().map(move |at| offset + at));
    places.map(|place| cpus[place]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_doubles_and_ends_on_all_cpus() {
        assert_eq!(worker_counts(1).collect::<Vec<_>>(), [1]);
        assert_eq!(worker_counts(12).collect::<Vec<_>>(), [1, 2, 4, 8, 12]);
    }

    #[test]
    fn a_large_machine_is_sampled_with_its_siblings() {
        for count in 2..=1024 {
            let chosen = spread(&(0..count).collect::<Vec<_>>());
            assert_eq!(chosen.len(), count.min(MAX_PAIRED_CPUS));
            assert!(chosen.is_sorted_by(|a, b| a < b), "{count}: {chosen:?}");
        }
        let chosen = spread(&(0..128).collect::<Vec<_>>());
        assert!([0, 1, 64, 65].iter().all(|cpu| chosen.contains(cpu)));
    }
}
