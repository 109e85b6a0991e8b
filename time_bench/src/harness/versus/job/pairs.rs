//! Running one more pair of processes, and falling back where two live ones do not get along.

use std::time::{Duration, Instant};

use super::{Job, WHOLE, layouts};
use crate::harness::program::Launch;
use crate::harness::versus::live_pair::{self, Bout, Contender, Mishap};
use crate::harness::versus::{Programs, release};
use crate::model::{Contents, Error, Key};
use crate::run::protocol::{Manner, Outcome};
use crate::schedule::stopping::layout_of;
use crate::stats::median;

/// Two live copies have run in both orders by now, so a later failure is the benchmark's own.
const TRIAL_PAIRS: usize = 2;
/// Slices only add to the time of an operation that computes, and halve that of one that polls.
const LEAST_SLICED_SHARE: f64 = 0.65;

impl Job {
    pub fn add_pair(&mut self, programs: &mut Programs) -> Result<(), Error> {
        let number = self.pairs();
        let layout = layouts(programs).map(|count| layout_of(number, count));
        // Linking serves every benchmark, so it is not this one's time.
        for program in programs.iter().flatten() {
            program.build.executable(layout)?;
        }
        let (began, launch) = (
            Instant::now(),
            Launch {
                number,
                layout,
                is_repeat: true,
            },
        );
        let pair = match self.live {
            Some(_) => self.in_turns(programs, launch)?,
            None => self.as_whole_processes(programs, launch)?,
        };
        self.spent += began.elapsed();
        if let Some(pair) = pair {
            self.keep(pair, layout);
        }
        Ok(())
    }

    fn as_whole_processes(
        &mut self,
        programs: &mut Programs,
        launch: Launch,
    ) -> Result<Option<[Contents; 2]>, Error> {
        let mut pair = [None, None];
        for side in [launch.number % 2, 1 - launch.number % 2] {
            release(programs)?;
            let program = programs[side].as_mut().expect("both sides were surveyed");
            program.timeout = Some(self.timeout());
            let done = program.run(&self.id, self.manner, launch)?;
            pair[side] = self.measured(side, done.outcome);
        }
        let [old, new] = pair;
        Ok(old.zip(new).map(Into::into))
    }

    fn in_turns(
        &mut self,
        programs: &mut Programs,
        launch: Launch,
    ) -> Result<Option<[Contents; 2]>, Error> {
        let slices = self
            .live
            .iter()
            .flatten()
            .any(|stages| self.is_sliced(&stages[0].label));
        let reason = match self.try_turns(programs, launch) {
            Ok(pair) if !waits_in_slices(&pair) && !self.shrinks_in_slices() => {
                return Ok(Some(pair));
            }
            Err(Mishap::Error(error)) => return Err(error),
            Err(Mishap::TimedOut) if !slices => "two live copies block each other".into(),
            // Two operations that are both under way may clash where whole ones would not.
            Ok(_) | Err(Mishap::TimedOut) => return Ok(self.give_up_slices()),
            Err(_) if slices => return Ok(self.give_up_slices()),
            Err(Mishap::Restless) => {
                "its threads keep running while the other build has its turn".into()
            }
            Err(Mishap::Ended(side, Outcome::Failed(cause))) if launch.number >= TRIAL_PAIRS => {
                let cause = format!("{cause} (if two live copies of it clash, use --no-turns)");
                self.measured(side, Outcome::Failed(cause));
                return Ok(None);
            }
            Err(Mishap::Ended(_, Outcome::Failed(cause) | Outcome::Skipped(cause))) => {
                format!("it does not run as two live copies ({cause})")
            }
            Err(Mishap::Ended(..)) => "it does not run the same parts in every process".into(),
        };
        self.give_up_turns(&reason);
        Ok(None)
    }

    /// An operation that polls a clock or a device gets on while the other build has the CPU, and
    /// that time would be lost from its cost.
    fn shrinks_in_slices(&self) -> bool {
        self.may_slice
            && self.sliced_shares.len() >= TRIAL_PAIRS
            && median(self.sliced_shares.iter().copied()) < Some(LEAST_SLICED_SHARE)
    }

    pub(super) fn is_sliced(&self, label: &str) -> bool {
        self.may_slice
            && self
                .surveys
                .iter()
                .flatten()
                .all(|survey| survey.can_be_sliced(label))
    }

    fn try_turns(
        &mut self,
        programs: &mut Programs,
        launch: Launch,
    ) -> Result<[Contents; 2], Mishap> {
        let (Some(surveys), Some(shared), [Some(old), Some(new)]) =
            (self.surveyed(), &self.live, programs)
        else {
            unreachable!("only what both sides have takes turns");
        };
        let mut bouts = Vec::new();
        for stages in shared
            .iter()
            .filter(|stages| !self.settled.contains(&stages[0].label))
        {
            let [old, new] = surveys.map(|survey| survey.side_ns(&stages[0].label));
            bouts.push(Bout {
                stages,
                side_ns: old.max(new),
                is_sliced: self.is_sliced(&stages[0].label),
            });
        }
        let slowest = surveys[0].took.max(surveys[1].took) + old.start_up.max(new.start_up);
        let patience = Duration::from_secs(2) + 10 * slowest;
        let programs = [old, new];
        let mut contenders = Vec::new();
        for side in [launch.number % 2, 1 - launch.number % 2] {
            let mut server = programs[side].server_for(&self.id, launch)?;
            (server.patience, server.set_up_patience) = (Some(patience), None);
            let request = launch.request(&self.id, Manner::InTurns);
            contenders.push(Contender::begin(
                side,
                server,
                request,
                &surveys[side].stages,
            )?);
        }
        let mut pair = live_pair::run(&mut contenders, &bouts, launch.number)?;
        let shares = contenders.iter().filter_map(|one| one.sliced_share);
        let sliced_share = shares.reduce(f64::min);
        for contender in contenders {
            let (side, server) = contender.retire();
            programs[side].hand_back(server, &self.id, launch)?;
        }
        for (contents, survey) in pair.iter_mut().zip(surveys) {
            // A row of a stage with no numbered turn had only a token one.
            contents.results.retain(|row| {
                let label = Key::of_row(row).run().label();
                let is_staged = survey.stages.iter().any(|stage| stage.label == label);
                !is_staged || row.raw.records.iter().any(|record| record.turn.is_some())
            });
        }
        self.sliced_shares.extend(sliced_share);
        Ok(pair)
    }

    pub(super) fn keep(&mut self, mut pair: [Contents; 2], layout: Option<usize>) {
        for contents in &mut pair {
            // The survey has said the rest, from a run long enough to tell.
            contents.warnings.retain(|warning| warning.kind.is_gap());
            contents.comparisons.clear();
            contents
                .results
                .retain(|row| !self.settled.contains(&Key::of_row(row).run().label()));
            for row in &mut contents.results {
                if self.live.is_none() && self.manner != WHOLE {
                    // The first release takes the brief time for a setting of the user's.
                    row.subject.settings.remove("time");
                }
                row.raw
                    .assign_to(self.pairs.len() as u32, layout.map(|layout| layout as u32));
            }
        }
        self.pairs.push(pair);
    }
}

/// Whether most sliced samples of a side slept, as when they wait for a lock that the other holds.
fn waits_in_slices(pair: &[Contents; 2]) -> bool {
    pair.iter().any(|side| {
        let sliced = || {
            side.results
                .iter()
                .flat_map(|row| &row.raw.records)
                .filter(|record| record.slices > 0)
        };
        sliced().filter(|record| record.slept()).count() * 2 > sliced().count()
    })
}
