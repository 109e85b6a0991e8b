//! The identity of a result. Whatever matches, merges or names results goes by this.

use super::{Comparison, ConcurrentRun, CpuSet, RoleSummary, Row, Subject};

/// All that tells one result from the others of its report, and stays the same from run to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key<'a> {
    pub name: &'a str,
    pub step: u64,
    pub arm: Option<&'a str>,
    pub workers: Option<usize>,
    pub pair: Option<&'a CpuSet>,
    /// Only a worker's: a thread that is not pinned runs somewhere else next time.
    pub cpu: Option<usize>,
    /// Which of that CPU's workers, if it has several.
    pub thread: Option<usize>,
    pub role: Option<&'a str>,
    pub phase: Option<&'a str>,
}

impl<'a> Key<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let cpus = subject.cpus.as_ref();
        Self {
            name: &subject.name,
            step: subject.step,
            arm: subject.arm.as_deref(),
            workers: subject.workers(),
            pair: cpus.filter(|_| subject.pairwise),
            cpu: cpus.and(subject.cpu),
            thread: subject.thread,
            role: subject.role.as_deref(),
            phase: subject.phase.as_deref(),
        }
    }

    pub fn of_row(row: &'a Row) -> Self {
        Self::of(&row.subject)
    }

    pub fn of_run(run: &'a ConcurrentRun) -> Self {
        Self {
            name: run.name(),
            step: run.step(),
            arm: run.arm(),
            workers: Some(run.workers()),
            pair: run.is_pairwise().then(|| run.cpus()),
            ..Self::default()
        }
    }

    pub fn of_role(run: &'a ConcurrentRun, summary: &'a RoleSummary) -> Self {
        Self {
            role: summary.role(),
            phase: summary.phase(),
            ..Self::of_run(run)
        }
    }

    pub fn of_comparison(comparison: &'a Comparison) -> Self {
        Self {
            name: comparison.name(),
            step: comparison.step(),
            arm: comparison.arm(),
            workers: comparison.workers(),
            pair: comparison.pair(),
            cpu: None,
            thread: None,
            role: comparison.role(),
            phase: comparison.phase(),
        }
    }

    /// What two runs compare: the workers of a role together, on whichever CPUs they ran.
    pub fn of_role_in(row: &'a Row) -> Self {
        Self::of_row(row).without_worker()
    }

    pub fn without_worker(self) -> Self {
        Self {
            cpu: None,
            thread: None,
            ..self
        }
    }

    /// The call of a runner that it comes from.
    pub fn run(self) -> Self {
        Self {
            arm: None,
            role: None,
            phase: None,
            ..self.without_worker()
        }
    }

    /// All workers of its run, in its arm.
    pub fn team(self) -> Self {
        Self {
            arm: self.arm,
            ..self.run()
        }
    }

    pub fn id(&self) -> String {
        id(self.name, self.step)
    }

    /// The other CPU of its pair.
    pub fn partner(&self) -> Option<usize> {
        self.pair?.iter().find(|&other| Some(other) != self.cpu)
    }

    /// The benchmark, and how many workers ran it.
    pub fn heading(&self) -> String {
        match (self.pair, self.workers) {
            (Some(pair), _) => format!("{} CPUs {pair}", self.id()),
            (None, Some(workers)) => format!("{} ×{workers}", self.id()),
            (None, None) => self.id(),
        }
    }

    /// Its place in a table's tree: the heading, then the arm or worker, then the phase.
    pub fn path(&self) -> Vec<String> {
        let place = [
            self.cpu.map(|cpu| format!("cpu {cpu}")),
            self.thread.map(|thread| format!("thread {thread}")),
            self.role.map(str::to_owned),
        ];
        let worker = place
            .into_iter()
            .flatten()
            .reduce(|all, part| all + " " + &part);
        let [arm, phase] = [self.arm, self.phase].map(|part| part.map(str::to_owned));
        let parts = [Some(self.heading()), arm, worker, phase];
        parts.into_iter().flatten().collect()
    }

    /// The path on one line.
    pub fn label(&self) -> String {
        self.path().join(" ")
    }
}

/// What filters match and lists show: `name`, or `name/step`.
pub(crate) fn id(name: &str, step: u64) -> String {
    match step {
        0 => name.to_owned(),
        _ => format!("{name}/{step}"),
    }
}
