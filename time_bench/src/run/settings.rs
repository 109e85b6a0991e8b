//! What a benchmark or the command line can set.

use std::time::Duration;

use crate::model::Error;
use crate::sys::events::Event;

/// Each sample is kept, so more than this would take gigabytes.
const MAX_FIXED_SAMPLES: usize = 10_000_000;

/// Each needs some time slices, so a sample then takes two seconds.
const MAX_THREADS_PER_CPU: usize = 256;

/// The settings that a command line can override.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub loops: Option<u64>,
    pub samples: Option<usize>,
    pub time: Option<Duration>,
    pub warm_up: Option<usize>,
    pub warm_up_time: Option<Duration>,
    pub first_round_apart: Option<bool>,
    pub latency: Option<bool>,
    pub cold: Option<bool>,
    pub rate: Option<f64>,
    pub think_time: Option<Duration>,
    pub threads_per_cpu: Option<usize>,
    pub events: Vec<String>,
    /// Run the loop for this long, for an outside profiler, in place of measuring.
    pub profile_time: Option<Duration>,
}

impl Settings {
    pub fn add_events(&mut self, list: &str) {
        self.events.push(list.to_owned());
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.loops == Some(0) {
            return Err(Error::usage("loops must be 1 or more"));
        }
        if self
            .samples
            .is_some_and(|n| !(1..=MAX_FIXED_SAMPLES).contains(&n))
        {
            return Err(Error::usage(format!(
                "samples must be from 1 to {MAX_FIXED_SAMPLES}"
            )));
        }
        if self
            .rate
            .is_some_and(|rate| !(rate.is_normal() && rate > 0.0))
        {
            return Err(Error::usage("a rate must be a number over 0"));
        }
        if self.rate.is_some() && self.think_ns().is_some() {
            return Err(Error::usage(
                "a rate and a think time each space the operations; set only one",
            ));
        }
        if self
            .threads_per_cpu
            .is_some_and(|n| !(1..=MAX_THREADS_PER_CPU).contains(&n))
        {
            return Err(Error::usage(format!(
                "threads_per_cpu must be from 1 to {MAX_THREADS_PER_CPU}"
            )));
        }
        self.parsed_events().map(drop)
    }

    pub fn think_ns(&self) -> Option<f64> {
        let time = self.think_time.filter(|time| !time.is_zero())?;
        Some(time.as_nanos() as f64)
    }

    /// Those that are set and have a flag, by the flag's name.
    pub fn flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        let flags = [
            ("loops", self.loops.map(|loops| loops.to_string())),
            ("samples", self.samples.map(|samples| samples.to_string())),
            (
                "time",
                self.time
                    .map(|time| humantime::format_duration(time).to_string()),
            ),
            (
                "warm-up",
                self.warm_up_time
                    .map(|time| humantime::format_duration(time).to_string()),
            ),
            (
                "events",
                Some(self.events.join(",")).filter(|list| !list.is_empty()),
            ),
        ];
        flags
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// These settings, and those of `weaker` where these say nothing.
    pub fn over(&self, weaker: &Self) -> Self {
        let warms_up = self.warm_up.is_some() || self.warm_up_time.is_some();
        let warming = if warms_up { self } else { weaker };
        Self {
            loops: self.loops.or(weaker.loops),
            // Asking for a time means that the time is to decide, not the weaker count.
            samples: (self.samples).or(weaker.samples.filter(|_| self.time.is_none())),
            time: self.time.or(weaker.time),
            warm_up: warming.warm_up,
            warm_up_time: warming.warm_up_time,
            first_round_apart: self.first_round_apart.or(weaker.first_round_apart),
            latency: self.latency.or(weaker.latency),
            cold: self.cold.or(weaker.cold),
            rate: self.rate.or(weaker.rate),
            think_time: self.think_time.or(weaker.think_time),
            threads_per_cpu: self.threads_per_cpu.or(weaker.threads_per_cpu),
            events: [&weaker.events[..], &self.events].concat(),
            profile_time: self.profile_time,
        }
    }

    pub fn parsed_events(&self) -> Result<Vec<Event>, Error> {
        Event::parse_list(&self.events.join(","))
    }
}
