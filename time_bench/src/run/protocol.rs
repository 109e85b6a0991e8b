//! What a parent and a benchmark process say to each other: a line of JSON a message.
//!
//! The parent may be of another release than the child. So fields may be added, with defaults, and
//! any other change needs a new version number in `sys::channel`.

use std::time::Duration;

use crate::measure::{Timing, Turn};
use crate::model::codec::encoded;
use crate::model::{Contents, Machine};
use crate::schedule::{Plan, Timings};

encoded! {
    /// From the parent.
    #[derive(Debug)]
    pub(crate) enum Order {
        /// Always the first.
        Describe(Box<Machine>),
        /// Pass over benchmarks up to this one, and run it.
        Run(Request),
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
        pub manner: Manner,
        /// Bytes to allocate first. Or the heap would lie alike in all processes of one build, and
        /// differently in the other's for as little as a longer file name.
        pub padding: usize,
    }
}

encoded! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Manner {
        /// By its own schedule.
        Alone,
        /// By its own schedule, with these changes.
        Trimmed(Trim),
        /// As the parent orders.
        InTurns,
        /// Stepped through, then profiled for this long, and only then timed.
        Inspected(Duration),
    }
}

encoded! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Trim {
        /// The most time to sample for.
        pub time_ns: Option<u64>,
        /// How long to warm up for, unless the user has said.
        pub warm_up_ns: Option<u64>,
        /// The most time to wait for a calm core.
        pub patience_ns: u64,
        /// A calm core's width, and how long to look for such a core before the benchmark begins.
        pub seek: Option<(f64, u64)>,
    }
}

impl Trim {
    pub fn apply(self, mut plan: Plan) -> Plan {
        if let Some(time_ns) = self.time_ns {
            plan.time_ns = plan.time_ns.min(time_ns as f64);
            plan.min_samples = 3;
        }
        if let Some(warm_up_ns) = self.warm_up_ns.filter(|_| !plan.warm_up_is_given) {
            plan.warm_up_ns = warm_up_ns as f64;
        }
        plan.patience_ns = plan.patience_ns.min(self.patience_ns as f64);
        plan
    }
}

encoded! {
    /// From the child.
    #[derive(Debug)]
    pub(crate) enum Event {
        /// The answer to `--list`: the benchmarks that it would run.
        Listed(Vec<String>),
        /// It has reached the benchmark.
        Began,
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
        Done(Box<Done>),
        /// The benchmark has failed for this reason, and the process cannot go on.
        Abandoned(String),
        /// The suite has no more benchmarks.
        End,
    }
}

encoded! {
    #[derive(Debug)]
    pub(crate) struct Done {
        pub outcome: Outcome,
        /// The calls of runners that kept their own schedule.
        pub stages: Vec<Stage>,
        pub peak_bytes: Option<u64>,
    }
}

encoded! {
    /// How a benchmark ended in one process.
    #[derive(Debug)]
    pub(crate) enum Outcome {
        Measured(Box<Contents>),
        Skipped(String),
        Failed(String),
        /// The process went through its suite without meeting it.
        NotFound,
    }
}

encoded! {
    /// One call of a runner. A sweep makes one for each step, or each set of CPUs.
    #[derive(Clone, Debug)]
    pub(crate) struct Stage {
        pub label: String,
        pub plan: Plan,
        /// Each arm's name, if it has one, and how its calls went.
        pub arms: Vec<(Option<String>, Timings)>,
        /// How long its warm-up and samples took.
        pub elapsed_ns: f64,
    }
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            stages: Vec::new(),
            peak_bytes: None,
        }
    }
}

pub(crate) fn line(message: &impl serde_core::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("every key is a string");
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
