//! One process of each build, both alive, taking turns at one benchmark.

use std::cell::RefCell;

use crate::harness::server::{Progression, Server};
use crate::measure::{Sampler, Timing, Turn};
use crate::model::{Contents, Error, sort_by};
use crate::run::protocol::{Order, Outcome, Request, Stage};
use crate::schedule::live::{Match, Player, token_turn};
use crate::sys::affinity::Confinement;

/// Threads that spin for a moment before they sleep stay under this share of the other's turns.
const MAX_IDLE_SHARE: f64 = 0.5;

/// A stage that both builds have, and that is to be measured.
pub(super) struct Bout<'a> {
    pub stages: &'a [Stage; 2],
    pub side_ns: f64,
    pub is_sliced: bool,
}

/// Why a pair gave no result.
pub(super) enum Mishap {
    /// The benchmark of this side did not get through.
    Ended(usize, Outcome),
    TimedOut,
    /// A side's threads ran on during the other's turns.
    Restless,
    /// The whole run must end.
    Error(Error),
}

impl From<Error> for Mishap {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// One of the two processes.
pub(super) struct Contender<'a> {
    side: usize,
    server: Server,
    /// Where its set-up brought it, until it goes on from there.
    first_stop: Option<Progression>,
    /// All that its survey ran.
    stages: &'a [Stage],
    /// What went wrong in a turn. The scheduler sees only that something did.
    mishap: Option<Mishap>,
    has_yielded: bool,
    turns_ns: f64,
    idle_cpu_ns: f64,
    /// The least that a sliced call took, as a share of a whole one.
    pub sliced_share: Option<f64>,
}

/// Where [`Contender::advance`] stopped.
enum Stop {
    Ready(Option<usize>),
    Done(Box<Contents>),
}

impl<'a> Contender<'a> {
    /// Returns when its set-up is done, so that two never set up at once.
    pub fn begin(
        side: usize,
        mut server: Server,
        request: Request,
        stages: &'a [Stage],
    ) -> Result<Self, Error> {
        let first_stop = Some(server.begin(request)?);
        Ok(Self {
            side,
            server,
            first_stop,
            stages,
            mishap: None,
            has_yielded: false,
            turns_ns: 0.0,
            idle_cpu_ns: 0.0,
            sliced_share: None,
        })
    }

    pub fn retire(self) -> (usize, Server) {
        (self.side, self.server)
    }

    /// Goes on to the stage called `wanted`, or to the end, with a token turn for any other.
    fn advance(&mut self, wanted: Option<&str>) -> Result<Stop, Mishap> {
        let mut progression = match self.first_stop.take() {
            Some(first) => first,
            None => self.server.ask(&Order::Finish)?,
        };
        while let Progression::Ready { label, cpu } = &progression {
            if Some(label.as_str()) == wanted {
                return Ok(Stop::Ready(*cpu));
            }
            let stages = self.stages;
            let stage = stages.iter().find(|stage| stage.label == *label);
            self.pass_over(
                stage.ok_or(Mishap::Ended(self.side, Outcome::NotFound))?,
                &[],
            )?;
            progression = self.server.ask(&Order::Finish)?;
        }
        match self.mishap_in(progression) {
            Mishap::Ended(_, Outcome::Measured(contents)) if wanted.is_none() => {
                Ok(Stop::Done(contents))
            }
            mishap => Err(mishap),
        }
    }

    /// Gives a token turn to each arm of `stage` but those that have `played`.
    fn pass_over(&mut self, stage: &Stage, played: &[usize]) -> Result<(), Mishap> {
        for (arm, (_, timings)) in stage.arms.iter().enumerate() {
            if !played.contains(&arm) {
                self.take(arm, token_turn(&stage.plan, *timings))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, arm: usize, turn: Turn) -> Result<Timing, Mishap> {
        let order = match std::mem::take(&mut self.has_yielded) {
            true => Order::Resume,
            false => Order::Take { arm, turn },
        };
        match self.server.ask(&order)? {
            Progression::Yielded => {
                self.has_yielded = true;
                Ok(Timing {
                    is_partial: true,
                    ..Timing::default()
                })
            }
            Progression::Took {
                timing,
                idle_cpu_ns,
            } => {
                if turn.number.is_some() {
                    self.turns_ns += timing.elapsed_ns;
                    self.idle_cpu_ns += idle_cpu_ns;
                }
                Ok(timing)
            }
            other => Err(self.mishap_in(other)),
        }
    }

    fn mishap_in(&self, progression: Progression) -> Mishap {
        match progression {
            Progression::Done(done) => Mishap::Ended(self.side, done.outcome),
            Progression::TimedOut => Mishap::TimedOut,
            _ => Mishap::Ended(self.side, Outcome::NotFound),
        }
    }
}

/// The sampler that has an arm in another process take the samples.
struct Remote<'a, 'b, 'c> {
    contender: &'a RefCell<&'b mut Contender<'c>>,
    arm: usize,
    /// The time of an operation that is not sliced. The survey's may be from a busier moment, and
    /// the opening call's from cold caches, so it is the lesser.
    whole_ns: f64,
}

impl Sampler for Remote<'_, '_, '_> {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
        let contender = &mut *self.contender.borrow_mut();
        let timing = contender.take(self.arm, turn).map_err(|mishap| {
            contender.mishap = Some(mishap);
            Error::failed("the turn was not taken")
        })?;
        let ns = timing.timed_ns / turn.loops as f64;
        if ns > 0.0 && turn.is_sliced {
            let share = ns / self.whole_ns;
            contender.sliced_share = Some(share.min(contender.sliced_share.unwrap_or(share)));
        } else if ns > 0.0 {
            self.whole_ns = self.whole_ns.min(ns);
        }
        Ok(timing)
    }
}

