//! One call of a loop function.

use super::accessors::accessors;
use super::codec::encoded;
use super::{CyclesSource, Named};

pub(crate) const ALLOCATIONS: &str = "allocations";
pub(crate) const ALLOCATED_BYTES: &str = "allocated_bytes";
/// The metric that goes with those.
pub(crate) const PEAK_BYTES: &str = "peak_bytes";
pub(crate) const CYCLES: &str = "cycles";
pub(crate) const INSTRUCTIONS: &str = "instructions";

encoded! {
    /// What one call of a loop function measured, or one phase of that call.
    ///
    /// Times and counts are totals over the record's operations, less the cost of an empty
    /// start/stop pair.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub struct Record {
        #[encoded(sparse)]
        pub(crate) process: u32,
        pub(crate) sample: u32,
        /// Between live builds, the turn that it was taken in. The two builds share the numbering.
        #[encoded(sparse)]
        pub(crate) turn: Option<u32>,
        /// Which layout of its build the process ran.
        #[encoded(sparse)]
        pub(crate) layout: Option<u32>,
        pub(crate) ops: u64,
        /// How many more were asked for.
        #[encoded(sparse)]
        pub(crate) missing_ops: u64,
        pub(crate) ns: f64,
        #[encoded(sparse)]
        pub(crate) ticks: Option<f64>,
        #[encoded(sparse)]
        pub(crate) wall_ns: Option<u64>,
        #[encoded(sparse)]
        pub(crate) cycle_ns: Option<f64>,
        #[encoded(sparse)]
        pub(crate) core_width: Option<f64>,
        #[encoded(sparse)]
        pub(crate) start_ns: Option<f64>,
        #[encoded(sparse)]
        pub(crate) stop_ns: Option<f64>,
        /// Only in the first worker's record of a sample in which some worker paused.
        #[encoded(sparse)]
        pub(crate) coverage: Option<Coverage>,
        #[encoded(sparse)]
        pub(crate) pauses: u64,
        #[encoded(sparse)]
        pub(crate) idle_ns: f64,
        /// Of that, the time in which the thread was not running.
        #[encoded(sparse)]
        pub(crate) idle_off_cpu_ns: u64,
        #[encoded(sparse)]
        pub(crate) off_cpu_ns: u64,
        /// CPU time that the process's other threads took meanwhile. Workers record it only if they
        /// share CPUs, and then put all their time off the CPU down to each other.
        #[encoded(sparse)]
        pub(crate) other_threads_ns: u64,
        #[encoded(sparse)]
        pub(crate) preemptions: u64,
        #[encoded(sparse)]
        pub(crate) sleeps: u64,
        #[encoded(sparse)]
        pub(crate) page_faults: u64,
        /// The three counts above are unknown, as on macOS and Windows.
        #[encoded(sparse)]
        pub(crate) switches_unknown: bool,
        /// Between live builds, how often the other had the CPU in the middle of this sample.
        #[encoded(sparse)]
        pub(crate) slices: u64,
        #[encoded(sparse)]
        pub(crate) migrated: bool,
        #[encoded(sparse)]
        pub(crate) counters: Named<f64>,
        #[encoded(sparse)]
        pub(crate) multiplexed: Named<f64>,
        #[encoded(sparse)]
        pub(crate) metrics: Named<f64>,
    }
}

encoded! {
    /// For how long all workers of a sample were timed at once, and for how long any was.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) struct Coverage {
        pub all_ns: f64,
        pub any_ns: f64,
        /// For how long the worker with the most time was timed. Like the others, it holds the timer's cost.
        pub longest_ns: f64,
    }
}

