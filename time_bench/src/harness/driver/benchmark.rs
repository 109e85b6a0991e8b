//! What is known of one benchmark so far, and the one policy for its failures.
//!
//! Whatever fails, crashes or hangs in any process fails its benchmark, unless the cause is shown
//! to be our running it twice.

use std::time::Duration;

use super::failure::{Failure, FailureKind, Reached};
use crate::analysis::missing::not_compared_warning;
use crate::model::{Kind, Samples, Warning};
use crate::run::protocol::Measured;

/// The two builds. A run that compares nothing has only the new one.
pub(crate) const OLD: usize = 0;
pub(crate) const NEW: usize = 1;

/// A benchmark cannot be repeated if this many processes in a row fail in its set-up, and none but
/// the first gets through. A fault that comes by chance seldom does that.
const REFUSALS: usize = 3;

/// Once a build has run it, a process gets this long plus so many times as long as that took.
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_FACTOR: u32 = 50;

#[derive(Debug, Default)]
pub(crate) struct Benchmark {
    pub id: String,
    /// For its warnings. A parent knows only the id, which then stands for both.
    pub name: String,
    pub step: u64,
    /// Which pair of programs has it.
    pub target: usize,
    /// Goes before its rows' names, if an earlier target has its id.
    pub prefix: String,
    /// Tells its two builds from any others.
    pub between: Option<String>,
    /// Whether it is part of a comparison, even if only one build has it.
    pub is_compared: bool,
    /// Whether the code lies elsewhere in its two builds, and they have only that one layout.
    pub has_moved_code: bool,
    pub sides: [Side; 2],
    pub pairing: Pairing,
    /// Whether it is to get no more processes.
    pub is_closed: bool,
    /// Why no process but the first can run it, if none can.
    pub unrepeatable: Option<String>,
    /// Whether it takes too long to be repeated unasked.
    pub is_dear: bool,
    /// In this process's own pass, or in pairs.
    pub spent: Duration,
    /// Of repeats whose set-up failed, for as long as it is open whose fault that is.
    refusals: Vec<Failure>,
}

/// What the processes of one build have measured.
#[derive(Debug, Default)]
pub(crate) struct Side {
    pub is_listed: bool,
    pub first: Option<Measured>,
    /// Numbered from 1 in a run, and by their pairs in a comparison.
    pub further: Vec<Samples>,
    /// Of processes that ran only to take a further stretch.
    pub stretches: Vec<Samples>,
    /// Its instructions, once a process has been started to count them.
    pub counted: Option<Samples>,
    pub notes: Vec<Warning>,
}

impl Side {
    pub fn failure(&self) -> Option<String> {
        let gap = self.notes.iter().find(|note| note.kind.is_gap());
        gap.map(|note| note.message().to_owned())
    }
}

/// How closely two builds share the CPU. Each finds smaller changes than the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Pairing {
    /// Turns, in which long operations are cut into slices.
    #[default]
    Slices,
    Turns,
    WholeProcesses,
}

impl Benchmark {
    pub fn new(id: &str, target: usize, is_listed: [bool; 2]) -> Self {
        let mut benchmark = Self {
            id: id.to_owned(),
            name: id.to_owned(),
            target,
            ..Self::default()
        };
        [
            benchmark.sides[OLD].is_listed,
            benchmark.sides[NEW].is_listed,
        ] = is_listed;
        benchmark
    }

    /// The first runs of the old and the new build, if both have had one.
    pub fn firsts(&self) -> Option<[&Measured; 2]> {
        let [old, new] = &self.sides;
        Some([old.first.as_ref()?, new.first.as_ref()?])
    }

    /// Whether each build that has it has run it, or has failed to.
    pub fn has_been_tried(&self) -> bool {
        let is_tried = |side: &Side| side.first.is_some() || !side.notes.is_empty();
        self.sides
            .iter()
            .all(|side| !side.is_listed || is_tried(side))
    }

    /// Whether the new build has run it, with nothing going wrong in any process.
    pub fn is_sound(&self) -> bool {
        let own = &self.sides[NEW];
        own.first.is_some() && own.notes.is_empty() && self.unrepeatable.is_none()
    }

    pub fn has_failed(&self) -> bool {
        let mut notes = self.sides.iter().flat_map(|side| &side.notes);
        notes.any(|note| note.kind.is_gap())
    }

    /// The longest that a first run took.
    pub(super) fn took(&self) -> Option<Duration> {
        let firsts = self.sides.iter().filter_map(|side| side.first.as_ref());
        firsts.map(|first| first.took).max()
    }

    /// When a process counts as hung, unless the user has said.
    pub fn usual_timeout(&self) -> Option<Duration> {
        Some(LEAST_TIMEOUT + TIMEOUT_FACTOR * self.took()?)
    }

