//! The plan of a comparison: each build alone, and then pairs of processes until a row is settled.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use super::findings::{Scope, compared, rows_of};
use super::long_run::LongRun;
use super::pairing::{self, label_of, layouts_of};
use crate::analysis::between::joined;
use crate::analysis::gate::Gate;
use crate::analysis::limits::{Standing, tail_of};
use crate::analysis::unprepared::is_learned;
use crate::harness::driver::{Benchmark, Launch, NEW, OLD, Pairing, Plan, Programs, Step, Work};
use crate::model::{Key, Report};
use crate::schedule::Limits;
use crate::schedule::stopping::{MIN_PAIRS, is_settled, is_suspect, layout_of, next_look};
use crate::stats::unpaired::processes_needed;

/// For each run of a benchmark, unless the user gives another.
const BUDGET: Duration = Duration::from_secs(12);
/// A run whose pairs have taken this long gets its first look with those that it has.
const FIRST_LOOK_TIME: Duration = Duration::from_millis(1500);
/// Each run adds this much to the time that rows share if they are open after their first look.
const SPARE_TIME: Duration = Duration::from_millis(150);
/// More would only repeat the layouts that there are.
const PAIRS_A_LAYOUT: usize = 4;
/// The closer in time the two whole processes of a pair run, the better.
const BRIEF_NS: f64 = 4e6;
/// Enough to tell whether the pairs should make trials too.
const FIRST_TRIALS: usize = 6;

/// How much measuring a comparison gets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Exactly this many pairs of processes for each benchmark, whatever they show.
    pub pairs: Option<usize>,
    /// The time for each benchmark, in place of a share of the suite's.
    pub budget: Option<Duration>,
    /// The time for a benchmark that leans towards a change, if not the usual.
    pub suspect_budget: Option<Duration>,
    /// Whether to keep to one live process at a time.
    pub no_turns: bool,
    /// It decides when a row has had enough.
    pub gate: Gate,
}

pub(crate) struct Pairs {
    effort: Effort,
    /// Facts and warnings for the report.
    preface: Report,
    /// For each benchmark.
    states: Vec<State>,
    /// The benchmarks that are getting their first look. Those that share processes go together.
    group: Range<usize>,
    has_shared_time: bool,
    /// Once no more pairs are wanted.
    long_run: Option<LongRun>,
}

#[derive(Default)]
struct State {
    /// As it was at the last look. Another means that the pairs have begun again.
    pairing: Option<Pairing>,
    /// The labels of the runs that need no more pairs.
    settled: HashSet<String>,
    /// The number of pairs at which to look next.
    due: usize,
    /// Its share of the time, which a suspect row may exceed.
    allowed: Duration,
    is_suspect: bool,
}

fn pairs_of(benchmark: &Benchmark) -> usize {
    benchmark.sides[NEW].further.len()
}

/// An even number has each build start first equally often.
fn needs_pair(benchmark: &Benchmark, at_least: usize) -> bool {
    pairs_of(benchmark) < at_least || pairs_of(benchmark) % 2 == 1
}

fn runs_of(benchmark: &Benchmark) -> u32 {
    let first = benchmark.sides[NEW].first.iter();
    let labels = first.flat_map(|first| &first.samples.series).map(label_of);
    HashSet::<String>::from_iter(labels).len().max(1) as u32
}

impl Pairs {
    pub fn new(effort: Effort, preface: Report, benchmarks: usize) -> Self {
        Self {
            effort,
            preface,
            states: Vec::from_iter((0..benchmarks).map(|_| State::default())),
            group: 0..0,
            has_shared_time: false,
            long_run: None,
        }
    }

    /// The comparisons that share the chance of a false alarm. Other shards have about as many.
    pub fn rows(&self, benchmarks: &[Benchmark]) -> usize {
        let shards = self.preface.0.shards.as_ref();
        benchmarks.iter().map(rows_of).sum::<usize>() * shards.map_or(1, |shards| shards.count)
    }

