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
    Drifting "drifting",
    PageFaults "page_faults",
    ThreadsConfined "threads_confined",
    OneProcess "one_process",
    VaryingAmount "varying_amount",
    Slept "slept",
    MeansDiffer "means_differ",
    FewSamples "few_samples",
    DebugBuild "debug_build",
    PoorOverlap "poor_overlap",
    Unfair "unfair",
    Overloaded "overloaded",
    NoLatency "no_latency",
    NotCounted "not_counted",
    NotProfiled "not_profiled",
    NoDebugInfo "no_debug_info",
    /// The one warning about all that the machine did to a run.
    Machine "machine",
    EventUnavailable "event_unavailable",
    StraddlesThreshold "straddles_threshold",
    MachinesDiffer "machines_differ",
    SettingsDiffer "settings_differ",
    WholeProcesses "whole_processes",
    SameBuild "same_build",
}

/// Names that `Bench::allow` takes for the kind that they became part of.
const MERGED: [(&str, Kind); 8] = [
    ("arms_sleep", Kind::OneProcess),
    ("count_may_miss", Kind::NotCounted),
    ("event_missed", Kind::EventUnavailable),
    ("few_snapshots", Kind::FewSamples),
    ("fixed_cost", Kind::TooShort),
    ("outlier", Kind::UnevenCost),
    ("rare_phase", Kind::UnevenCost),
    ("threads_not_counted", Kind::NotCounted),
];

impl Kind {
    /// Whether it is among the names that were given to `Bench::allow`.
    pub fn is_among(&self, allowed: &[String]) -> bool {
        let means_it = |name: &str| MERGED.iter().any(|(old, new)| *old == name && new == self);
        (allowed.iter()).any(|name| name == self.name() || means_it(name))
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_allowed_by_its_own_name_and_by_those_that_it_took_over() {
        let allows = |name: &str, kind: Kind| kind.is_among(&[name.to_owned()]);
        assert!(allows("uneven_cost", Kind::UnevenCost) && allows("outlier", Kind::UnevenCost));
        assert!(allows("mine", Kind::named("mine")));
        assert!(!allows("outlier", Kind::TooShort) && !allows("multiplexed", Kind::TooShort));
    }
}
