//! The kinds of warning. `docs/warnings.md` says what each means.

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)+) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Kind {
            $($(#[$doc])* $variant,)+
            /// One that no code here goes by: a program's own, or another release's.
            Other(String),
        }

        impl Kind {
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)+
                    _ => Self::Other(name.to_owned()),
                }
            }

            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)+
                    Self::Other(name) => name,
                }
            }
        }
    };
}

kinds! {
    Failed "failed",
    Skipped "skipped",
    Interrupted "interrupted",
    /// Both runs have the benchmark, and still it has no comparison.
    NotCompared "not_compared",
    /// A build listed the benchmark and then did not run it, or a shard is missing.
    NotMeasured "not_measured",
    /// The old run of a comparison failed, or was cut short.
    BaselineIncomplete "baseline_incomplete",
    OptimisedAway "optimised_away",
    AtFloor "at_floor",
    TooShort "too_short",
    FewerOps "fewer_ops",
    UnevenCost "uneven_cost",
    Outlier "outlier",
    Drifting "drifting",
    PageFaults "page_faults",
    ThreadsConfined "threads_confined",
    ThreadsNotCounted "threads_not_counted",
    OneProcess "one_process",
    RarePhase "rare_phase",
    VaryingAmount "varying_amount",
    Slept "slept",
    MeansDiffer "means_differ",
    FewSamples "few_samples",
    DebugBuild "debug_build",
    PoorOverlap "poor_overlap",
    SiblingCpus "sibling_cpus",
    SampledCpus "sampled_cpus",
    Unfair "unfair",
    ArmsSleep "arms_sleep",
    Overloaded "overloaded",
    NoLatency "no_latency",
    LatencyAtFloor "latency_at_floor",
    LatencyDisturbed "latency_disturbed",
    NotCounted "not_counted",
    NotProfiled "not_profiled",
    NoSymbols "no_symbols",
    Preempted "preempted",
    Migrated "migrated",
    DisturbedCore "disturbed_core",
    ClocksDisagree "clocks_disagree",
    EventUnavailable "event_unavailable",
    Multiplexed "multiplexed",
    EventMissed "event_missed",
    NotPinned "not_pinned",
    KernelNotCounted "kernel_not_counted",
    FewProcesses "few_processes",
    FrequencyDrift "frequency_drift",
    StraddlesThreshold "straddles_threshold",
    MachinesDiffer "machines_differ",
    SettingsDiffer "settings_differ",
    ContextDiffers "context_differs",
    CyclesSourceDiffers "cycles_source_differs",
    MethodDiffers "method_differs",
    WholeProcesses "whole_processes",
    SameBuild "same_build",
    BaselineUnusable "baseline_unusable",
    NothingInCommon "nothing_in_common",
}

impl Kind {
    /// Whether it says why results are missing.
    pub fn is_gap(&self) -> bool {
        self.is_shortfall() || matches!(self, Self::Skipped | Self::BaselineIncomplete)
    }

    /// Whether the results that are missing could hide a regression.
    pub fn is_shortfall(&self) -> bool {
        matches!(
            self,
            Self::Failed | Self::Interrupted | Self::NotCompared | Self::NotMeasured
        )
    }
}
