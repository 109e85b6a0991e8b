//! Looks into both builds of a benchmark that changed.
//!
//! Counts of instructions are exact, so they come first. Where an operation is too long to step, or
//! its count does not account for the change, the two builds are profiled in alternation. Workers
//! wait for each other, so they are stepped for the cache lines that they share and not for a count.

use std::time::{Duration, Instant};

use super::driver::{Benchmark, Programs, Stop};
use super::inspect::{TIMEOUT_FOR_A_ROW, count};
use super::plans::layouts_of;
use crate::analysis::analyse;
use crate::analysis::between::{NEW, OLD};
use crate::analysis::instructions::{
    accounts_for_change, adopt_counts, adopt_pmu_counts, rows_of, update_costs,
};
use crate::format::Format;
use crate::model::codec::Verbatim;
use crate::model::{
    Comparison, Contents, Error, FunctionChange, FunctionUnit, Key, Kind, Profile, Record, Report,
    Samples, Verdict, Warning,
};
use crate::run::protocol::Passes;

/// Stepping takes about 0.1 s for each microsecond of an operation.
const LONGEST_STEPPED_NS: f64 = 20e3;
/// One build's part of a round. Short, so that both meet the same noise.
const PROFILE_TIME: Duration = Duration::from_millis(120);
/// After so many rounds, profiling ends if one function stands out.
const LOOKS: [usize; 3] = [8, 20, 48];
/// It also ends after this long, once it has the rounds for a margin.
const PATIENCE: Duration = Duration::from_secs(20);
const FEWEST_ROUNDS: usize = 4;
/// In one process of four, two neighbouring words happen to lie on two cache lines.
const TRACED_ROUNDS: usize = 3;

