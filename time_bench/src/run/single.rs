//! One loop function on the calling thread.

use std::time::Instant;

use super::ns_since;
use super::plan::Planner;
use super::series::Series;
use crate::settings::Pace;
use crate::sys::affinity::{Confinement, current_cpu};
use crate::{Bench, CpuSet, Error, LoopResult, Recorder, Report};

impl Bench {
    /// Warms up, calibrates and samples a loop function on the calling thread.
    ///
    /// If the function returns an error, panics or misuses its [`Recorder`], so does the run, and
    /// there are no figures.
    pub fn run(
        &self,
        mut function: impl FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Report, Error> {
        self.run_alone(&mut function)
            .map_err(|error| error.at(self.id()))
    }

    fn run_alone(
        &self,
        function: &mut dyn FnMut(&mut Recorder) -> LoopResult,
    ) -> Result<Report, Error> {
        let mut planner = Planner::new(self.plan(Pace::SINGLE)?);
        let _pinned = self.pin_caller()?;
        let mut recorder = Recorder::new(self, &self.asked_events()?, None)?;
        let mut series = Series::new(self.row());

        let (began, mut next) = (Instant::now(), Some(planner.first()));
        while let Some(call) = next {
            let sample = recorder.call(call.loops, function).map_err(on_this_cpu)?;
            next = planner.next(sample.ns(), ns_since(began));
            series.push(call, sample);
        }
        Ok(super::report(self, vec![series.finish(&recorder)]))
    }

    pub(super) fn pin_caller(&self) -> Result<Option<Confinement>, Error> {
        self.pin
            .map(|cpu| confine(&CpuSet::new([cpu])?))
            .transpose()
    }
}

/// Keeps the calling thread on `cpus` until the result is dropped.
pub(crate) fn confine(cpus: &CpuSet) -> Result<Confinement, Error> {
    cpus.check_allowed()?;
    Confinement::to(cpus.iter())
        .map_err(|error| Error::usage(format!("cannot move to CPU {cpus}: {error}")))
}

pub(super) fn on_this_cpu(error: Error) -> Error {
    error.at(format_args!("CPU {}", current_cpu()))
}
