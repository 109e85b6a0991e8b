//! What the workers of a concurrent run did together.

use super::accessors::{accessors, cost_accessors};
use super::codec::encoded;
use super::{CpuSet, CyclesSource, Estimate, Latency};

encoded! {
    /// The totals of one concurrent run. Each worker's own figures are in the report's rows.
    #[derive(Clone, Debug, PartialEq)]
    pub struct ConcurrentRun {
        pub(crate) name: String,
        pub(crate) step: u64,
        pub(crate) arm: Option<String>,
        pub(crate) side: Option<String>,
        pub(crate) cpus: CpuSet,
        #[encoded(default)]
        pub(crate) pairwise: bool,
        #[encoded(sparse)]
        pub(crate) threads_per_cpu: Option<usize>,
        pub(crate) ops_per_s: Option<Estimate>,
        pub(crate) gb_per_s: Option<Estimate>,
        pub(crate) start_skew_ns: Option<Estimate>,
        pub(crate) overlap: Option<Estimate>,
        pub(crate) fairness: Option<Estimate>,
        pub(crate) sleeps_per_op: Option<f64>,
        pub(crate) speedup: Option<f64>,
        pub(crate) efficiency: Option<f64>,
        pub(crate) roles: Vec<RoleSummary>,
    }
}

impl ConcurrentRun {
    accessors! {
        /// The benchmark's name.
        name: &str = as_str;
        /// The benchmark's step, or 0.
        step: u64;
        /// The [arm](crate::CompareConcurrent::arm) of a comparison.
        arm: Option<&str> = as_deref;
        /// `old` or `new`, in a report made by [`Report::between`](crate::Report::between).
        side: Option<&str> = as_deref;
        /// All workers' operations a second, over the time in which any of them was timed. With
        /// several roles it is the slowest role's, since operations of different kinds do not add up.
        ops_per_s: Option<Estimate>;
        /// All workers' 10⁹ bytes a second, over the same time.
        gb_per_s: Option<Estimate>;
        /// Nanoseconds from the first worker's start to the last one's. `None` for one worker, and
        /// where workers share CPUs.
        start_skew_ns: Option<Estimate>;
        /// Of the time in which any worker was timed, the share in which all were.
        overlap: Option<Estimate>;
        /// The slowest worker's rate over the quickest one's, in the role where that is least: 1 is
        /// fair, and near 0 one starves. `None` unless a role has two workers or more.
        fairness: Option<Estimate>;
        /// How often a worker blocked, for each operation. `None` if none did.
        sleeps_per_op: Option<f64>;
        /// Throughput over that of one CPU, in a [scaling sweep](crate::Bench::run_scaling) of one role.
        speedup: Option<f64>;
        /// The speed-up over the number of CPUs: 1 is perfect scaling.
        efficiency: Option<f64>;
        /// A summary for each role and phase. Costs are never averaged across roles.
        roles: &[RoleSummary] = as_slice;
    }

    /// The CPUs that its workers ran on.
    pub fn cpus(&self) -> &CpuSet {
        &self.cpus
    }

    /// How many workers there were: one for each CPU, or [several](crate::Bench::threads_per_cpu).
    pub fn workers(&self) -> usize {
        self.cpus
            .len()
            .saturating_mul(self.threads_per_cpu.unwrap_or(1))
    }

    /// Whether it is part of a matrix made by [`run_pairs_with`](crate::Bench::run_pairs_with).
    pub fn is_pairwise(&self) -> bool {
        self.pairwise
    }

    pub(crate) fn has_one_role(&self) -> bool {
        self.roles.iter().all(|own| own.role == self.roles[0].role)
    }
}

encoded! {
    /// The workers of one role, in one phase. Its costs are averages over those workers.
    #[derive(Clone, Debug, PartialEq)]
    pub struct RoleSummary {
        pub(crate) role: Option<String>,
        pub(crate) phase: Option<String>,
        pub(crate) workers: usize,
        pub(crate) ns_per_op: Option<Estimate>,
        pub(crate) tsc_per_op: Option<Estimate>,
        pub(crate) cycles_per_op: Option<Estimate>,
        pub(crate) cycles_source: Option<CyclesSource>,
        pub(crate) ops_per_s: Option<Estimate>,
        pub(crate) gb_per_s: Option<Estimate>,
        pub(crate) latency_ns: Option<Latency>,
        pub(crate) asleep_share: Option<f64>,
    }
}

impl RoleSummary {
    cost_accessors!();

    accessors! {
        /// The role, or `None` for workers that set none.
        role: Option<&str> = as_deref;
        /// The phase, or `None` for the whole.
        phase: Option<&str> = as_deref;
        /// How many workers have the role.
        workers: usize;
        /// These workers' operations a second, together.
        ops_per_s: Option<Estimate>;
        /// These workers' 10⁹ bytes a second, together.
        gb_per_s: Option<Estimate>;
        /// Percentiles of all these workers' single operations.
        latency_ns: Option<Latency>;
    }
}