    /// Goes on to the next group, and has each build run its benchmarks alone. Pairs need no calm.
    fn first_runs(&mut self, benchmarks: &[Benchmark], programs: &[Programs]) -> Vec<Step> {
        let start = self.group.end;
        let target = benchmarks[start].target;
        let shares = (programs[target].iter().flatten()).any(|program| program.keeps_processes);
        let alike = benchmarks[start..]
            .iter()
            .take_while(|one| one.target == target);
        self.group = start..start + if shares { alike.count() } else { 1 };
        let mut round = Vec::new();
        for side in [OLD, NEW] {
            let listed = |&place: &usize| benchmarks[place].sides[side].is_listed;
            round.extend(self.group.clone().filter(listed).map(|benchmark| Step {
                benchmark,
                launch: Launch::default(),
                work: Work::Alone(
                    side,
                    Limits {
                        stretch_factor: Some(1.0),
                        trials: Some(FIRST_TRIALS),
                        ..Limits::SAMPLES_ONLY
                    },
                ),
            }));
        }
        round
    }

    /// Chooses how closely to pair the builds, or goes back on that.
    fn review_pairing(&mut self, place: usize, benchmark: &mut Benchmark) {
        let Some(firsts) = benchmark.firsts().filter(|_| rows_of(benchmark) > 0) else {
            benchmark.is_closed = true;
            return;
        };
        let state = &mut self.states[place];
        if state.pairing.is_none() {
            let forbidden = self.effort.no_turns.then_some("--no-turns was given");
            if let Some(reason) = forbidden.or_else(|| pairing::obstacle(firsts)) {
                benchmark.pair_less_closely(false, reason);
            }
        } else if benchmark.pairing == Pairing::Slices
            && pairs_of(benchmark) >= 2
            && pairs_of(benchmark).is_power_of_two()
            && pairing::is_spoiled_by_slices(benchmark)
        {
            benchmark.pair_less_closely(true, "");
        }
        if state.pairing.replace(benchmark.pairing) != Some(benchmark.pairing) {
            (state.settled, state.due) = (HashSet::new(), 0);
        }
    }

    fn wants_first_look(&self, benchmark: &Benchmark) -> bool {
        let time = self.effort.budget.unwrap_or(BUDGET).min(FIRST_LOOK_TIME) * runs_of(benchmark);
        let has_time = Some(pairs_of(benchmark)) < next_look(0) && benchmark.spent < time;
        match self.effort.pairs {
            Some(pairs) => pairs_of(benchmark) < pairs,
            None => needs_pair(benchmark, MIN_PAIRS) || has_time,
        }
    }

    fn wants_more(&self, benchmark: &Benchmark, state: &State, rows: usize) -> bool {
        let effort = &self.effort;
        let each = effort.budget.or(effort.suspect_budget).unwrap_or(BUDGET);
        let budget = each.saturating_mul(runs_of(benchmark));
        let limit = match state.is_suspect || effort.gate.strict || effort.budget.is_some() {
            true => budget,
            false => budget.min(state.allowed),
        };
        benchmark.spent < limit || needs_pair(benchmark, processes_needed(rows).max(MIN_PAIRS))
    }

    /// Notes which runs are settled, and closes a benchmark that has no others.
    fn look(&mut self, place: usize, benchmark: &mut Benchmark, rows: usize, most_pairs: usize) {
        let (state, threshold) = (&mut self.states[place], self.effort.gate.threshold);
        let pairs = pairs_of(benchmark);
        if pairs < state.due.max(MIN_PAIRS) {
            return;
        }
        let (mut all, mut open) = (HashSet::new(), HashSet::new());
        state.is_suspect = false;
        let report = compared(benchmark, rows, Scope::Pairs);
        for comparison in report.comparisons() {
            let label = Key::of_comparison(comparison).run().label();
            let tail =
                (self.effort.gate.p99_threshold).and_then(|by| tail_of(comparison, &report, by));
            let is_open = !is_settled(comparison, threshold);
            let is_tail_open = !matches!(tail, None | Some(Standing::Under | Standing::Over));
            if !state.settled.contains(&label) && (is_open || is_tail_open) {
                state.is_suspect |= is_open && is_suspect(comparison, threshold, rows)
                    || is_tail_open && tail > Some(Standing::Straddles);
                open.insert(label.clone());
            }
            all.insert(label);
        }
        all.retain(|label| !open.contains(label));
        state.settled = all;
        match next_look(pairs).filter(|_| !open.is_empty() && pairs < most_pairs) {
            Some(look) => state.due = look,
            None => benchmark.is_closed = true,
        }
    }

