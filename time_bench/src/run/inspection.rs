//! What a runner does first in a process that was started to count or to profile.

use super::bench::Bench;
use super::protocol::Passes;
use crate::analysis::instructions::set_count;
use crate::measure::inspect::{count_instructions, profile_time};
use crate::measure::{Instruments, LoopFunction, Recorder};
use crate::model::{Error, Estimate, InstructionsSource, Kind, Profile, Report, Row, Warning};

/// What the passes over one loop function found.
#[derive(Default)]
pub(super) struct Findings {
    arm: Option<String>,
    phases: Vec<PhaseFindings>,
    warnings: Vec<Warning>,
}

#[derive(Default)]
struct PhaseFindings {
    phase: Option<String>,
    instructions: Option<Estimate>,
    profile: Profile,
}

pub(crate) fn not_counted(name: &str, step: u64, why: &str) -> Warning {
    Warning::about(
        name,
        step,
        Kind::NotCounted,
        format!("no instructions were counted: {why}"),
    )
}

impl Bench {
    /// Makes the passes over each arm.
    pub(super) fn inspect(
        &self,
        arms: &mut [(Option<String>, &mut LoopFunction)],
        fixed_loops: Option<u64>,
        passes: Passes,
    ) -> Result<Vec<Findings>, Error> {
        // No reference chains: what they allocate depends on timing, and would move the heap.
        let instruments = Instruments {
            waits: true,
            ..self.instruments()?
        };
        let recorder = &mut Recorder::new(&instruments, None)?;
        let mut all = Vec::new();
        for (arm, function) in arms {
            let mut findings = Findings {
                arm: arm.clone(),
                ..Findings::default()
            };
            let counted = match passes.counts {
                true => count_instructions(recorder, function, fixed_loops)?,
                false => Ok(Vec::new()),
            };
            match counted {
                Ok(phases) => {
                    for counted in phases {
                        let found = findings.of_phase(counted.phase);
                        found.instructions = Some(counted.per_op);
                        found.profile.instructions = counted.sites;
                    }
                }
                Err(why) => findings
                    .warnings
                    .push(not_counted(&self.name, self.step, why)),
            }
            if !passes.time.is_zero() {
                match profile_time(recorder, function, fixed_loops, self.waits, passes.time)? {
                    Ok(phases) => {
                        for taken in phases {
                            findings.of_phase(taken.phase).profile.time = taken.sites;
                        }
                    }
                    Err(why) => findings.warnings.push(self.not_profiled(&why)),
                }
            }
            findings
                .warnings
                .retain(|warning| !self.allowed.iter().any(|kind| kind == warning.kind()));
            all.push(findings);
        }
        Ok(all)
    }

    fn not_profiled(&self, why: &std::io::Error) -> Warning {
        let message = format!("time was not profiled: {why}; use perf with --profile-time");
        Warning::about(&self.name, self.step, Kind::NotProfiled, message)
    }
}

impl Findings {
    /// Puts each finding on its row.
    pub fn add_to(self, report: &mut Report) {
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        for found in self.phases {
            let is_its =
                |row: &&mut Row| row.subject.arm == self.arm && row.subject.phase == found.phase;
            if let Some(row) = report.0.results.iter_mut().find(is_its) {
                if let Some(count) = found.instructions {
                    set_count(row, count, InstructionsSource::Stepped);
                }
                row.raw.profile = Some(Profile {
                    maps: String::from_utf8_lossy(&maps).into_owned(),
                    ..found.profile
                });
            }
        }
        report.add_warnings(self.warnings);
    }

    fn of_phase(&mut self, phase: Option<String>) -> &mut PhaseFindings {
        let known = self.phases.iter().position(|found| found.phase == phase);
        let index = known.unwrap_or(self.phases.len());
        if known.is_none() {
            self.phases.push(PhaseFindings {
                phase,
                ..PhaseFindings::default()
            });
        }
        &mut self.phases[index]
    }
}
