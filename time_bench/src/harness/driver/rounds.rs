//! The loop that runs a plan.

use std::time::{Duration, Instant};

use super::benchmark::{Benchmark, NEW, OLD};
use super::failure::{FailureKind, Reached, Stop};
use super::pair::{Pair, PairStop, SharedRun};
use super::program::{Launch, Program};
use crate::harness::keeper::Keeper;
use crate::harness::progress::Progress;
use crate::model::{Error, Kind, Report, Samples};
use crate::run::protocol::{Method, Passes};
use crate::schedule::Limits;

/// A process in a pair may be waiting for the other once it has been silent for this long, plus
/// so many times as long as the benchmark took alone.
const LEAST_WAIT: Duration = Duration::from_secs(2);
const WAIT_FACTOR: u32 = 3;

const COUNTING_TIMEOUT: Duration = Duration::from_secs(60);

/// What has finished is saved before each benchmark first runs, and this often after that.
const BETWEEN_SAVES: Duration = Duration::from_secs(2);

/// The old and the new build of one bench target. A side that lacks it is `None`.
pub(crate) type Programs = [Option<Program>; 2];

/// Decides which processes run, from what the earlier ones have measured.
pub(crate) trait Plan {
    /// Steps in the order of their benchmarks, so that they can share processes. None at the end.
    fn next_round(&mut self, benchmarks: &mut [Benchmark], programs: &[Programs]) -> Vec<Step>;

    /// What the samples so far come to.
    fn report(&self, benchmarks: &[Benchmark]) -> Report;
}

pub(crate) struct Step {
    /// Its place among the driver's.
    pub benchmark: usize,
    pub launch: Launch,
    pub work: Work,
}

pub(crate) enum Work {
    /// One process of this side.
    Alone(usize, Limits),
    /// A process of each side, one after the other.
    Both(Limits),
    /// The same, for their stretches alone.
    Stretches(Limits),
    InTurns(Vec<SharedRun>),
    /// A process of each side, which steps through its operations.
    Count,
}

#[derive(Default)]
pub(crate) struct Driver {
    pub programs: Vec<Programs>,
    pub benchmarks: Vec<Benchmark>,
    /// The user's, for one benchmark in one process.
    pub timeout: Option<Duration>,
    /// In place of that, while nothing is known of a benchmark.
    pub first_timeout: Option<Duration>,
    pub fail_fast: bool,
    pub quiet: bool,
}

impl Driver {
    /// After an error, the benchmarks still hold what had finished.
    pub fn run(&mut self, plan: &mut dyn Plan, keeper: &mut Keeper) -> Result<(), Error> {
        let mut saved = Instant::now();
        loop {
            let round = plan.next_round(&mut self.benchmarks, &self.programs);
            if round.is_empty() {
                return self.release_all_but(|_, _| false);
            }
            for step in round {
                let benchmark = &self.benchmarks[step.benchmark];
                if benchmark.is_closed || self.fail_fast && self.has_failure() {
                    self.benchmarks[step.benchmark].is_closed = true;
                    continue;
                }
                if self.is_first(&step) || saved.elapsed() > BETWEEN_SAVES {
                    keeper.checkpoint(&|| plan.report(&self.benchmarks));
                    saved = Instant::now();
                }
                self.take(&step)?;
            }
        }
    }

    fn is_first(&self, step: &Step) -> bool {
        let sides = &self.benchmarks[step.benchmark].sides;
        matches!(step.work, Work::Alone(side, _) if sides[side].first.is_none())
    }

    fn has_failure(&self) -> bool {
        let mut notes = (self.benchmarks.iter()).flat_map(|one| &one.sides[NEW].notes);
        notes.any(|note| note.kind == Kind::Failed)
    }

    fn take(&mut self, step: &Step) -> Result<(), Error> {
        let (place, launch, count) = (step.benchmark, step.launch, self.benchmarks.len());
        let benchmark = &self.benchmarks[place];
        let progress = format!(
            "[{}/{count}] {}: process {}",
            place + 1,
            benchmark.id,
            launch.number + 1
        );
        let _progress = Progress::show(self.quiet, &progress);
        // Linking serves every benchmark, so it is not this one's time.
        for program in self.programs[benchmark.target].iter().flatten() {
            program.build.executable(launch.layout)?;
        }
        let began = Instant::now();
        match &step.work {
            Work::Alone(side, _) => self.alone(*side, step)?,
            Work::Both(_) | Work::Stretches(_) | Work::Count => {
                for side in [launch.number % 2, 1 - launch.number % 2] {
                    self.alone(side, step)?;
                }
            }
            Work::InTurns(shared) => self.in_turns(place, shared, launch)?,
        }
        if matches!(step.work, Work::Both(_) | Work::InTurns(_)) {
            self.benchmarks[place].spent += began.elapsed();
        }
        self.note_crashes();
        Ok(())
    }

    fn timeout_of(&self, benchmark: &Benchmark) -> Option<Duration> {
        (self.timeout.or(benchmark.usual_timeout())).or(self.first_timeout)
    }

