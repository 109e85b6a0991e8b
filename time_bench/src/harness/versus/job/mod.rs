//! The comparison of one benchmark: how its two sides are to run, and whether it needs more pairs.

mod findings;
mod pairs;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::survey::{self, Survey};
use super::{Programs, Versus};
use crate::analysis::between::shared_roles;
use crate::analysis::missing::not_compared_warning;
use crate::harness::program::{Launch, NOT_FOUND};
use crate::model::{Contents, Error, Key, Kind, Warning};
use crate::run::protocol::{Manner, Outcome, Stage, Trim};
use crate::schedule::stopping::{MIN_PAIRS, is_settled, is_suspect, next_look};
use crate::stats::unpaired::processes_needed;

/// For each stage, unless `--budget` is given.
const BUDGET: Duration = Duration::from_secs(12);
/// A stage that has taken this long gets its first look with the pairs that it has.
const FIRST_LOOK_TIME: Duration = Duration::from_millis(1500);
/// A plain run, but for waiting until the core is calm: pairs need no calm.
const WHOLE: Manner = Manner::Trimmed(Trim {
    time_ns: None,
    warm_up_ns: None,
    patience_ns: 0,
    seek: None,
});
/// The closer in time the two whole processes of a pair run, the better.
const BRIEF: Manner = Manner::Trimmed(Trim {
    time_ns: Some(4_000_000),
    warm_up_ns: Some(400_000),
    patience_ns: 0,
    seek: None,
});
const PAIRS_A_LAYOUT: usize = 4;
/// Unless `--timeout` is given, a process gets this long while nothing is known of the benchmark…
pub(super) const FIRST_TIMEOUT: Duration = Duration::from_secs(600);
/// …and then this long, plus so many times what the slower build has taken.
const LEAST_TIMEOUT: Duration = Duration::from_secs(20);
const TIMEOUT_FACTOR: u32 = 50;

pub(super) struct Job {
    pub id: String,
    /// Goes before its rows' names.
    pub prefix: Option<String>,
    pub target: usize,
    is_listed: [bool; 2],
    surveys: [Option<Survey>; 2],
    /// The stages that both builds have, if they take turns.
    live: Option<Vec<[Stage; 2]>>,
    may_slice: bool,
    /// For each pair, what a sliced call took as a share of a whole one.
    sliced_shares: Vec<f64>,
    /// More would only repeat the layouts that there are.
    most_pairs: usize,
    /// How whole processes run, if they do not.
    manner: Manner,
    /// The labels of the stages that need no more pairs.
    settled: HashSet<String>,
    pairs: Vec<[Contents; 2]>,
    /// The number of pairs at which to look next.
    due: usize,
    is_closed: bool,
    warnings: [Vec<Warning>; 2],
    spent: Duration,
    /// Its share of the time, which a suspect row may exceed.
    allowed: Duration,
    is_suspect: bool,
    given_timeout: Option<Duration>,
}

impl Job {
    pub fn new(
        id: &str,
        prefix: Option<String>,
        target: usize,
        programs: &Programs,
        given_timeout: Option<Duration>,
    ) -> Self {
        let lists = |side: usize| {
            programs[side]
                .iter()
                .any(|program| program.ids.iter().any(|own| own == id))
        };
        Self {
            id: id.to_owned(),
            prefix,
            target,
            is_listed: [lists(0), lists(1)],
            surveys: [None, None],
            live: None,
            may_slice: true,
            sliced_shares: Vec::new(),
            most_pairs: usize::MAX,
            manner: WHOLE,
            settled: HashSet::new(),
            pairs: Vec::new(),
            due: 0,
            is_closed: true,
            warnings: Default::default(),
            spent: Duration::ZERO,
            allowed: Duration::ZERO,
            is_suspect: false,
            given_timeout,
        }
    }

