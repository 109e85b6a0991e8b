//! How a benchmark's settings, the command line's and the defaults become a plan.

use std::time::UNIX_EPOCH;

use super::bench::Bench;
use super::settings::Settings;
use crate::measure::Instruments;
use crate::model::{Error, Key, Series, Subject};
use crate::schedule::{MAX_SAMPLES, MIN_SAMPLES, Plan};
use crate::sys::arch;
use crate::sys::clock::Clock;

/// A sample spans at least this many steps of the clock, which matters on a coarse one.
const MIN_SAMPLE_STEPS: f64 = 2000.0;

/// A stretch holds whatever comes four times a second, twice over, once its start is left out.
const STRETCH_NS: f64 = 600e6;

/// Each takes about 5 ms on an untrained CPU. Half as many are made on a cold one, which take longer.
const TRIALS: usize = 16;

/// A run waits for a calm core for this many times its sampling time, at most.
const PATIENCE: f64 = 30.0;

/// A sample of paced operations is this long, so that its first, which finds the core cold, counts for
/// little. In an open loop the end of a call also empties queues.
const THINKING_SAMPLE_NS: f64 = 1e6;
const OPEN_LOOP_SAMPLE_NS: f64 = 5e6;
/// At a low rate, a stretch goes on for the operations that p99 needs, up to this long.
const OPEN_LOOP_OPERATIONS: f64 = 1100.0;
const MAX_OPEN_LOOP_NS: f64 = 5e9;
/// Where workers share a CPU, each has it for this long in a sample, which is several time slices.
const SHARED_CPU_NS: f64 = 8e6;

/// A runner's defaults.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    time_ns: f64,
    sample_ns: f64,
    stretch_ns: f64,
    trials: usize,
    is_of_arms: bool,
    /// Whether `threads_per_cpu` applies.
    may_share_cpus: bool,
}

impl Pace {
    /// Most samples this short escape every interrupt, and see one frequency throughout. In much
    /// shorter ones, the clocks that are read between them slow ordinary code by several percent.
    pub const SINGLE: Self = Self {
        time_ns: 50e6,
        sample_ns: 80e3,
        stretch_ns: STRETCH_NS,
        trials: TRIALS,
        is_of_arms: false,
        may_share_cpus: false,
    };
    pub const PAIRED: Self = Self {
        time_ns: 35e6,
        sample_ns: 40e3,
        is_of_arms: true,
        ..Self::SINGLE
    };
    /// Longer, so that contention settles and the ragged ends count for little.
    pub const CONCURRENT: Self = Self {
        sample_ns: 500e3,
        trials: 0,
        may_share_cpus: true,
        ..Self::SINGLE
    };
    /// Shorter again, since the closer two turns are, the more alike is their noise.
    pub const CONCURRENT_ARMS: Self = Self {
        time_ns: 70e6,
        sample_ns: 300e3,
        is_of_arms: true,
        ..Self::CONCURRENT
    };
    /// There may be hundreds of pairs, and they differ in the machine, not in the code.
    pub const PAIRWISE: Self = Self {
        time_ns: 10e6,
        sample_ns: 200e3,
        stretch_ns: 0.0,
        may_share_cpus: false,
        ..Self::CONCURRENT
    };
}

impl Bench {
    fn settings(&self) -> Settings {
        self.overrides.over(&self.own)
    }

    /// `None` for one.
    pub(super) fn threads_on_each_cpu(&self, pace: Pace) -> Option<usize> {
        (self.settings().threads_per_cpu).filter(|&threads| threads > 1 && pace.may_share_cpus)
    }

    /// The shortest sample that shows the load that was asked for.
    fn loaded_sample_ns(&self, pace: Pace) -> f64 {
        let settings = self.settings();
        let needs = [
            settings.think_ns().map(|_| THINKING_SAMPLE_NS),
            settings.rate.map(|_| OPEN_LOOP_SAMPLE_NS),
            self.threads_on_each_cpu(pace)
                .map(|threads| SHARED_CPU_NS * threads as f64),
        ];
        needs.into_iter().flatten().fold(0.0, f64::max)
    }