impl Record {
    accessors! {
        /// Which process took it, from 0, in a report of several.
        process: u32;
        /// Which sample of its process it is, from 0. Workers' records of one sample share this.
        sample: u32;
        /// The operations that the loop function reported.
        ops: u64;
        /// Nanoseconds timed.
        ns: f64;
        /// Ticks of the CPU's counter, if that timed it. Ticks are not cycles.
        ticks: Option<f64>;
        /// Nanoseconds by the monotonic wall clock, with nothing subtracted.
        wall_ns: Option<u64>;
        /// How long a core cycle lasted, by the reference chain beside this sample.
        cycle_ns: Option<f64>;
        /// No-ops that the core ran in a cycle, just before or just after this sample, whichever
        /// was less. It about halves while the core's other hardware thread is busy.
        core_width: Option<f64>;
        /// In a concurrent run, when the timer first started, from the moment that the workers agreed.
        start_ns: Option<f64>;
        /// In a concurrent run, when the timer last stopped, from the same moment.
        stop_ns: Option<f64>;
        /// How often the timer stopped and went on again, for a pause or a phase.
        pauses: u64;
        /// Nanoseconds between operations, under a think time or a rate. They are not in [`ns`](Self::ns).
        idle_ns: f64;
        /// Nanoseconds of the timed part in which the thread was not running.
        off_cpu_ns: u64;
        /// How often the scheduler took the CPU away.
        preemptions: u64;
        /// How often the thread blocked.
        sleeps: u64;
        /// Whether it stopped on another CPU than it started on.
        migrated: bool;
    }

    /// Whether [`preemptions`](Self::preemptions) and [`sleeps`](Self::sleeps) were counted. On
    /// macOS and Windows they are not, and read 0.
    pub fn counts_switches(&self) -> bool {
        !self.switches_unknown
    }

    /// An event's count, scaled up if it was multiplexed. `None` if it was not counted.
    pub fn counter(&self, name: &str) -> Option<f64> {
        self.counters.get(name).copied()
    }

    /// The share of the timed part in which an event was counted, from 0 to 1.
    pub fn counted_share(&self, name: &str) -> f64 {
        let whole = f64::from(self.counters.contains_key(name));
        self.multiplexed.get(name).copied().unwrap_or(whole)
    }

    /// A value given to [`Recorder::metric`](crate::Recorder::metric).
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied()
    }

    /// How long the timer ran, with the waits of a paced loop.
    pub(crate) fn span_ns(&self) -> f64 {
        self.ns + self.idle_ns
    }

    /// Time off the CPU that the code did not ask for, and that its own threads did not take.
    pub(crate) fn stolen_ns(&self) -> f64 {
        match self.may_have_slept() {
            false => (self.off_cpu_ns.saturating_sub(self.other_threads_ns) as f64).min(self.ns),
            true => 0.0,
        }
    }

    pub(crate) fn was_held_up(&self) -> bool {
        self.stolen_ns() > 0.05 * self.ns
    }

    /// Whether the process's other threads did a fair part of the work.
    pub(crate) fn has_helpers(&self) -> bool {
        self.other_threads_ns as f64 > 0.05 * self.ns
    }

    pub(crate) fn may_have_slept(&self) -> bool {
        self.sleeps > 0 || self.switches_unknown
    }

    pub(crate) fn slept(&self) -> bool {
        self.may_have_slept() && self.off_cpu_ns as f64 > 0.05 * self.ns
    }

    /// Cycles that this thread ran for.
    pub(crate) fn cycles(&self, source: CyclesSource) -> Option<f64> {
        match source {
            CyclesSource::Pmu => self.counter(CYCLES),
            CyclesSource::Estimated => {
                Some((self.ns - self.stolen_ns() - self.asleep_ns()) / self.cycle_ns?)
            }
        }
    }

    pub(crate) fn asleep_ns(&self) -> f64 {
        match self.slept() {
            true => (self.off_cpu_ns as f64).min(self.ns),
            false => 0.0,
        }
    }

    pub(crate) fn per_op(&self, total: f64) -> Option<f64> {
        (self.ops > 0).then(|| total / self.ops as f64)
    }
}