/// What the old and the new build of one row ran.
#[derive(Debug)]
pub enum Profiles<'a> {
    /// Every instruction of a few operations.
    Stepped([&'a Profile; 2]),
    /// Snapshots of the stack.
    Sampled {
        /// The two of a round were taken straight after each other.
        rounds: Vec<[&'a Profile; 2]>,
        /// The time of an operation that the snapshots share out.
        ns: [f64; 2],
    },
}

/// What takes symbols or a disassembler, and so is the command's to do.
#[derive(Clone, Copy, Debug)]
pub struct Attribution {
    /// Shares out a change among functions, or says why it cannot.
    pub functions: fn(&Profiles) -> Result<Vec<FunctionChange>, String>,
    /// Each line that became shared, as JSON, from traces of the old and the new build. `None` if
    /// the traces cannot tell.
    pub shared_lines: fn(&[[Report; 2]]) -> Option<Vec<String>>,
    /// Prints a report that may have such lines.
    pub print: fn(&Report, Format) -> Result<(), Error>,
}

pub(super) fn has_changed(comparison: &Comparison) -> bool {
    matches!(comparison.verdict, Verdict::Slower | Verdict::Faster)
}

/// Adds functions to the comparisons that changed in `report`, which is of `benchmark` alone.
pub(super) fn explain(
    report: &mut Report,
    benchmark: &Benchmark,
    programs: &mut Programs,
    attribute: Attribution,
) -> Result<(), Error> {
    let mut explainer = Explainer {
        report,
        benchmark,
        programs,
        attribute,
    };
    adopt_pmu_counts(&mut explainer.report.0.results);
    if explainer.is_short() {
        explainer.count()?;
    }
    update_costs(explainer.report);
    match explainer.find_shared_lines() {
        Ok(()) => {}
        Err(Stop::Failure(failure)) => explainer.give_up(&failure.cause),
        Err(Stop::Error(error)) => return Err(error),
    }
    explainer.sample()
}

struct Explainer<'a> {
    report: &'a mut Report,
    benchmark: &'a Benchmark,
    programs: &'a mut Programs,
    attribute: Attribution,
}

impl Explainer<'_> {
    fn is_short(&self) -> bool {
        let mut comparisons = self.report.comparisons().iter();
        comparisons.all(|comparison| {
            let times = self.times_of(comparison);
            let times = times.filter(|_| comparison.workers().is_none());
            times.is_some_and(|[awake, _]| awake[0].max(awake[1]) < LONGEST_STEPPED_NS)
        })
    }

    fn count(&mut self) -> Result<(), Error> {
        let rows = self.report.comparisons().len();
        let mut sides: [Contents; 2] = Default::default();
        for (counted, program) in sides.iter_mut().zip(self.programs.iter_mut().flatten()) {
            *counted = count(program, &self.benchmark.id, rows)?.0;
            // The snapshots will explain what has no count.
            counted.warnings.clear();
            program.release()?;
        }
        adopt_counts(self.report, Some(OLD), &sides[0]);
        adopt_counts(self.report, Some(NEW), &sides[1]);
        update_costs(self.report);

        for place in self.changed() {
            let comparison = &self.report.comparisons()[place];
            let key = Key::of_comparison(comparison);
            if let [Some(old), Some(new)] = sides.each_ref().map(|side| stepped_profile(side, key))
                && accounts_for_change(comparison)
            {
                self.report.0.comparisons[place].functions =
                    self.functions(&Profiles::Stepped([old, new]));
            }
        }
        Ok(())
    }

    fn find_shared_lines(&mut self) -> Result<(), Stop> {
        let mut teams = Vec::new();
        for comparison in self.report.comparisons() {
            if has_changed(comparison) && comparison.workers() > Some(1) {
                teams.push(Key::of_comparison(comparison).team().label());
            }
        }
        if teams.is_empty() {
            return Ok(());
        }
        let timeout = TIMEOUT_FOR_A_ROW.saturating_mul(self.report.comparisons().len() as u32);
        let mut rounds: [[Report; 2]; TRACED_ROUNDS] = Default::default();
        for (number, round) in rounds.iter_mut().enumerate() {
            for (traced, program) in round.iter_mut().zip(self.programs.iter_mut().flatten()) {
                *traced = analyse(vec![program.trace(&self.benchmark.id, number, timeout)?]);
                let obstacles = traced.warnings_of(Kind::NotProfiled).cloned();
                self.report.add_warnings(obstacles);
                (traced.0.results).retain(|row| teams.contains(&Key::of_row(row).team().label()));
                traced.0.prefix_names(&self.benchmark.prefix);
            }
        }
        let lines = (self.attribute.shared_lines)(&rounds);
        self.report.0.shared_lines = lines.map(|all| all.into_iter().map(Verbatim).collect());
        Ok(())
    }

    /// Profiles the rows that have changed and have no functions yet.
    fn sample(&mut self) -> Result<(), Error> {
        let mut open = self.changed();
        open.retain(|&place| self.report.comparisons()[place].functions.is_empty());
        let (began, mut rounds) = (Instant::now(), Vec::new());
        for look in LOOKS {
            let has_time = |rounds: usize| rounds < FEWEST_ROUNDS || began.elapsed() < PATIENCE;
            while !open.is_empty() && rounds.len() < look && has_time(rounds.len()) {
                match self.round(rounds.len()) {
                    Ok(round) => rounds.push(round),
                    Err(Stop::Failure(failure)) => {
                        self.give_up(&failure.cause);
                        return Ok(());
                    }
                    Err(Stop::Error(error)) => return Err(error),
                }
            }
            open.retain(|&place| self.share_out_time(place, &rounds));
        }
        Ok(())
    }

    fn round(&mut self, number: usize) -> Result<[Samples; 2], Stop> {
        let passes = Passes {
            counts: false,
            time: PROFILE_TIME,
        };
        let layout = layouts_of(self.programs).map(|count| number % count);
        let (id, timeout) = (&self.benchmark.id, self.benchmark.usual_timeout());
        let mut round: [Samples; 2] = Default::default();
        for side in [number % 2, 1 - number % 2] {
            if let Some(program) = &mut self.programs[side] {
                round[side] = program.inspect(id, passes, layout, timeout)?;
                program.release()?;
            }
        }
        Ok(round)
    }

    /// Gives a comparison its functions. Says whether more rounds could put another one first.
    fn share_out_time(&mut self, place: usize, all: &[[Samples; 2]]) -> bool {
        let comparison = &self.report.comparisons()[place];
        let key = Key::of_comparison(comparison);
        let mut rounds = Vec::new();
        for round in all {
            if let [Some(old), Some(new)] = round.each_ref().map(|side| sampled_profile(side, key))
            {
                rounds.push([old, new]);
            }
        }
        let Some([ns, asleep]) = self.times_of(comparison).filter(|_| !rounds.is_empty()) else {
            let mut notes = all.iter().flatten().flat_map(|side| &side.notes);
            let why = notes.find(|note| note.kind == Kind::NotProfiled);
            self.give_up(why.map_or("no snapshot fell inside its timed code", Warning::message));
            return false;
        };
        let mut functions = self.functions(&Profiles::Sampled { rounds, ns });
        if asleep != [0.0; 2] {
            let is_less = |other: &FunctionChange| other.size() < (asleep[1] - asleep[0]).abs();
            let rank = functions.iter().position(is_less);
            let sleep = FunctionChange {
                name: "[asleep]".to_owned(),
                baseline: asleep[0],
                candidate: asleep[1],
                unit: Some(FunctionUnit::Ns),
                ..FunctionChange::default()
            };
            functions.insert(rank.unwrap_or(functions.len()), sleep);
        }
        let second = functions.get(1).map_or(0.0, FunctionChange::size);
        let is_in_doubt = |first: &FunctionChange| first.margin > Some(first.size() - second);
        let wants_more = functions.first().is_some_and(is_in_doubt);
        self.report.0.comparisons[place].functions = functions;
        wants_more
    }

    /// An operation's time in both builds: the part that snapshots see, and the part that they do
    /// not. The two builds differ by the comparison's own change, which is the precise one.
    fn times_of(&self, comparison: &Comparison) -> Option<[[f64; 2]; 2]> {
        let old_ns = comparison.baseline_cost.ns_per_op?.mean;
        let new_ns = match comparison.amounts {
            None => old_ns * (1.0 + comparison.change?.median),
            Some(_) => comparison.candidate_cost.ns_per_op?.mean,
        };
        let asleep = [(OLD, old_ns), (NEW, new_ns)].map(|(side, ns)| {
            let rows = rows_of(self.report.results(), comparison, side);
            // Where a benchmark does not say that it waits, snapshots are taken in its sleep too.
            let records = || {
                rows.iter()
                    .filter(|row| row.waits())
                    .flat_map(|row| row.records())
            };
            let all_ns: f64 = records().map(|record| record.ns).sum();
            ns * records().map(Record::asleep_ns).sum::<f64>() / all_ns.max(1.0)
        });
        Some([[old_ns - asleep[0], new_ns - asleep[1]], asleep])
    }

    fn changed(&self) -> Vec<usize> {
        let comparisons = self.report.comparisons();
        Vec::from_iter((0..comparisons.len()).filter(|&place| has_changed(&comparisons[place])))
    }

    fn functions(&mut self, profiles: &Profiles) -> Vec<FunctionChange> {
        (self.attribute.functions)(profiles).unwrap_or_else(|why| {
            (self.report).add_warnings([Warning::general(Kind::NoDebugInfo, why)]);
            Vec::new()
        })
    }

    fn give_up(&mut self, why: &str) {
        let message = format!("the change is not explained: {why}");
        let warnings = self.benchmark.about_each_row(Kind::NotProfiled, &message);
        self.report.add_warnings(warnings);
    }
}

fn stepped_profile<'a>(counted: &'a Contents, key: Key) -> Option<&'a Profile> {
    let row = counted.results.iter().find(|row| Key::of_row(row) == key)?;
    row.figures
        .instructions_per_op
        .and(row.raw.profile.as_ref())
}

/// Of the workers in a role, the first stands for all.
fn sampled_profile<'a>(samples: &'a Samples, key: Key) -> Option<&'a Profile> {
    let mut series = samples.series.iter();
    let is_its =
        |own: Key| own.team() == key.team() && (own.role, own.phase) == (key.role, key.phase);
    let first = series.find(|one| is_its(Key::of(&one.subject)))?;
    first.raw.profile.as_ref()
}
