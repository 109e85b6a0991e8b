//! Loop functions on the calling thread.

use std::cell::RefCell;

use super::bench::Bench;
use super::planning::Pace;
use super::report::report;
use super::task;
use crate::measure::{LoopFunction, Recorder, Sampler, ThisThread};
use crate::model::{CpuSet, Error, LoopResult, Report};

impl Bench {
    /// Warms up, calibrates and samples a loop function on the calling thread.
    ///
    /// If the function returns an error, panics or misuses its [`Recorder`], so does the run, and
    /// there are no figures.
    pub fn run(
        &self,
        mut function: impl FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Report, Error> {
        self.run_here(Pace::SINGLE, vec![(None, &mut function)])
            .map_err(|error| error.at(self.id()))
    }

    /// Runs one function, or several as named arms.
    pub(super) fn run_here(
        &self,
        pace: Pace,
        mut arms: Vec<(Option<String>, &mut LoopFunction)>,
    ) -> Result<Report, Error> {
        let plan = self.plan(pace)?;
        arms.retain(|(arm, _)| {
            let arm = arm.clone();
            self.wants(&self.template(arm))
        });
        if arms.is_empty() {
            return Ok(Report::new());
        }
        let _pinned = self
            .pin
            .map(|cpu| CpuSet::new([cpu])?.confine())
            .transpose()?;
        let inspection = self.task.as_ref().and_then(|task| task.inspection());
        let findings = inspection.map(|passes| self.inspect(&mut arms, plan.loops, passes));
        let findings = findings.transpose()?;
        let recorder = RefCell::new(Recorder::new(&self.instruments()?, None)?);
        let (mut rows, mut samplers) = (Vec::new(), Vec::new());
        for (arm, function) in arms {
            let row = self.template(arm);
            samplers.push(ThisThread::new(&recorder, function, row.clone()));
            rows.push(row);
        }
        let mut all = Vec::from_iter(samplers.iter_mut().map(|one| one as &mut dyn Sampler));
        let all_timings = task::schedule(self.task.as_deref(), &plan, &rows, &mut all)?;
        let harvests = samplers.into_iter().map(|one| vec![one.finish()]).collect();
        let mut report = report(harvests, &all_timings);
        for found in findings.into_iter().flatten() {
            found.add_to(&mut report);
        }
        Ok(report)
    }
}