    pub fn is_in_both(&self) -> bool {
        self.is_listed == [true; 2]
    }

    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }

    /// How many comparisons it gives.
    pub fn rows(&self) -> usize {
        self.surveyed().map_or(0, |[old, new]| {
            shared_roles(&old.contents, &new.contents).len()
        })
    }

    pub fn stages(&self) -> u32 {
        let rows = self.surveys[1]
            .iter()
            .flat_map(|survey| &survey.contents.results);
        HashSet::<Key>::from_iter(rows.map(|row| Key::of_row(row).run()))
            .len()
            .max(1) as u32
    }

    fn surveyed(&self) -> Option<[&Survey; 2]> {
        Some([self.surveys[0].as_ref()?, self.surveys[1].as_ref()?])
    }

    fn timeout(&self) -> Duration {
        let took = self.surveys.iter().flatten().map(|one| one.took).max();
        let usual = took.map_or(FIRST_TIMEOUT, |took| LEAST_TIMEOUT + TIMEOUT_FACTOR * took);
        self.given_timeout.unwrap_or(usual)
    }

    /// Runs one side alone, as a plain run would.
    pub fn survey(&mut self, side: usize, programs: &mut Programs) -> Result<(), Error> {
        let Some(program) = programs[side].as_mut().filter(|_| self.is_listed[side]) else {
            return Ok(());
        };
        program.timeout = Some(self.timeout());
        let began = Instant::now();
        let done = program.run(&self.id, WHOLE, Launch::default())?;
        let took = began.elapsed();
        self.spent += took;
        if let Some(contents) = self.measured(side, done.outcome) {
            self.surveys[side] = Some(Survey {
                contents,
                stages: done.stages,
                peak_bytes: done.peak_bytes,
                took,
            });
        }
        Ok(())
    }

    /// Decides from the surveys how the two sides are to run.
    pub fn prepare(&mut self, versus: &Versus, programs: &Programs) {
        let Some(surveys) = self.surveyed().filter(|_| self.rows() > 0) else {
            return;
        };
        let is_brief = versus.pairs.is_none() && surveys.iter().all(|survey| survey.can_be_brief());
        let live = match survey::shared_stages(surveys) {
            _ if versus.no_turns => Err("--no-turns was given"),
            _ if programs
                .iter()
                .flatten()
                .any(|program| !program.has_channel) =>
            {
                Err("a build was made with a time_bench that cannot take turns")
            }
            _ if !survey::fit_in_memory(surveys) => Err("two live copies would not fit in memory"),
            None => Err("the two builds run its parts in different orders"),
            Some(stages) => Ok(stages),
        };
        let first_pair = (live.is_err() && !is_brief && layouts(programs).is_none())
            .then(|| surveys.map(|survey| survey.contents.clone()));
        self.is_closed = false;
        self.most_pairs = layouts(programs).map_or(usize::MAX, |count| PAIRS_A_LAYOUT * count);
        self.manner = if is_brief { BRIEF } else { WHOLE };
        match live {
            Ok(stages) => self.live = Some(stages),
            Err(reason) => self.give_up_turns(reason),
        }
        if let Some(pair) = first_pair {
            self.keep(pair, None);
        }
    }

    fn give_up_turns(&mut self, reason: &str) {
        let message =
            format!("compared by whole processes, which finds only larger changes, since {reason}");
        let rows = self.surveys[1]
            .iter()
            .flat_map(|survey| &survey.contents.results);
        self.warnings[1].extend(rows.map(|row| {
            Warning::about(
                &row.subject.name,
                row.subject.step,
                Kind::WholeProcesses,
                &message,
            )
        }));
        self.live = None;
        self.start_over();
    }

    fn give_up_slices(&mut self) -> Option<[Contents; 2]> {
        self.may_slice = false;
        self.start_over();
        None
    }

    fn start_over(&mut self) {
        self.due = 0;
        self.pairs.clear();
        self.settled.clear();
    }

    pub fn wants_first_look(&self, versus: &Versus) -> bool {
        let time = versus.budget.unwrap_or(BUDGET).min(FIRST_LOOK_TIME) * self.stages();
        !self.is_closed
            && match versus.pairs {
                Some(pairs) => self.pairs() < pairs,
                None => {
                    self.needs_pair(MIN_PAIRS)
                        || Some(self.pairs()) < next_look(0) && self.spent < time
                }
            }
    }

    pub fn open_stages(&self) -> u32 {
        match self.is_closed {
            true => 0,
            false => self.stages().saturating_sub(self.settled.len() as u32),
        }
    }

    pub fn allow(&mut self, more: Duration) {
        self.allowed = self.spent + more;
    }

    pub fn wants_more(&self, versus: &Versus, rows: usize) -> bool {
        let budget = versus
            .budget
            .or(versus.suspect_budget)
            .unwrap_or(BUDGET)
            .saturating_mul(self.stages());
        let limit = match self.is_suspect || versus.gate.strict || versus.budget.is_some() {
            true => budget,
            false => budget.min(self.allowed),
        };
        !self.is_closed
            && (self.spent < limit || self.needs_pair(processes_needed(rows).max(MIN_PAIRS)))
    }

    /// An even number has each build start first equally often.
    fn needs_pair(&self, at_least: usize) -> bool {
        self.pairs() < at_least || self.pairs() % 2 == 1
    }

    /// Closes the stages whose rows are all settled. Says whether it looked.
    pub fn look_if_due(&mut self, rows: usize, threshold: Option<f64>) -> bool {
        if self.is_closed || self.pairs() < self.due.max(MIN_PAIRS) {
            return false;
        }
        let report = self.compared(rows);
        let label = |comparison| Key::of_comparison(comparison).run().label();
        let mut open = HashSet::new();
        self.is_suspect = false;
        for comparison in report.comparisons() {
            if !self.settled.contains(&label(comparison)) && !is_settled(comparison, threshold) {
                open.insert(label(comparison));
                self.is_suspect |= is_suspect(comparison, threshold, rows);
            }
        }
        self.settled = report
            .comparisons()
            .iter()
            .map(label)
            .filter(|label| !open.contains(label))
            .collect();
        match next_look(self.pairs()).filter(|_| !open.is_empty() && self.pairs() < self.most_pairs)
        {
            Some(look) => self.due = look,
            None => self.is_closed = true,
        }
        true
    }

    /// What a process measured. Any other outcome ends the job, and is kept as a warning.
    fn measured(&mut self, side: usize, outcome: Outcome) -> Option<Contents> {
        let (gap, cause) = match outcome {
            Outcome::Measured(contents) => return Some(*contents),
            Outcome::Skipped(cause) => (Kind::Skipped, cause),
            Outcome::Failed(cause) => (Kind::Failed, cause),
            Outcome::NotFound => (Kind::NotMeasured, NOT_FOUND.to_owned()),
        };
        self.warnings[side].push(Warning::about(&self.id, 0, gap.clone(), cause));
        let old_rows = self.surveys[0]
            .iter()
            .flat_map(|survey| &survey.contents.results);
        if side == 1 && gap == Kind::Skipped {
            self.warnings[1].extend(
                old_rows.map(|row| not_compared_warning(&row.subject.name, row.subject.step)),
            );
        }
        self.is_closed = true;
        None
    }
}

/// How many layouts both builds have, if they have any.
fn layouts(programs: &Programs) -> Option<usize> {
    let count = |side: usize| Some(programs[side].as_ref()?.build.layouts.as_ref()?.count());
    Some(count(0)?.min(count(1)?))
}