    pub(crate) fn plan(&self, pace: Pace) -> Result<Plan, Error> {
        let settings = self.settings();
        settings.check()?;
        let time_ns = settings.time.map(|time| time.as_nanos() as f64);
        let resolvable_ns = MIN_SAMPLE_STEPS * Clock::get().step_ns();
        let given_ns = time_ns.unwrap_or(pace.time_ns);
        // More time than usual goes to the stretch, and less shortens all alike. Whoever fixes the
        // samples gets just those, and may have inputs for no more.
        let most_ns = match pace.is_of_arms || settings.latency == Some(true) {
            // Their intervals and their rarer percentiles need the samples too.
            true => given_ns,
            false => pace.time_ns,
        };
        let (sampling_ns, mut stretch_ns) = match settings.samples {
            None if pace.stretch_ns > 0.0 => (
                given_ns.min(most_ns),
                (pace.stretch_ns * given_ns / pace.time_ns).min(pace.stretch_ns.max(given_ns)),
            ),
            _ => (given_ns, 0.0),
        };
        if let (Some(rate), None, 1.0..) = (settings.rate, time_ns, stretch_ns) {
            stretch_ns = (1e9 * OPEN_LOOP_OPERATIONS / rate).clamp(stretch_ns, MAX_OPEN_LOOP_NS);
        }
        let is_paced = settings.rate.or(settings.think_ns()).is_some();
        let samples = settings.samples.unwrap_or(MAX_SAMPLES);
        let share_ns = time_ns.map_or(0.0, |_| sampling_ns / samples as f64);
        let is_hurried = given_ns < pace.time_ns;
        let has_spare_calls = settings.samples.or(settings.warm_up).is_none() && !is_hurried;
        Ok(Plan {
            untrained_trials: if has_spare_calls && !self.waits && !is_paced {
                pace.trials
            } else {
                0
            },
            cold_trials: if settings.cold == Some(true) {
                pace.trials / 2
            } else {
                0
            },
            loops: settings.loops,
            samples: settings.samples,
            warm_up: settings.warm_up,
            first_round_apart: settings.first_round_apart == Some(true),
            // An open loop takes its latencies in the usual calls.
            latency: settings.latency == Some(true) && settings.rate.is_none(),
            warm_up_ns: settings
                .warm_up_time
                .map_or(sampling_ns / 10.0, |time| time.as_nanos() as f64),
            warm_up_is_given: settings.warm_up_time.is_some(),
            min_samples: MIN_SAMPLES,
            patience_ns: PATIENCE * sampling_ns,
            least_width: arch::least_width(),
            time_ns: sampling_ns,
            spin_ns: settings.profile_time.map(|time| time.as_nanos() as f64),
            stretch_ns,
            is_hurried,
            shares_cpus: self.threads_on_each_cpu(pace).is_some(),
            compares_arms: pace.is_of_arms,
            // Or a fresh process would be over before its first stall.
            time_is_given: time_ns.is_some() || settings.rate.is_some(),
            sample_ns: (pace.sample_ns.max(share_ns).max(resolvable_ns))
                .max(self.loaded_sample_ns(pace))
                .max(self.least_sample.as_nanos() as f64),
        })
    }

    pub(super) fn instruments(&self) -> Result<Instruments, Error> {
        let (step, waits, events) = (self.step, self.waits, self.settings().parsed_events()?);
        Ok(Instruments {
            step,
            // A profiler would see the reference chains, which a benchmark that waits goes without.
            waits: waits || self.overrides.profile_time.is_some(),
            events,
        })
    }

    /// Whether the command line asks for the series that will be made from this one.
    pub(super) fn wants(&self, template: &Series) -> bool {
        let label = || crate::format::plain(&Key::of(&template.subject).label());
        (self.task.as_ref()).is_none_or(|task| task.parts.wants(&label()))
    }

    /// What every series of this benchmark, or of one of its arms, starts from.
    pub(super) fn template(&self, arm: Option<String>) -> Series {
        let settings = self.settings();
        let others = [
            ("warm_up", settings.warm_up.map(|calls| calls.to_string())),
            ("rate", settings.rate.map(|rate| rate.to_string())),
            (
                "think_time",
                settings.think_ns().map(|ns| format!("{ns}ns")),
            ),
            ("build", cfg!(debug_assertions).then(|| "debug".to_owned())),
        ];
        let others = others
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let subject = Subject {
            name: self.name.clone(),
            step: self.step,
            arm,
            bytes: self.bytes,
            elements: self.elements,
            waits: self.waits,
            rate: settings.rate,
            think_ns: settings.think_ns(),
            allowed: self.allowed.clone(),
            user_mode_only: !crate::sys::pmu::counts_kernel(),
            settings: (settings.flags().chain(others))
                .map(|(k, v)| (k.to_owned(), v))
                .collect(),
            ..Subject::default()
        };
        let mut template = Series {
            subject,
            ..Series::default()
        };
        let now_ms = UNIX_EPOCH.elapsed().map(|since| since.as_millis() as u64);
        template.raw.started_ms.extend(now_ms);
        template.given.calm_width = arch::least_width();
        template
    }
}
