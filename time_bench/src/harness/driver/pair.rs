//! Two processes, both alive, taking turns at one benchmark. Only one runs at any moment.

use std::time::Duration;

use super::failure::{Failure, FailureKind, Stop};
use super::process::{Answer, Patience, Process};
use crate::measure::{Timing, Turn};
use crate::model::{Error, Samples};
use crate::run::protocol::{Order, Run};
use crate::schedule::live::{Arm, Turns, token_turn};
use crate::sys::affinity::Confinement;

/// Threads that spin for a moment before they sleep stay under this share of the other's turns.
const MAX_IDLE_SHARE: f64 = 0.5;

/// A run that both builds have, and that is to be measured.
#[derive(Clone, Debug)]
pub(crate) struct SharedRun {
    pub label: String,
    /// How long each side samples for.
    pub side_ns: f64,
    pub is_sliced: bool,
    /// Whether either build costs clearly more on input that the CPU has not learned.
    pub is_learned: bool,
}

/// Why a pair gave no samples.
pub(super) enum PairStop {
    /// With the side that failed.
    Failure(usize, Failure),
    /// It is plain that the two cannot both be alive, for this reason.
    Clash(&'static str),
    Error(Error),
}

impl From<Error> for PairStop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

const OTHER_PARTS: PairStop = PairStop::Clash("it does not run the same parts in every process");

pub(super) struct Pair<'a> {
    /// The old side and the new one, once each has been started.
    pub processes: [Option<Process>; 2],
    sides: [Side<'a>; 2],
    number: usize,
    /// A process that is silent for this long may be waiting for the other.
    usual_wait: Duration,
    patience: Patience,
}

#[derive(Default)]
struct Side<'a> {
    /// All that its build ran when it was alone.
    runs: &'a [Run],
    /// Where its set-up brought it, until it goes on from there.
    first_answer: Option<Answer>,
    has_yielded: bool,
    turns_ns: f64,
    idle_cpu_ns: f64,
}

impl<'a> Pair<'a> {
    pub fn new(
        runs: [&'a [Run]; 2],
        number: usize,
        usual_wait: Duration,
        patience: Patience,
    ) -> Self {
        Self {
            processes: [None, None],
            sides: runs.map(|runs| Side {
                runs,
                ..Side::default()
            }),
            number,
            usual_wait,
            patience,
        }
    }

    /// Returns when its set-up is done, so that two never set up at once.
    pub fn add(&mut self, side: usize, process: Process) -> Result<(), PairStop> {
        self.processes[side] = Some(process);
        self.sides[side].first_answer = Some(self.answer(side)?);
        Ok(())
    }

    /// Goes through `shared`, and returns what the two sides measured.
    pub fn measure(&mut self, shared: &[SharedRun]) -> Result<[Samples; 2], PairStop> {
        let mut turns = Turns::of_pair(self.number);
        for run in shared {
            let mut home = None;
            for side in [self.number % 2, 1 - self.number % 2] {
                let Answer::Ready { cpu, .. } = self.advance(side, Some(&run.label))? else {
                    return Err(OTHER_PARTS);
                };
                home = home.or(cpu);
            }
            self.take_turns(run, home, &mut turns)?;
        }
        // Some pages are slower than others, and a process gets those that were freed first or last.
        // Either way, ending in the order AABB has the two builds swap pages every second pair.
        let (first, mut both) = (self.number / 2 % 2, <[Samples; 2]>::default());
        for side in [first, 1 - first] {
            let Answer::Done(measured) = self.advance(side, None)? else {
                return Err(OTHER_PARTS);
            };
            both[side] = measured.samples;
            // The others had only a token turn.
            both[side].series.retain(|series| series.raw.is_in_turns());
        }
        let [old, new] = &self.sides;
        if old.idle_cpu_ns > MAX_IDLE_SHARE * new.turns_ns
            || new.idle_cpu_ns > MAX_IDLE_SHARE * old.turns_ns
        {
            let reason = "its threads keep running while the other build has its turn";
            return Err(PairStop::Clash(reason));
        }
        Ok(both)
    }

    fn process(&mut self, side: usize) -> &mut Process {
        self.processes[side].as_mut().expect("it has been added")
    }

    /// If none comes, the other process is let go. An answer after that shows that it was in the way.
    fn answer(&mut self, side: usize) -> Result<Answer, PairStop> {
        let (usual, patience) = (Some(self.usual_wait), self.patience);
        let mut answer = self.process(side).answer(Patience {
            program: usual,
            benchmark: usual,
        });
        if matches!(&answer, Err(Stop::Failure(failure)) if failure.kind == FailureKind::Hung) {
            let had_other = self.processes[1 - side].as_mut().map(Process::hang_up);
            answer = self.process(side).answer(patience);
            if answer.is_ok() && had_other.is_some() {
                return Err(PairStop::Clash("two live copies block each other"));
            }
        }
        answer.map_err(|stop| match stop {
            Stop::Failure(failure) => PairStop::Failure(side, failure),
            Stop::Error(error) => PairStop::Error(error),
        })
    }

    fn ask(&mut self, side: usize, order: &Order) -> Result<Answer, PairStop> {
        self.process(side).tell(order);
        self.answer(side)
    }

    fn run_of(&self, side: usize, label: &str) -> Result<&'a Run, PairStop> {
        let mut runs = self.sides[side].runs.iter();
        runs.find(|run| run.label == label).ok_or(OTHER_PARTS)
    }