/// Returns what the old and the new process measured. Only one of them runs at any moment.
pub(super) fn run(
    both: &mut [Contender],
    bouts: &[Bout],
    pair: usize,
) -> Result<[Contents; 2], Mishap> {
    sort_by(both, &|a, b| a.side.cmp(&b.side));
    let [old, new] = both else {
        unreachable!("a pair is two")
    };
    let mut contenders = [old, new].map(RefCell::new);
    let mut game = Match::of_pair(pair);
    let mut results = [Contents::default(), Contents::default()];
    for index in 0..=bouts.len() {
        let (bout, mut home) = (bouts.get(index), None);
        // Some pages are slower than others, and a process gets those that were freed first or last.
        // Either way, ending in the order AABB has the two builds swap pages every second pair.
        let first = if bout.is_some() { pair } else { pair / 2 } % 2;
        for side in [first, 1 - first] {
            let wanted = bout.map(|bout| bout.stages[side].label.as_str());
            match contenders[side].get_mut().advance(wanted)? {
                Stop::Ready(cpu) => home = home.or(cpu),
                Stop::Done(contents) => results[side] = *contents,
            }
        }
        if let Some(bout) = bout {
            play(&contenders, bout, home, &mut game)?;
        }
    }
    let [old, new] = contenders.map(RefCell::into_inner);
    if old.idle_cpu_ns > MAX_IDLE_SHARE * new.turns_ns
        || new.idle_cpu_ns > MAX_IDLE_SHARE * old.turns_ns
    {
        return Err(Mishap::Restless);
    }
    Ok(results)
}

fn play(
    contenders: &[RefCell<&mut Contender>; 2],
    bout: &Bout,
    home: Option<usize>,
    game: &mut Match,
) -> Result<(), Mishap> {
    // With all three processes on one CPU, it never goes idle between turns.
    let _confined = home.and_then(|cpu| Confinement::to([cpu]).ok());
    if let Some(cpu) = home {
        for contender in contenders {
            contender.borrow_mut().server.tell(&Order::Home(cpu));
        }
    }
    let [old, new] = bout.stages;
    let mut remotes = Vec::new();
    for (new_arm, (name, _)) in new.arms.iter().enumerate() {
        if let Some(old_arm) = old.arms.iter().position(|(own, _)| own == name) {
            let remote = |side: usize, arm: usize| {
                let timings = bout.stages[side].arms[arm].1;
                Remote {
                    contender: &contenders[side],
                    arm,
                    whole_ns: timings.timed_ns / timings.loops as f64,
                }
            };
            remotes.push([remote(0, old_arm), remote(1, new_arm)]);
        }
    }
    let mut arms: Vec<_> = remotes
        .iter_mut()
        .map(|[a, b]| [player(a, old), player(b, new)])
        .collect();
    let played = game.play(&mut arms, bout.side_ns, bout.is_sliced);
    for contender in contenders {
        contender.borrow_mut().mishap.take().map_or(Ok(()), Err)?;
    }
    played?;
    for (side, contender) in contenders.iter().enumerate() {
        let played: Vec<usize> = remotes.iter().map(|both| both[side].arm).collect();
        contender
            .borrow_mut()
            .pass_over(&bout.stages[side], &played)?;
    }
    Ok(())
}

fn player<'a>(remote: &'a mut Remote, stage: &Stage) -> Player<'a> {
    Player {
        plan: stage.plan,
        timings: stage.arms[remote.arm].1,
        sampler: remote,
    }
}