    /// Shares out the spare time among the runs that are still open.
    fn share_time(&mut self, benchmarks: &[Benchmark]) {
        let open_runs = |benchmark: &Benchmark, state: &State| match benchmark.is_closed {
            true => 0,
            false => runs_of(benchmark).saturating_sub(state.settled.len() as u32),
        };
        let (mut runs, mut open) = (0, 0);
        for (benchmark, state) in benchmarks.iter().zip(&self.states) {
            (runs, open) = (
                runs + runs_of(benchmark),
                open + open_runs(benchmark, state),
            );
        }
        for (benchmark, state) in benchmarks.iter().zip(&mut self.states) {
            let share = SPARE_TIME * runs * open_runs(benchmark, state) / open.max(1);
            state.allowed = benchmark.spent + share;
        }
    }

    fn next_pair(
        &self,
        place: usize,
        benchmark: &Benchmark,
        programs: &[Programs],
    ) -> Option<Step> {
        let (firsts, number) = (benchmark.firsts()?, pairs_of(benchmark));
        let mut series = firsts.iter().flat_map(|first| &first.samples.series);
        let mut whole = || Limits {
            trials: Some(usize::from(series.any(is_learned))),
            ..Limits::SAMPLES_ONLY
        };
        let work = if benchmark.pairing != Pairing::WholeProcesses {
            let mut shared = pairing::shared_runs(firsts, benchmark.pairing);
            shared.retain(|run| !self.states[place].settled.contains(&run.label));
            Work::InTurns(shared)
        } else if self.effort.pairs.is_none() && firsts.into_iter().all(pairing::can_be_brief) {
            Work::Both(Limits {
                time_ns: Some(BRIEF_NS),
                warm_up_ns: Some(BRIEF_NS / 10.0),
                ..whole()
            })
        } else {
            Work::Both(whole())
        };
        let layouts = layouts_of(&programs[benchmark.target]);
        Some(Step {
            benchmark: place,
            launch: Launch {
                number,
                layout: layouts.map(|count| layout_of(number, count)),
                is_muted: true,
            },
            work,
        })
    }

    /// Gives every benchmark enough for a verdict. None are left at the end.
    fn first_looks(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) -> Vec<Step> {
        let mut round = Vec::new();
        for place in self.group.clone() {
            let benchmark = &mut benchmarks[place];
            self.review_pairing(place, benchmark);
            if !benchmark.is_closed && self.wants_first_look(benchmark) {
                round.extend(self.next_pair(place, benchmark, programs));
            }
        }
        match round.is_empty() && self.group.end < benchmarks.len() {
            true => self.first_runs(benchmarks, programs),
            false => round,
        }
    }

    /// Spends the rest of the time on the rows that are still open.
    fn further_looks(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) -> Vec<Step> {
        let rows = self.rows(benchmarks);
        for (place, benchmark) in benchmarks.iter_mut().enumerate() {
            if !benchmark.is_closed {
                let layouts = layouts_of(&programs[benchmark.target]);
                let most_pairs = layouts.map_or(usize::MAX, |count| PAIRS_A_LAYOUT * count);
                self.review_pairing(place, benchmark);
                self.look(place, benchmark, rows, most_pairs);
            }
        }
        if !std::mem::replace(&mut self.has_shared_time, true) {
            self.share_time(benchmarks);
        }
        let mut round = Vec::new();
        for (place, benchmark) in benchmarks.iter().enumerate() {
            if !benchmark.is_closed && self.wants_more(benchmark, &self.states[place], rows) {
                round.extend(self.next_pair(place, benchmark, programs));
            }
        }
        round
    }
}

impl Plan for Pairs {
    fn next_round(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) -> Vec<Step> {
        let mut round = Vec::new();
        if self.long_run.is_none() && !self.has_shared_time {
            round = self.first_looks(benchmarks, programs);
        }
        if self.long_run.is_none() && round.is_empty() && self.effort.pairs.is_none() {
            round = self.further_looks(benchmarks, programs);
        }
        if round.is_empty() {
            let (effort, rows) = (&self.effort, self.rows(benchmarks));
            let budget = effort.budget.or(effort.suspect_budget);
            let begin = || LongRun::new(benchmarks, budget, effort.gate.threshold, rows);
            round = self
                .long_run
                .get_or_insert_with(begin)
                .next_round(benchmarks, programs);
        }
        round
    }

    fn report(&self, benchmarks: &[Benchmark]) -> Report {
        let (rows, mut parts) = (self.rows(benchmarks), vec![self.preface.clone()]);
        // Half of its first runs would read as a benchmark that one build lacks.
        for benchmark in benchmarks.iter().filter(|one| one.has_been_tried()) {
            let mut own = compared(benchmark, rows, Scope::Layout);
            own.0.prefix_names(&benchmark.prefix);
            parts.push(own);
        }
        joined(parts)
    }
}