    /// Keeps the samples of a further process.
    pub(super) fn keep(&mut self, side: usize, mut samples: Samples, layout: Option<usize>) {
        let number = self.sides[side].further.len() + usize::from(!self.is_compared);
        for series in &mut samples.series {
            (series.raw).assign_to(number as u32, layout.map(|layout| layout as u32));
        }
        // The first process has said the rest, from a run long enough to tell.
        samples.notes.retain(|note| note.kind.is_gap());
        self.sides[side].further.push(samples);
        if let Some(failure) = self.refusals.pop() {
            self.fail_in_repeat(failure);
        }
    }

    /// Fails the benchmark, or skips it. What it has measured is kept.
    pub(super) fn fail(&mut self, side: usize, failure: &Failure) {
        let kind = match failure.kind {
            FailureKind::Missing if self.is_compared => Kind::NotMeasured,
            _ => failure.gap(),
        };
        let note = Warning::about(&self.name, self.step, kind, &failure.cause);
        self.sides[side].notes.push(note);
        if side == NEW && failure.kind == FailureKind::Skipped {
            let old = self.sides[OLD].first.iter();
            let subjects = old.flat_map(|first| &first.samples.series);
            let hidden =
                subjects.map(|one| not_compared_warning(&one.subject.name, one.subject.step));
            let hidden = Vec::from_iter(hidden);
            self.sides[NEW].notes.extend(hidden);
        }
        // If the old build fails at once, the new one must still show that it can run it.
        self.is_closed = side == NEW || self.sides[NEW].first.is_some();
    }

    /// A repeat of a run has failed. The first process may have left a file behind, or may still
    /// hold a port or a lock. Then no repeat gets through its set-up.
    pub(super) fn note_failed_repeat(&mut self, failure: Failure) {
        if failure.reached == Reached::Sampling || !self.sides[NEW].further.is_empty() {
            return self.fail_in_repeat(failure);
        }
        // Each further try of a set-up that blocks would cost as long a wait.
        if failure.kind == FailureKind::Hung {
            return self.keep_to_one_process("it waits for something that the first one holds");
        }
        self.refusals.push(failure);
        if self.refusals.len() == REFUSALS {
            let cause = self.refusals.remove(0).cause;
            self.keep_to_one_process(&cause);
        }
    }

    fn fail_in_repeat(&mut self, mut failure: Failure) {
        failure.cause = format!(
            "in a later process: {}; if it must not run twice, use --processes 1",
            failure.cause
        );
        self.fail(NEW, &failure);
    }

    pub fn keep_to_one_process(&mut self, cause: &str) {
        self.unrepeatable = Some(format!("another process cannot run it ({cause})"));
        self.is_closed = true;
    }

    /// Two live copies disturb each other. Begins the comparison again, in the next best way.
    pub fn pair_less_closely(&mut self, was_sliced: bool, reason: &str) {
        for side in &mut self.sides {
            side.further.clear();
        }
        if was_sliced {
            self.pairing = Pairing::Turns;
            return;
        }
        self.pairing = Pairing::WholeProcesses;
        let message =
            format!("compared by whole processes, which finds only larger changes, since {reason}");
        let notes = self.about_each_row(Kind::WholeProcesses, &message);
        self.sides[NEW].notes.extend(notes);
    }

    pub fn about_each_row(&self, kind: Kind, message: &str) -> Vec<Warning> {
        let first = self.sides[NEW].first.iter();
        let subjects = first
            .flat_map(|first| &first.samples.series)
            .map(|one| &one.subject);
        Vec::from_iter(subjects.map(|of| Warning::about(&of.name, of.step, kind.clone(), message)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After a first process, `p`asses and failures in `s`et-up, `h`angs in set-up, or `l`ater ones.
    /// Says whether the benchmark failed, and whether it was kept to one process.
    fn after(repeats: &str) -> (bool, bool) {
        let mut benchmark = Benchmark::new("work", 0, [false, true]);
        for repeat in repeats.chars() {
            assert!(!benchmark.is_closed);
            let (kind, reached) = match repeat {
                's' => (FailureKind::Failed, Reached::SetUp),
                'h' => (FailureKind::Hung, Reached::Program),
                'l' => (FailureKind::Failed, Reached::Sampling),
                _ => {
                    benchmark.keep(NEW, Samples::default(), None);
                    continue;
                }
            };
            benchmark.note_failed_repeat(Failure {
                kind,
                cause: "cause".into(),
                reached,
            });
        }
        let mut notes = benchmark.sides[NEW].notes.iter();
        let has_failed = notes.any(|note| note.kind == Kind::Failed);
        (has_failed, benchmark.unrepeatable.is_some())
    }

    #[test]
    fn only_a_set_up_that_no_repeat_gets_through_is_excused() {
        assert_eq!(after("ppp"), (false, false));
        assert_eq!(["sss", "h"].map(after), [(false, true); 2]);
        for repeats in ["l", "sl", "ps", "sp", "ssp", "ph"] {
            assert_eq!(after(repeats), (true, false), "{repeats}");
        }
    }
}