    fn alone(&mut self, side: usize, step: &Step) -> Result<(), Error> {
        let (place, launch) = (step.benchmark, step.launch);
        let (target, timeout) = (
            self.benchmarks[place].target,
            self.timeout_of(&self.benchmarks[place]),
        );
        self.release_all_but(|other, its_side| (other, its_side) == (target, side))?;
        let benchmark = &mut self.benchmarks[place];
        let program = self.programs[target][side].as_mut().expect("it listed it");
        let (Work::Alone(_, limits) | Work::Both(limits) | Work::Stretches(limits)) = &step.work
        else {
            // Where nothing can be counted, a verdict does without.
            let counted =
                program.inspect(&benchmark.id, Passes::COUNT, None, Some(COUNTING_TIMEOUT));
            benchmark.sides[side].counted = Some(match counted {
                Err(Stop::Error(error)) => return Err(error),
                counted => counted.unwrap_or_default(),
            });
            return Ok(());
        };
        let method = Method::Alone(limits.clone());
        let is_repeat = benchmark.sides[side].first.is_some();
        match program.run(&benchmark.id, &method, launch, timeout) {
            Err(Stop::Error(error)) => return Err(error),
            Ok(measured) if matches!(step.work, Work::Stretches(_)) => {
                benchmark.sides[side].stretches.push(measured.samples);
            }
            Ok(measured) if is_repeat => benchmark.keep(side, measured.samples, launch.layout),
            Ok(measured) => {
                if !benchmark.is_compared {
                    Progress::first_figures(self.quiet, &measured.samples);
                }
                benchmark.sides[side].first = Some(measured);
            }
            Err(Stop::Failure(failure)) if is_repeat && !benchmark.is_compared => {
                let stops_program =
                    failure.reached == Reached::Program && failure.kind != FailureKind::Missing;
                benchmark.note_failed_repeat(failure);
                // No process gets to the later benchmarks either.
                if let Some(reason) = benchmark.unrepeatable.clone().filter(|_| stops_program) {
                    for later in &mut self.benchmarks[place..] {
                        (later.unrepeatable, later.is_closed) = (Some(reason.clone()), true);
                    }
                }
            }
            Err(Stop::Failure(failure)) => benchmark.fail(side, &failure),
        }
        Ok(())
    }

    fn in_turns(
        &mut self,
        place: usize,
        shared: &[SharedRun],
        launch: Launch,
    ) -> Result<(), Error> {
        let reason = match self.pair(place, [OLD, NEW], shared, launch) {
            Ok(both) => {
                for (side, samples) in both.into_iter().enumerate() {
                    self.benchmarks[place].keep(side, samples, launch.layout);
                }
                return Ok(());
            }
            Err(PairStop::Error(error)) => return Err(error),
            Err(PairStop::Clash(reason)) => reason.to_owned(),
            // If the cause is that two copies are alive, then two of the old build fail as well.
            Err(PairStop::Failure(side, mut failure)) => {
                match self.pair(place, [OLD, OLD], shared, launch) {
                    Err(PairStop::Error(error)) => return Err(error),
                    Err(_) => format!("it does not run as two live copies ({})", failure.cause),
                    Ok(_) => {
                        failure.cause += " (if two live copies of it clash, use --no-turns)";
                        self.benchmarks[place].fail(side, &failure);
                        return Ok(());
                    }
                }
            }
        };
        let was_sliced = shared.iter().any(|run| run.is_sliced);
        self.benchmarks[place].pair_less_closely(was_sliced, &reason);
        Ok(())
    }

    /// Has a process of each of `builds` take turns.
    fn pair(
        &mut self,
        place: usize,
        builds: [usize; 2],
        shared: &[SharedRun],
        launch: Launch,
    ) -> Result<[Samples; 2], PairStop> {
        let target = self.benchmarks[place].target;
        self.release_all_but(|other, side| other == target && builds.contains(&side))?;
        let benchmark = &self.benchmarks[place];
        let timeout = self.timeout_of(benchmark);
        let (Some(firsts), [Some(old), Some(new)]) =
            (benchmark.firsts(), &mut self.programs[target])
        else {
            unreachable!("only what both builds have run takes turns");
        };
        let slower = if old.start_up > new.start_up {
            &old
        } else {
            &new
        };
        let alone = benchmark.took().unwrap_or_default() + slower.start_up;
        let mut pair = Pair::new(
            builds.map(|build| &firsts[build].runs[..]),
            launch.number,
            LEAST_WAIT + WAIT_FACTOR * alone,
            slower.patience(timeout),
        );
        let (programs, order) = ([old, new], [launch.number % 2, 1 - launch.number % 2]);
        let mut measure = || {
            for side in order {
                let process =
                    programs[builds[side]].begin(&benchmark.id, Method::InTurns, launch)?;
                pair.add(side, process)?;
            }
            pair.measure(shared)
        };
        let measured = measure();
        if let Err(PairStop::Error(_)) = measured {
            return measured;
        }
        if measured.is_err() {
            // Both at once, since either may wait for the other.
            for process in pair.processes.iter_mut().flatten() {
                process.hang_up();
            }
        }
        for (process, build) in pair.processes.into_iter().zip(builds) {
            if let Some(process) = process {
                programs[build].hand_back(process, &benchmark.id, launch)?;
            }
        }
        measured
    }

    /// Ends the processes that were kept, unless `stays` says otherwise of a target and a side.
    fn release_all_but(&mut self, stays: impl Fn(usize, usize) -> bool) -> Result<(), Error> {
        for (target, programs) in self.programs.iter_mut().enumerate() {
            for (side, program) in programs.iter_mut().enumerate() {
                if let Some(program) = program.as_mut().filter(|_| !stays(target, side)) {
                    program.release()?;
                }
            }
        }
        self.note_crashes();
        Ok(())
    }

    fn note_crashes(&mut self) {
        for (target, programs) in self.programs.iter_mut().enumerate() {
            for (side, program) in programs.iter_mut().enumerate() {
                for (id, failure) in program.iter_mut().flat_map(|one| one.crashes.drain(..)) {
                    let mut benchmarks = self.benchmarks.iter_mut();
                    if let Some(own) = benchmarks.find(|one| one.target == target && one.id == id) {
                        own.fail(side, &failure);
                    }
                }
            }
        }
    }
}
