//! The result of one benchmark, on one CPU, in one phase.

use super::accessors::{accessors, cost_accessors};
use super::codec::encoded;
use super::{
    Counter, CpuSet, CyclesSource, Estimate, Figures, InstructionsSource, Latency, Raw, Record,
    Subject,
};

encoded! {
    /// The result of one benchmark, or of one of its workers, arms or phases.
    ///
    /// A benchmark with phases has a row for the whole, then one for each phase. Whatever was not
    /// measured is `None`.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Row {
        #[encoded(flat)]
        pub(crate) subject: Subject,
        #[encoded(flat)]
        pub(crate) figures: Figures,
        #[encoded(flat)]
        pub(crate) raw: Raw,
    }
}

impl Row {
    cost_accessors!(figures);

    accessors! {
        /// What the machine did that may have spoiled the figures, such as `preempted`. The report
        /// has one warning, of the kind `machine`, for those of all its rows.
        disturbances in figures: &[String] = as_slice;
        /// The benchmark's name.
        name in subject: &str = as_str;
        /// The benchmark's [`step`](crate::Bench::step), or 0.
        step in subject: u64;
        /// The CPU that it ran on; for a thread that was not pinned, the one that it ran on most.
        cpu in subject: Option<usize>;
        /// The worker's [role](crate::Worker::set_role).
        role in subject: Option<&str> = as_deref;
        /// The [phase](crate::Recorder::phase), or `None` for the whole.
        phase in subject: Option<&str> = as_deref;
        /// The [arm](crate::Compare::arm) of a paired comparison.
        arm in subject: Option<&str> = as_deref;
        /// `old` or `new`, in a report made by [`Report::between`](crate::Report::between).
        side in subject: Option<&str> = as_deref;
        /// All the CPUs of the concurrent run that this row belongs to.
        cpus in subject: Option<&CpuSet> = as_ref;
        /// 10⁹ bytes a second, where [`bytes`](Self::bytes) is known.
        gb_per_s in figures: Option<Estimate>;
        /// Elements a second, where [`elements`](Self::elements) is known.
        elements_per_s in figures: Option<Estimate>;
        /// Instructions a cycle, where both are known.
        ipc in figures: Option<Estimate>;
        /// Instructions an operation, with `--instructions` or `versus --explain`. If they were
        /// stepped, `low` and `high` are the fewest and the most that an operation took.
        instructions_per_op in figures: Option<Estimate>;
        /// Whether a PMU counted the instructions, or they were stepped through.
        instructions_source in figures: Option<InstructionsSource>;
        /// Percentiles of single operations, with [`Bench::latency`](crate::Bench::latency).
        latency_ns in figures: Option<Latency>;
        /// For a worker that slept and has cycles, the share of its time that it slept for, from
        /// 0 to 1. Its cycles are then those on the CPU alone.
        asleep_share in figures: Option<f64>;
        /// The operations in its longest unbroken stretch, which its means come from. Nothing
        /// rarer than once in that many was seen. `None` where the number of samples is fixed.
        stretch_operations in figures: Option<u64>;
        /// The time of an operation after the branch predictor was made to forget, which is about
        /// its time on new input. `None` where that was not measured, or the operation is too short
        /// to tell it from the usual time.
        untrained_ns_per_op in figures: Option<Estimate>;
        /// The time of an operation with its data and code out of the caches, with
        /// [`Bench::cold`](crate::Bench::cold).
        cold_ns_per_op in figures: Option<Estimate>;
        /// Bytes that one operation handles.
        bytes in subject: Option<u64>;
        /// Elements that one operation handles.
        elements in subject: Option<u64>;
        /// The [rate](crate::Bench::rate) that was offered, in operations a second.
        rate in subject: Option<f64>;
        /// Whether the benchmark was declared to [wait](crate::Bench::waits), or its workers share CPUs.
        waits in subject: bool;
        /// Whether its events leave out time in the kernel, as they must for most users but root.
        user_mode_only in subject: bool;
        /// When each process began to measure it, in milliseconds since 1970.
        started_ms in raw: &[u64] = as_slice;
        /// The very first call, with [`first_round_apart`](crate::Bench::first_round_apart). It is in
        /// no estimate. In a report of several processes it is the first one's.
        first_round in raw: Option<&Record> = as_ref;
        /// Every sample, in the order taken.
        records in raw: &[Record] = as_slice;
    }

    /// Whether it is part of a matrix made by [`run_pairs_with`](crate::Bench::run_pairs_with).
    pub fn is_pairwise(&self) -> bool {
        self.subject.pairwise
    }

    /// The operations a second that it got done, if it could not sustain its [`rate`](Self::rate).
    pub fn overloaded_rate(&self) -> Option<f64> {
        // On a busy machine, a backlog may have been put down to other tasks.
        let ns = self.ns_per_op().filter(|_| self.raw.was_paced());
        let most = ns
            .map(|ns| 1e9 / ns.low)
            .filter(|&most| Some(most) < self.rate());
        self.raw.conditions.as_ref()?.overloaded_rate.or(most)
    }

    /// The event of this name, such as `instructions`, `page-faults` or `allocations`.
    pub fn counter(&self, name: &str) -> Option<Counter> {
        self.figures.counters.get(name).copied()
    }

    /// Every event counted, by name.
    pub fn counters(&self) -> impl Iterator<Item = (&str, Counter)> {
        self.figures
            .counters
            .iter()
            .map(|(name, c)| (name.as_str(), *c))
    }

    /// The [metric](crate::Recorder::metric) of this name, over the samples.
    pub fn metric(&self, name: &str) -> Option<Estimate> {
        self.figures.metrics.get(name).copied()
    }

    /// Every metric, by name.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, Estimate)> {
        self.figures
            .metrics
            .iter()
            .map(|(name, m)| (name.as_str(), *m))
    }

    /// The settings that were not the default, as names and values.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.subject
            .settings
            .iter()
            .map(|(k, v)| (k.as_str(), v.as_str()))
    }

    /// The share of its samples in which the core's other hardware thread was idle, from 0 to 1.
    /// `None` where that cannot be told.
    pub fn calm_share(&self) -> Option<f64> {
        Some(self.figures.calm?.share)
    }

    /// How many processes its median and interval come from.
    pub(crate) fn counted_processes(&self) -> usize {
        let calm = self
            .figures
            .calm
            .and_then(|calm| calm.processes)
            .filter(|&count| count > 0);
        calm.unwrap_or_else(|| self.raw.processes().count())
    }

    /// Whether its median is to come from calm samples, and there were too few.
    pub(crate) fn lacks_calm(&self) -> bool {
        self.figures
            .calm
            .is_some_and(|calm| calm.processes == Some(0))
    }
}
