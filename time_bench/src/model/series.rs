//! What measuring leaves behind: the samples of one thread in one phase, and what they are of.

use super::codec::{Verbatim, encoded};
use super::{
    Conditions, CpuSet, Drift, Estimate, Histogram, InstructionsSource, Named, Piece, Profile,
    Record, Trial,
};

encoded! {
    /// All that analysis needs to make a row.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Series {
        pub subject: Subject,
        pub raw: Raw,
        pub given: Given,
    }
}

encoded! {
    /// What is measured, and with which settings.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Subject {
        pub name: String,
        #[encoded(default)]
        pub step: u64,
        pub cpu: Option<usize>,
        pub role: Option<String>,
        pub phase: Option<String>,
        pub arm: Option<String>,
        pub side: Option<String>,
        pub cpus: Option<CpuSet>,
        #[encoded(default)]
        pub pairwise: bool,
        /// Where workers share CPUs: how many each has, and which of those this is.
        #[encoded(sparse)]
        pub threads_per_cpu: Option<usize>,
        #[encoded(sparse)]
        pub thread: Option<usize>,
        #[encoded(sparse)]
        pub rate: Option<f64>,
        #[encoded(sparse)]
        pub think_ns: Option<f64>,
        pub bytes: Option<u64>,
        pub elements: Option<u64>,
        #[encoded(default)]
        pub waits: bool,
        #[encoded(default)]
        pub user_mode_only: bool,
        #[encoded(default)]
        pub settings: Named<String>,
        /// The package and the bench target that saved it, where cargo ran that.
        #[encoded(sparse)]
        pub target: Option<String>,
        /// The kinds of warning that its benchmark expects.
        #[encoded(sparse)]
        pub allowed: Vec<String>,
    }
}

encoded! {
    /// The samples of one or more processes, as they were taken.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Raw {
        pub started_ms: Vec<u64>,
        /// Of the first process, with any samples that were dropped as the cost had not settled.
        pub warm_up_ns: Option<u64>,
        pub drift: Option<Drift>,
        /// Of the first process. Kernel logs and early saved runs have none.
        #[encoded(sparse)]
        pub conditions: Option<Conditions>,
        /// Whether the first release took them, whose reference chain slowed the code beside it.
        #[encoded(sparse)]
        pub first_release: bool,
        /// Only from a process that was started to count or to profile.
        #[encoded(sparse)]
        pub profile: Option<Profile>,
        /// These three are what `time_bench profile` made of a profile.
        #[encoded(sparse)]
        pub snapshots: Option<u64>,
        #[encoded(sparse)]
        pub functions: Verbatim,
        #[encoded(sparse)]
        pub hottest_loop: Verbatim,
        pub first_round: Option<Record>,
        pub records: Vec<Record>,
        #[encoded(sparse)]
        pub histograms: Vec<Histogram>,
        #[encoded(sparse)]
        pub stretches: Vec<Vec<Piece>>,
        /// Between builds, the p99 of each process that made a stretch.
        #[encoded(sparse)]
        pub stretch_p99_ns: Vec<Option<f64>>,
        #[encoded(sparse)]
        pub untrained_trials: Vec<Trial>,
        #[encoded(sparse)]
        pub cold_trials: Vec<Trial>,
    }
}

encoded! {
    /// Figures that no record holds.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(crate) struct Given {
        /// A width that the core is known to reach when it is calm.
        pub calm_width: Option<f64>,
        pub instructions: Option<(Estimate, InstructionsSource)>,
        /// These two come from kernel logs.
        pub ipc: Option<Estimate>,
        pub tsc_per_op: Option<Estimate>,
    }
}

impl Subject {
    /// How many its concurrent run has.
    pub fn workers(&self) -> Option<usize> {
        Some(
            self.cpus
                .as_ref()?
                .len()
                .saturating_mul(self.threads_per_cpu.unwrap_or(1)),
        )
    }

    /// Whether its operations are to wait for a think time or a rate.
    pub fn is_paced(&self) -> bool {
        self.rate.or(self.think_ns).is_some()
    }
}

impl Raw {
    /// The share of its records that pass `test`.
    pub fn share(&self, test: fn(&Record) -> bool) -> f64 {
        let passing = self.records.iter().filter(|record| test(record));
        passing.count() as f64 / self.records.len() as f64
    }

    /// Whether its operations did wait. Those of a worker that only receives do not.
    pub fn was_paced(&self) -> bool {
        self.records.iter().any(|record| record.idle_ns > 0.0)
    }

    /// The records of each process.
    pub fn processes(&self) -> impl Iterator<Item = &[Record]> {
        self.records.chunk_by(|a, b| a.process == b.process)
    }

    /// Whether it was taken in turns with another build.
    pub fn is_in_turns(&self) -> bool {
        self.records.iter().any(|record| record.turn.is_some())
    }

    /// A time that the loop function reports itself may well be a device's.
    pub fn is_on_our_clock(&self) -> bool {
        self.records.iter().all(|record| record.wall_ns.is_some())
    }

    /// Makes all that it holds the work of one of several processes, which ran `layout`.
    pub fn assign_to(&mut self, process: u32, layout: Option<u32>) {
        for record in &mut self.records {
            (record.process, record.layout) = (process, layout);
        }
        let sum = Histogram::sum(&self.histograms);
        self.histograms = Vec::from_iter(sum.map(|sum| Histogram { process, ..sum }));
    }

    /// Numbers its processes from `first`, and returns the next free number.
    pub fn renumber(&mut self, first: u32) -> u32 {
        let mut next = first;
        for record in &mut self.records {
            record.process = record.process.saturating_add(first);
            next = next.max(record.process.saturating_add(1));
        }
        for histogram in &mut self.histograms {
            histogram.process = histogram.process.saturating_add(first);
        }
        next
    }
}
