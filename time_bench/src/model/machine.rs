//! Where a report was measured.

use super::accessors::accessors;
use super::codec::encoded;

encoded! {
    /// The machine that a report was measured on. Whatever is not known is `None`.
    ///
    /// ```
    /// let machine = time_bench::Machine::current();
    /// assert_eq!(machine.arch(), Some(std::env::consts::ARCH));
    /// ```
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Machine {
        pub(crate) cpu_model: Option<String>,
        pub(crate) arch: Option<String>,
        pub(crate) cpus: Option<usize>,
        pub(crate) kernel: Option<String>,
        pub(crate) hypervisor: Option<String>,
        pub(crate) governor: Option<String>,
        pub(crate) boost: Option<bool>,
        pub(crate) smt: Option<bool>,
        pub(crate) cache_bytes: Option<Vec<u64>>,
        pub(crate) tick_source: Option<String>,
        pub(crate) tick_hz: Option<f64>,
        pub(crate) pmu: Option<bool>,
        pub(crate) pmu_problem: Option<String>,
    }
}

impl Machine {
    accessors! {
        /// The CPU's name and model numbers.
        cpu_model: Option<&str> = as_deref;
        /// `x86_64` or `aarch64`.
        arch: Option<&str> = as_deref;
        /// How many CPUs are online.
        cpus: Option<usize>;
        /// Linux's release, or else `macos` or `windows`.
        kernel: Option<&str> = as_deref;
        /// The hypervisor, if one shows itself.
        hypervisor: Option<&str> = as_deref;
        /// The frequency governor of CPU 0.
        governor: Option<&str> = as_deref;
        /// Whether turbo boost is on.
        boost: Option<bool>;
        /// Whether CPUs share cores, as far as this kernel sees. A guest does not see its host's.
        smt: Option<bool>;
        /// The sizes of the data caches of CPU 0, from level 1 up.
        cache_bytes: Option<&[u64]> = as_deref;
        /// `tsc` or `cntvct`. `None` where the counter is unsteady, and the wall clock times samples.
        tick_source: Option<&str> = as_deref;
        /// The counter's ticks a second.
        tick_hz: Option<f64>;
        /// Whether hardware events can be counted.
        pmu: Option<bool>;
        /// Why hardware events cannot be counted, and the remedy.
        pmu_problem: Option<&str> = as_deref;
    }

    /// How `other` differs, for a warning. `None` if it does not, or if either is unknown.
    pub(crate) fn differences(&self, other: &Self) -> Option<String> {
        fn differ<T: PartialEq + std::fmt::Display>(
            what: &str,
            a: Option<T>,
            b: Option<T>,
        ) -> Option<String> {
            let (a, b) = (a?, b?);
            (a != b).then(|| format!("{what} {a} against {b}"))
        }
        let rates = self.tick_hz.zip(other.tick_hz);
        let rates = rates.filter(|(a, b)| (a / b - 1.0).abs() > 0.002).unzip();
        let found = [
            differ("CPU", self.cpu_model(), other.cpu_model()),
            differ("architecture", self.arch(), other.arch()),
            differ("CPU count", self.cpus, other.cpus),
            differ("kernel", self.kernel(), other.kernel()),
            differ(
                "hypervisor",
                self.hypervisor_or_none(),
                other.hypervisor_or_none(),
            ),
            differ("governor", self.governor(), other.governor()),
            differ("boost", self.boost, other.boost),
            differ("SMT", self.smt, other.smt),
            differ("counter Hz", rates.0, rates.1),
            differ("PMU", self.pmu, other.pmu),
        ];
        let found: Vec<String> = found.into_iter().flatten().collect();
        (!found.is_empty()).then(|| found.join("; "))
    }

    fn hypervisor_or_none(&self) -> Option<&str> {
        self.arch().map(|_| self.hypervisor().unwrap_or("none"))
    }
}
