//! What a first run of a benchmark, alone, tells about how to compare it.

use std::time::Duration;

use crate::analysis::slow_path::time_for_slow_path;
use crate::model::{Contents, Key, Record, Row};
use crate::run::protocol::Stage;
use crate::stats::median;
use crate::sys::memory;

/// How long each side of a pair samples a stage for, unless something calls for more.
pub(super) const SIDE_NS: f64 = 2.8e6;
const MIN_SLICED_NS: f64 = 1e6;
/// Two live processes may take this much of the memory that is available.
const MEMORY_SHARE: f64 = 0.8;

pub(super) struct Survey {
    pub contents: Contents,
    pub stages: Vec<Stage>,
    pub peak_bytes: Option<u64>,
    pub took: Duration,
}

impl Survey {
    /// How long each side of a pair should sample the stage called `label` for.
    pub fn side_ns(&self, label: &str) -> f64 {
        // Set-up that is dear is worth more samples.
        let sampling_ns: f64 = self.stages.iter().map(|stage| stage.elapsed_ns).sum();
        let set_up_ns = self.took.as_nanos() as f64 - sampling_ns;
        let worth_ns = set_up_ns / (8 * self.stages.len().max(1)) as f64;

        let slow_path_ns = self
            .rows(label)
            .filter_map(time_for_slow_path)
            .fold(0.0, f64::max);
        worth_ns.max(slow_path_ns).max(SIDE_NS)
    }

    /// Whether the stage's samples are long enough to gain from slices, and can bear them: they
    /// compute on one thread, and go by our clock.
    pub fn can_be_sliced(&self, label: &str) -> bool {
        let bears = |record: &Record| {
            record.wall_ns.is_some() && !record.may_have_slept() && !record.has_helpers()
        };
        let is_long = |row: &Row| {
            median(row.raw.records.iter().map(|record| record.ns)) > Some(MIN_SLICED_NS)
        };
        self.rows(label).all(|row| {
            row.subject.cpus.is_none() && !row.subject.waits && row.raw.records.iter().all(bears)
        }) && self.rows(label).any(is_long)
    }

    fn rows(&self, label: &str) -> impl Iterator<Item = &Row> {
        self.contents
            .results
            .iter()
            .filter(move |row| Key::of_row(row).run().label() == label)
    }

    /// Whether a shorter run would do as well: none of its settings, or a slow path, asks for more.
    pub fn can_be_brief(&self) -> bool {
        let is_fixed = |row: &Row| {
            ["time", "samples"]
                .iter()
                .any(|key| row.subject.settings.contains_key(*key))
        };
        !self
            .contents
            .results
            .iter()
            .any(|row| is_fixed(row) || time_for_slow_path(row).is_some())
    }
}

/// The stages that both surveys have, as pairs, in the order that they ran. `None` if the two
/// ran them in different orders, since a process cannot go back.
pub(super) fn shared_stages([old, new]: [&Survey; 2]) -> Option<Vec<[Stage; 2]>> {
    let shared = |own: &Survey, other: &Survey| -> Vec<Stage> {
        let is_shared = |stage: &&Stage| {
            other
                .stages
                .iter()
                .any(|theirs| theirs.label == stage.label)
        };
        own.stages.iter().filter(is_shared).cloned().collect()
    };
    let (old, new) = (shared(old, new), shared(new, old));
    let in_step = old
        .iter()
        .map(|stage| &stage.label)
        .eq(new.iter().map(|stage| &stage.label));
    in_step.then(|| {
        old.into_iter()
            .zip(new)
            .map(|(old, new)| [old, new])
            .collect()
    })
}

pub(super) fn fit_in_memory(surveys: [&Survey; 2]) -> bool {
    let needed: u64 = surveys.iter().filter_map(|survey| survey.peak_bytes).sum();
    memory::available_bytes()
        .is_none_or(|available| needed as f64 <= MEMORY_SHARE * available as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::synthetic::{records, row};

    fn survey(slow_samples: usize, set_up: Duration) -> Survey {
        let mut records = records(1400, 20.0);
        records[..slow_samples]
            .iter_mut()
            .for_each(|record| record.ns += 3e6);
        let contents = Contents {
            results: vec![row(records)],
            ..Contents::default()
        };
        Survey {
            contents,
            stages: Vec::new(),
            peak_bytes: Some(1 << 60),
            took: set_up,
        }
    }

    #[test]
    fn rare_slow_paths_and_dear_set_up_get_longer_processes() {
        let side_ms = |slow_samples, set_up_ms| {
            survey(slow_samples, Duration::from_millis(set_up_ms)).side_ns("work") / 1e6
        };
        assert_eq!(
            [
                side_ms(0, 1),
                side_ms(10, 1),
                side_ms(1, 1),
                side_ms(0, 800)
            ],
            [2.8, 20.0, 50.0, 100.0]
        );
    }

    #[test]
    fn what_exceeds_the_memory_does_not_fit() {
        let huge = survey(0, Duration::ZERO);
        let small = Survey {
            peak_bytes: Some(1 << 20),
            ..survey(0, Duration::ZERO)
        };
        assert!(!fit_in_memory([&small, &huge]) && fit_in_memory([&small, &small]));
    }
}