    /// Goes on to the run called `wanted`, or to the end, with a token turn for any other.
    fn advance(&mut self, side: usize, wanted: Option<&str>) -> Result<Answer, PairStop> {
        loop {
            let answer = match self.sides[side].first_answer.take() {
                Some(first) => first,
                None => self.ask(side, &Order::Finish)?,
            };
            match &answer {
                Answer::Ready { label, .. } if Some(label.as_str()) != wanted => {
                    self.pass_over(side, self.run_of(side, label)?, &[])?;
                }
                _ => return Ok(answer),
            }
        }
    }

    /// Gives a token turn to each arm of `run` but those that were `measured`.
    fn pass_over(&mut self, side: usize, run: &Run, measured: &[usize]) -> Result<(), PairStop> {
        for (arm, (_, timings)) in run.arms.iter().enumerate() {
            if !measured.contains(&arm) {
                self.take(side, arm, token_turn(&run.plan, *timings))?;
            }
        }
        Ok(())
    }

    fn take_turns(
        &mut self,
        shared: &SharedRun,
        home: Option<usize>,
        turns: &mut Turns,
    ) -> Result<(), PairStop> {
        // With all three processes on one CPU, it never goes idle between turns.
        let _confined = home.and_then(|cpu| Confinement::to([cpu]).ok());
        if let Some(cpu) = home {
            for side in [0, 1] {
                self.process(side).tell(&Order::Home(cpu));
            }
        }
        let runs = [
            self.run_of(0, &shared.label)?,
            self.run_of(1, &shared.label)?,
        ];
        let (mut places, mut arms) = ([Vec::new(), Vec::new()], Vec::new());
        for (new, (name, _)) in runs[1].arms.iter().enumerate() {
            if let Some(old) = runs[0].arms.iter().position(|(own, _)| own == name) {
                places[0].push(old);
                places[1].push(new);
                arms.push([(0, old), (1, new)].map(|(side, place)| Arm {
                    plan: runs[side].plan,
                    timings: runs[side].arms[place].1,
                }));
            }
        }
        let mut take = |side: usize, arm: usize, turn| self.take(side, places[side][arm], turn);
        turns.take(&arms, shared.side_ns, shared.is_sliced, &mut take)?;
        if shared.is_learned {
            turns.try_untrained(&arms, &mut take)?;
        }
        for side in [0, 1] {
            self.pass_over(side, runs[side], &places[side])?;
        }
        Ok(())
    }

    fn take(&mut self, side: usize, arm: usize, turn: Turn) -> Result<Timing, PairStop> {
        let order = match std::mem::take(&mut self.sides[side].has_yielded) {
            true => Order::Resume,
            false => Order::Take { arm, turn },
        };
        let (answer, own) = (self.ask(side, &order)?, &mut self.sides[side]);
        match answer {
            Answer::Yielded => {
                own.has_yielded = true;
                Ok(Timing {
                    is_partial: true,
                    ..Timing::default()
                })
            }
            Answer::Took {
                timing,
                idle_cpu_ns,
            } => {
                if turn.number.is_some() {
                    own.turns_ns += timing.elapsed_ns;
                    own.idle_cpu_ns += idle_cpu_ns as f64;
                }
                Ok(timing)
            }
            _ => Err(OTHER_PARTS),
        }
    }
}
