//! What a parent and a benchmark process say to each other: a line of JSON a message.
//!
//! Both must be built with the same time_bench. Any change here takes a new version number in
//! `sys::channel`, so that other builds do not answer.

use std::time::Duration;

use crate::measure::{Timing, Turn};
use crate::model::codec::{self, encoded};
use crate::model::{Machine, Samples};
use crate::schedule::{Limits, Plan, Timings};

encoded! {
    /// From the parent.
    #[derive(Debug)]
    pub(crate) enum Order {
        /// Always the first.
        Describe(Box<Machine>),
        /// Pass over benchmarks up to this one, and begin it.
        Begin(Request),
        /// Wait for turns on this CPU.
        Home(usize),
        Take {
            arm: usize,
            turn: Turn,
        },
        /// Go on with a sliced turn.
        Resume,
        /// Let the runner that is ready return.
        Finish,
    }
}

encoded! {
    #[derive(Clone, Debug)]
    pub(crate) struct Request {
        pub id: String,
        pub method: Method,
        /// Bytes to allocate first. Or the heap would lie alike in all processes of one build, and
        /// differently in the other's for as little as a longer file name.
        pub padding: usize,
    }
}

encoded! {
    /// How a process is to measure a benchmark.
    #[derive(Clone, Debug)]
    pub(crate) enum Method {
        /// By its own schedule, within these limits.
        Alone(Limits),
        /// As the parent orders.
        InTurns,
        /// Looked into first, and timed in earnest only if it gets both passes.
        Inspected(Passes),
    }
}

encoded! {
    /// The ways of looking into a benchmark.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Passes {
        /// Whether to step through it.
        pub counts: bool,
        /// How long to take snapshots of its stack for, after that.
        pub time: Duration,
    }
}

impl Passes {
    pub const COUNT: Self = Self {
        counts: true,
        time: Duration::ZERO,
    };

    pub fn are_both(self) -> bool {
        self.counts && !self.time.is_zero()
    }
}

encoded! {
    /// From the child.
    #[derive(Debug)]
    pub(crate) enum Event {
        /// It has reached the benchmark.
        Began,
        /// A runner has warmed up, so the benchmark's set-up has worked.
        SetUp,
        /// A runner waits for turns. `cpu` is where it is, unless it has pinned workers.
        Ready {
            label: String,
            cpu: Option<usize>,
        },
        /// `idle_cpu_ns` is what its other threads used as it waited for this turn.
        Took {
            timing: Timing,
            idle_cpu_ns: u64,
        },
        /// A slice of its turn is over.
        Yield,
        Done(Outcome),
        /// The benchmark has failed for this reason, and the process cannot go on.
        Abandoned(String),
        /// The suite is at its end. These are the benchmarks that it has.
        End(Vec<String>),
    }
}

encoded! {
    /// How a benchmark ended in one process.
    #[derive(Debug)]
    pub(crate) enum Outcome {
        Measured(Box<Measured>),
        Skipped(String),
        Failed(String),
    }
}

encoded! {
    /// What one process measured of a benchmark.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Measured {
        pub samples: Samples,
        /// Those that kept their own schedule.
        pub runs: Vec<Run>,
        /// With its set-up.
        pub took: Duration,
        pub peak_bytes: Option<u64>,
        /// Whether a program that the process started ended meanwhile, or is still there.
        pub starts_programs: bool,
    }
}

encoded! {
    /// One call of a runner. A sweep makes one for each step, or each set of CPUs.
    #[derive(Clone, Debug)]
    pub(crate) struct Run {
        pub label: String,
        pub plan: Plan,
        /// Each arm's name, if it has one, and how its calls went.
        pub arms: Vec<(Option<String>, Timings)>,
        /// Its warm-up and its samples.
        pub took: Duration,
    }
}

impl Measured {
    /// All of its time that no runner took, whether it worked or waited.
    pub fn set_up(&self) -> Duration {
        (self.took).saturating_sub(self.runs.iter().map(|run| run.took).sum())
    }
}

pub(crate) fn line(message: &dyn codec::Value) -> Vec<u8> {
    let mut line = codec::to_json(message).into_bytes();
    line.push(b'\n');
    line
}

#[cfg(all(target_os = "linux", not(feature = "internal-portable")))]
#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::slices::{RESUME, YIELD};

    #[test]
    fn the_signal_handlers_lines_are_the_protocols() {
        assert_eq!([line(&Event::Yield), line(&Order::Resume)], [YIELD, RESUME]);
    }
}
