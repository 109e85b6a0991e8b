//! How much to measure.

use crate::model::Drift;
use crate::model::codec::encoded;

/// Unless a count is given, sampling ends within these whatever the time.
pub(crate) const MIN_SAMPLES: usize = 7;
pub(crate) const MAX_SAMPLES: usize = 20_000;

encoded! {
    #[derive(Clone, Copy, Debug, Default)]
    #[encoded(default)]
    pub(crate) struct Plan {
        pub loops: Option<u64>,
        pub samples: Option<usize>,
        pub warm_up: Option<usize>,
        /// How long to warm up for, where no count of calls is given.
        pub warm_up_ns: f64,
        pub warm_up_is_given: bool,
        pub first_round_apart: bool,
        /// Whether further samples are to time single operations.
        pub latency: bool,
        /// How many trials end the run.
        pub untrained_trials: usize,
        pub cold_trials: usize,
        /// The fewest samples, unless a count is given.
        pub min_samples: usize,
        /// How long to wait for a calm core, and the width that this design of core is known to reach.
        pub patience_ns: f64,
        pub least_width: Option<f64>,
        /// How long to sample for.
        pub time_ns: f64,
        /// Whether a pair of processes is to take all of that time too, as when the user has set it.
        pub time_is_given: bool,
        /// How long to run without a break before that. 0 for not at all.
        pub stretch_ns: f64,
        /// Whether the user wants less time than usual, and so no stretch that goes on for longer.
        pub is_hurried: bool,
        /// Whether arms get further stretches where those disagree with their samples.
        pub compares_arms: bool,
        /// Whether workers share CPUs. Each turn is then a long run already, and dear.
        pub shares_cpus: bool,
        /// How long a sample should be.
        pub sample_ns: f64,
        /// How long to run the loop for, in place of all of the above but `loops`.
        pub spin_ns: Option<f64>,
    }
}

encoded! {
    /// How a process is to depart from its benchmark's plan.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Limits {
        /// The most time to sample for.
        pub time_ns: Option<f64>,
        /// How long to warm up for, unless the user has said.
        pub warm_up_ns: Option<f64>,
        /// The most time to wait for a calm core.
        pub patience_ns: Option<f64>,
        /// A calm core's width, and how long to look for such a core before the benchmark begins.
        pub seek: Option<(f64, u64)>,
        /// A stretch lasts this many times as long as planned, and arms get no further ones.
        pub stretch_factor: Option<f64>,
        /// The labels of the runs that are to have a stretch, if not all.
        pub stretch_only: Vec<String>,
        /// The most trials of each kind.
        pub trials: Option<usize>,
    }
}

impl Limits {
    /// The samples of the plan, with no stretch, no trials and no waiting until the core is calm.
    pub const SAMPLES_ONLY: Self = Self {
        time_ns: None,
        warm_up_ns: None,
        patience_ns: Some(0.0),
        seek: None,
        stretch_factor: Some(0.0),
        stretch_only: Vec::new(),
        trials: Some(0),
    };

    /// The plan of the run called `label`.
    pub fn apply(&self, mut plan: Plan, label: &str) -> Plan {
        if let Some(time_ns) = self.time_ns {
            (plan.time_ns, plan.min_samples) = (plan.time_ns.min(time_ns), 3);
        }
        if let Some(warm_up_ns) = self.warm_up_ns.filter(|_| !plan.warm_up_is_given) {
            plan.warm_up_ns = warm_up_ns;
        }
        if let Some(factor) = self.stretch_factor {
            let only = &self.stretch_only;
            let is_wanted = only.is_empty() || only.iter().any(|own| own == label);
            plan.stretch_ns *= if is_wanted { factor } else { 0.0 };
            plan.compares_arms = false;
        }
        for trials in [&mut plan.untrained_trials, &mut plan.cold_trials] {
            *trials = self.trials.unwrap_or(usize::MAX).min(*trials);
        }
        plan.patience_ns = plan.patience_ns.min(self.patience_ns.unwrap_or(f64::MAX));
        plan
    }
}

impl Plan {
    /// Whether sampling is over. It never depends on what the samples say.
    pub fn is_complete(&self, taken: usize, at_least: usize, elapsed_ns: f64) -> bool {
        match self.samples {
            Some(samples) => taken >= samples,
            None => taken >= MAX_SAMPLES || taken >= at_least && elapsed_ns >= self.time_ns,
        }
    }

    /// The operations in a sample that times each, and is to last as long as `timings`'s samples.
    pub fn latency_loops(&self, timings: &Timings) -> u64 {
        /// About what reading the counter twice adds to an operation.
        const LAP_NS: f64 = 30.0;
        let lap_ns = timings.timed_ns / timings.loops as f64 + LAP_NS;
        let fitting = (self.sample_ns / lap_ns).ceil() as u64;
        self.loops.unwrap_or(fitting.min(timings.loops).max(1))
    }
}

encoded! {
    /// How a sampler's calls went in a run, which tells what its turns will take.
    #[derive(Clone, Copy, Debug, Default)]
    #[encoded(default)]
    pub(crate) struct Timings {
        pub loops: u64,
        /// A typical call, and its timed part.
        pub call_ns: f64,
        pub timed_ns: f64,
        /// How far into the warm-up and the stretch the cost first came down to that of the samples.
        pub filling_ns: f64,
        /// The planned warm-up, and how much longer the cost took to settle.
        pub warm_up_ns: f64,
        pub settling_ns: f64,
        pub waited_ns: f64,
        pub drift: Option<Drift>,
    }
}
