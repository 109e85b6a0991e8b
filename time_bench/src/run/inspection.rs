//! What a runner does first in a process that was started to count or to profile.

use std::sync::Mutex;

use super::bench::Bench;
use super::planning::Pace;
use super::protocol::Passes;
use super::task::lock;
use crate::analysis::instructions::set_count;
use crate::measure::inspect::{
    Inspector, Poll, Snapshots, count_instructions, profile_time, trace_worker,
};
use crate::measure::{Harvest, Instruments, LoopFunction, Recorder};
use crate::model::{
    Error, Estimate, InstructionsSource, Kind, LoopResult, Profile, Report, Row, Series, Warning,
};

/// What the passes over one loop function found, on one thread.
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

/// The passes that the workers of one concurrent run make together.
pub(super) struct TeamInspection<'a> {
    bench: &'a Bench,
    arms: Vec<Option<String>>,
    fixed_loops: Option<u64>,
    passes: Passes,
    poll: Poll,
    /// Each with the indexes of its arm and its worker.
    findings: Mutex<Vec<(usize, usize, Findings)>>,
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
                Err(why) => findings.warn(self, not_counted(&self.name, self.step, why)),
            }
            if !passes.time.is_zero() {
                let (alone, waits) = (&Poll::default(), self.waits);
                let time = profile_time(recorder, function, alone, fixed_loops, waits, passes.time);
                findings.add_time(self, time?);
            }
            all.push(findings);
        }
        Ok(all)
    }

    /// `None` unless this process was started to inspect. `arms` holds what each arm measures.
    pub(super) fn team_inspection(
        &self,
        arms: &[Series],
        pace: Pace,
    ) -> Result<Option<TeamInspection<'_>>, Error> {
        // Every pair of CPUs runs the same code, and there may be hundreds.
        let task =
            (self.task.as_ref()).filter(|task| !(arms[0].subject.pairwise && task.has_run()));
        let Some(passes) = task.and_then(|task| task.inspection()) else {
            return Ok(None);
        };
        Ok(Some(TeamInspection {
            bench: self,
            arms: arms.iter().map(|arm| arm.subject.arm.clone()).collect(),
            fixed_loops: self.plan(pace)?.loops,
            passes,
            poll: Poll::default(),
            findings: Mutex::default(),
        }))
    }
}

impl Inspector for TeamInspection<'_> {
    /// Time comes first, as it also warms up whatever the workers share.
    fn inspect(
        &self,
        recorder: &mut Recorder,
        call: &mut dyn FnMut(usize, &mut Recorder) -> LoopResult,
    ) -> Result<(), Error> {
        let (bench, poll, loops) = (self.bench, &self.poll, self.fixed_loops);
        for (arm, name) in self.arms.iter().enumerate() {
            let in_arm = |error: Error| error.in_arm(name.as_deref());
            let function = &mut |recorder: &mut Recorder| call(arm, recorder);
            let mut findings = Findings::default();
            if !self.passes.time.is_zero() {
                let time = profile_time(
                    recorder,
                    function,
                    poll,
                    loops,
                    bench.waits,
                    self.passes.time,
                );
                findings.add_time(bench, time.map_err(in_arm)?);
            }
            if self.passes.counts && recorder.workers() > 1 {
                let (trace, obstacle) =
                    trace_worker(recorder, function, poll, loops).map_err(in_arm)?;
                if let Some(why) = obstacle {
                    let message = format!("shared cache lines may be missing: {why}");
                    let warning =
                        Warning::about(&bench.name, bench.step, Kind::NotProfiled, message);
                    findings.warn(bench, warning);
                }
                if trace.is_some() {
                    findings.of_phase(None).profile.trace = trace;
                }
            }
            lock(&self.findings).push((arm, recorder.worker(), findings));
        }
        Ok(())
    }
}

impl TeamInspection<'_> {
    /// Puts each profile on its series, in the harvests of each arm. Returns the warnings.
    pub fn add_to(self, arms: &mut [Vec<Harvest>]) -> Vec<Warning> {
        let (maps, mut warnings) = (memory_maps(), Vec::new());
        for (arm, worker, findings) in lock(&self.findings).drain(..) {
            for found in findings.phases {
                let mut all = arms[arm][worker].series.iter_mut();
                if let Some(series) = all.find(|series| series.subject.phase == found.phase) {
                    series.raw.profile = Some(Profile {
                        maps: maps.clone(),
                        ..found.profile
                    });
                }
            }
            warnings.extend(findings.warnings);
        }
        warnings
    }
}

fn memory_maps() -> String {
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").unwrap_or_default()).into_owned()
}

impl Findings {
    /// Puts each finding on its row.
    pub fn add_to(self, report: &mut Report) {
        let maps = memory_maps();
        for found in self.phases {
            let is_its =
                |row: &&mut Row| row.subject.arm == self.arm && row.subject.phase == found.phase;
            if let Some(row) = report.0.results.iter_mut().find(is_its) {
                if let Some(count) = found.instructions {
                    set_count(row, count, InstructionsSource::Stepped);
                }
                let profile = row.raw.profile.insert(found.profile);
                profile.maps = maps.clone();
                if row.figures.instructions_per_op.is_none() {
                    profile.instructions.clear();
                }
            }
        }
        report.add_warnings(self.warnings);
    }

    fn add_time(&mut self, bench: &Bench, time: std::io::Result<Vec<Snapshots>>) {
        match time {
            Ok(phases) => {
                for taken in phases {
                    self.of_phase(taken.phase).profile.time = taken.sites;
                }
            }
            Err(why) => {
                let message = format!("time was not profiled: {why}; use perf with --profile-time");
                let warning = Warning::about(&bench.name, bench.step, Kind::NotProfiled, message);
                self.warn(bench, warning);
            }
        }
    }

    fn warn(&mut self, bench: &Bench, warning: Warning) {
        if !warning.kind.is_among(&bench.allowed) {
            self.warnings.push(warning);
        }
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
