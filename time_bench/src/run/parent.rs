//! A benchmark process's side of the channel. Runners serve their turns from here, so that the
//! benchmark's set-up stays alive between them.

use std::io::{BufRead, BufReader, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::allowance;
use super::protocol::{self, Done, Event, Manner, Order, Outcome, Request, Stage, Trim};
use crate::measure::Sampler;
use crate::model::{Error, Key, Series};
use crate::schedule::{Plan, Timings, spin};
use crate::sys::affinity::{self, Confinement};
use crate::sys::slices::Slicer;
use crate::sys::usage::Usage;
use crate::sys::{calm, channel, code_pages, memory, process, signal};

/// Here while a benchmark's closure runs, since that may measure with a `Bench` of its own making.
/// A runner takes it out, so that one inside or beside it keeps its own schedule.
static LENT: Mutex<Option<Parent>> = Mutex::new(None);

fn lent() -> MutexGuard<'static, Option<Parent>> {
    LENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The process that started this one, and tells it what to measure.
#[derive(Debug)]
pub(crate) struct Parent {
    channel: BufReader<channel::Socket>,
    request: Option<Request>,
    stages: Vec<Stage>,
}

/// A second handle on the channel, for a thread that must end the process.
#[derive(Debug)]
pub(crate) struct LastWord(channel::Socket);

impl LastWord {
    pub fn say(mut self, cause: &str) {
        // If the parent is gone, nobody needs to know.
        let _ = (self.0).write_all(&protocol::line(&Event::Abandoned(cause.into())));
    }
}

impl Parent {
    pub fn last_word(&self) -> Option<LastWord> {
        self.channel.get_ref().try_clone().ok().map(LastWord)
    }

    /// `None` if no parent offers a channel.
    pub fn connect() -> Option<Self> {
        let channel = BufReader::new(channel::accept()?);
        process::end_with_parent();
        let mut parent = Self {
            channel,
            request: None,
            stages: Vec::new(),
        };
        if let Ok(Order::Describe(machine)) = parent.receive() {
            machine.adopt();
        }
        Some(parent)
    }

    /// Whether `id` is the benchmark that the parent wants next. Waits until it has said.
    pub fn wants(&mut self, id: &str) -> bool {
        if self.request.is_none()
            && let Ok(Order::Run(request)) = self.receive()
        {
            self.request = Some(request);
        }
        self.request
            .as_ref()
            .is_some_and(|request| request.id == id)
    }

    /// Runs the benchmark that was wanted, and reports how it ended, unless it was interrupted.
    pub fn serve(mut self, benchmark: impl FnOnce() -> Option<Outcome>) -> Option<Self> {
        let request = self.request.clone()?;
        let _padding = std::hint::black_box(Vec::<u8>::with_capacity(request.padding));
        self.send(&Event::Began);
        if matches!(request.manner, Manner::InTurns | Manner::Trimmed(_)) {
            code_pages::copy_once();
        }
        if let Manner::Trimmed(Trim {
            seek: Some((width, ns)),
            ..
        }) = request.manner
        {
            calm::seek_calm_cpu(width, Duration::from_nanos(ns));
        }
        *lent() = Some(self);
        let outcome = benchmark();
        let mut parent = lent().take()?;
        parent.request = None;
        let stages = std::mem::take(&mut parent.stages);
        if let Some(outcome) = outcome {
            let peak_bytes = (request.manner != Manner::InTurns)
                .then(memory::peak_bytes)
                .flatten();
            parent.send(&Event::Done(Box::new(Done {
                outcome,
                stages,
                peak_bytes,
            })));
        }
        Some(parent)
    }

    pub fn send(&mut self, event: &Event) {
        // If the parent is gone, the next read says so.
        let _ = self.channel.get_mut().write_all(&protocol::line(event));
    }

    /// A parent that hangs up wants nothing more.
    fn receive(&mut self) -> Result<Order, Error> {
        let mut line = String::new();
        let read = self.channel.read_line(&mut line).ok();
        read.and_then(|_| serde_json::from_slice(line.as_bytes()).ok())
            .ok_or_else(|| {
                signal::interrupt();
                Error::interrupted()
            })
    }

    fn schedule(
        &mut self,
        plan: &Plan,
        rows: &[Series],
        samplers: &mut [&mut dyn Sampler],
    ) -> Result<Vec<Timings>, Error> {
        let label = Key::of(&rows[0].subject).run().label();
        let own_plan = match self.request.as_ref().map(|request| request.manner) {
            Some(Manner::InTurns) => {
                self.take_turns(label, rows[0].subject.cpus.is_some(), samplers)?;
                return Ok(Vec::new());
            }
            Some(Manner::Trimmed(trim)) => trim.apply(*plan),
            // Only for the runner to have a report to return.
            Some(Manner::Inspected(Duration::ZERO)) => Plan {
                samples: Some(1),
                warm_up: Some(0),
                patience_ns: 0.0,
                latency: false,
                ..*plan
            },
            _ => *plan,
        };
        let began = Instant::now();
        let all_timings = allowance::run(&own_plan, samplers)?;
        self.stages.push(Stage {
            label,
            plan: *plan,
            arms: rows
                .iter()
                .map(|row| row.subject.arm.clone())
                .zip(all_timings.clone())
                .collect(),
            elapsed_ns: began.elapsed().as_nanos() as f64,
        });
        Ok(all_timings)
    }

    fn take_turns(
        &mut self,
        label: String,
        is_team: bool,
        samplers: &mut [&mut dyn Sampler],
    ) -> Result<(), Error> {
        let mut home = None;
        let mut answer = Some(Event::Ready {
            label,
            cpu: (!is_team).then(affinity::current_cpu),
        });
        loop {
            for sampler in samplers.iter_mut() {
                sampler.rest()?;
            }
            // Confined only while it waits: it then wakes on the CPU that the other build used,
            // and threads that the benchmark starts still get every CPU.
            let waiting = home.and_then(|cpu| Confinement::to([cpu]).ok());
            let before = Usage::now(true);
            if let Some(answer) = answer.take() {
                self.send(&answer);
            }
            let order = self.receive()?;
            let idle_cpu_ns = Usage::now(true).since(before).other_threads_ns();
            // Only code that starts no threads is sliced, and it must wake here after each slice.
            let is_sliced = matches!(order, Order::Take { turn, .. } if turn.is_sliced);
            let _confined = waiting.filter(|_| is_sliced);
            match order {
                Order::Home(cpu) => home = affinity::allowed()?.contains(&cpu).then_some(cpu),
                Order::Take { arm, turn } if arm < samplers.len() => {
                    let _slicer = is_sliced
                        .then(|| Slicer::new(self.channel.get_ref()))
                        .transpose()?;
                    let timing = samplers[arm].take(turn)?;
                    answer = Some(Event::Took {
                        timing,
                        idle_cpu_ns,
                    });
                }
                Order::Finish => return Ok(()),
                _ => {
                    return Err(Error::failed(
                        "its arms differ from one process to the next",
                    ));
                }
            }
        }
    }
}

/// Calls `inspect` with the time to profile for, if the parent wants this benchmark inspected.
pub(super) fn if_inspecting<T>(inspect: impl FnOnce(Duration) -> T) -> Option<T> {
    let parent = lent().take()?;
    let found = match parent.request.as_ref().map(|request| request.manner) {
        Some(Manner::Inspected(duration)) => Some(inspect(duration)),
        _ => None,
    };
    *lent() = Some(parent);
    found
}

/// Has `samplers` take their samples: as the parent orders if there is one, and else by `plan`.
/// `rows` holds what each of them measures. Under a parent's orders there are no all_timings.
pub(super) fn schedule(
    plan: &Plan,
    rows: &[Series],
    samplers: &mut [&mut dyn Sampler],
) -> Result<Vec<Timings>, Error> {
    if let Some(time_ns) = plan.spin_ns {
        return spin(time_ns, plan.loops, samplers).map(|()| Vec::new());
    }
    let Some(mut parent) = lent().take() else {
        return allowance::run(plan, samplers);
    };
    let outcome = parent.schedule(plan, rows, samplers);
    *lent() = Some(parent);
    outcome
}
