//! What the harness asks of one benchmark, and what its runners tell the harness.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::allowance;
use super::parent::Parent;
use super::parts::Parts;
use super::protocol::{Event, Method, Passes, Run};
use crate::analysis::instructions::HELPED_SAMPLES;
use crate::measure::Sampler;
use crate::model::{Error, Key, Series};
use crate::schedule::{Limits, Plan, Timings, spin};
use crate::sys::panics;

/// Ends the program, and does not return. It is for when a thread is stuck.
pub(crate) type EndProgram = Box<dyn Fn(Error) + Send + Sync + RefUnwindSafe>;

/// It travels with the `Bench` that a benchmark's closure is given.
pub(crate) struct Task {
    /// The steps and arms that the command line asks for.
    pub parts: Parts,
    pub end_program: EndProgram,
    method: Method,
    /// A runner takes it out, so that one inside or beside it keeps its own schedule.
    parent: Mutex<Option<Parent>>,
    runs: Mutex<Vec<Run>>,
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

/// What is guarded stays whole, whoever panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Task {
    pub fn new(
        parts: Parts,
        method: Method,
        parent: Option<Parent>,
        end_program: EndProgram,
    ) -> Self {
        Self {
            parts,
            end_program,
            method,
            parent: Mutex::new(parent),
            runs: Mutex::default(),
        }
    }

    /// Gives back the parent, with what the runners did.
    pub fn finish(&self) -> (Option<Parent>, Vec<Run>) {
        (
            lock(&self.parent).take(),
            std::mem::take(&mut lock(&self.runs)),
        )
    }

    /// The passes to make, if the benchmark is to be inspected.
    pub(super) fn inspection(&self) -> Option<Passes> {
        match self.method {
            Method::Inspected(passes) => Some(passes),
            _ => None,
        }
    }

    /// Whether a runner has finished.
    pub(super) fn has_run(&self) -> bool {
        !lock(&self.runs).is_empty()
    }

    fn schedule(
        &self,
        parent: &mut Option<Parent>,
        plan: &Plan,
        templates: &[Series],
        samplers: &mut [&mut dyn Sampler],
    ) -> Result<Vec<Timings>, Error> {
        let subject = &templates[0].subject;
        let label = Key::of(subject).run().label();
        let own_plan = match (&self.method, &mut *parent) {
            (Method::InTurns, Some(parent)) => {
                parent.take_turns(label, subject.cpus.is_some(), samplers)?;
                return Ok(Vec::new());
            }
            (Method::Alone(limits), _) => limits.apply(*plan, &label),
            // Only for the runner to have a report to return.
            (Method::Inspected(passes), _) if !passes.are_both() => Plan {
                samples: Some(if passes.counts { HELPED_SAMPLES } else { 1 }),
                warm_up: Some(0),
                latency: false,
                ..Limits::SAMPLES_ONLY.apply(*plan, &label)
            },
            _ => *plan,
        };
        let began = Instant::now();
        let timings = allowance::run(&own_plan, samplers, &mut || {
            // A server on another thread, say, may have failed to start.
            if let Some(parent) = parent.as_mut().filter(|_| !panics::has_any()) {
                parent.send(&Event::SetUp);
            }
        })?;
        let arms = templates.iter().map(|series| series.subject.arm.clone());
        lock(&self.runs).push(Run {
            label,
            plan: *plan,
            arms: arms.zip(timings.clone()).collect(),
            took: began.elapsed(),
        });
        Ok(timings)
    }
}

/// Has `samplers` take their samples: as `task` says if there is one, and else by `plan`.
/// `templates` holds what each of them measures. In turns with another build there are no timings.
pub(super) fn schedule(
    task: Option<&Task>,
    plan: &Plan,
    templates: &[Series],
    samplers: &mut [&mut dyn Sampler],
) -> Result<Vec<Timings>, Error> {
    if let Some(time_ns) = plan.spin_ns {
        return spin(time_ns, plan.loops, samplers).map(|()| Vec::new());
    }
    let Some(task) = task else {
        return allowance::run(plan, samplers, &mut || ());
    };
    let mut parent = lock(&task.parent).take();
    let outcome = task.schedule(&mut parent, plan, templates, samplers);
    if parent.is_some() {
        *lock(&task.parent) = parent;
    }
    outcome
}
