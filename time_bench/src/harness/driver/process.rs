//! A child that runs benchmarks on request.

use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::child::{Child, Deadline, Silence};
use super::failure::{Failure, FailureKind, Reached, Stop, overran};
use crate::measure::Timing;
use crate::model::Error;
use crate::run::protocol::{Event, Measured, Order, Outcome, Request};

const MISSING: &str = "another process has no benchmark of this name; give it a name that is the \
    same in every process";

/// How long a process may stay silent before it counts as hung. `None` is for ever.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience {
    /// While the program sets itself up, or cleans up.
    pub program: Option<Duration>,
    pub benchmark: Option<Duration>,
}

pub(super) struct Process {
    child: Child,
    reached: Reached,
    /// Whether it is between benchmarks, and can be asked for a later one.
    pub is_free: bool,
    is_hung: bool,
    /// Its benchmarks, once it has come to the end of its suite.
    pub ids: Option<Vec<String>>,
}

pub(super) enum Answer {
    Ready { label: String, cpu: Option<usize> },
    Took { timing: Timing, idle_cpu_ns: u64 },
    Yielded,
    Done(Box<Measured>),
}

impl Process {
    pub fn start(command: Command, ties_itself: bool) -> Result<Self, Error> {
        Ok(Self {
            child: Child::start_with_channel(command, ties_itself)?,
            reached: Reached::Program,
            is_free: true,
            is_hung: false,
            ids: None,
        })
    }

    pub fn begin(&mut self, request: Request) {
        (self.reached, self.is_free) = (Reached::Program, false);
        self.tell(&Order::Begin(request));
    }

    pub fn tell(&mut self, order: &Order) {
        self.child.send(order);
    }

    /// Lets it run to its end undisturbed. A benchmark that waits for turns returns an error.
    pub fn hang_up(&mut self) {
        self.is_free = false;
        self.child.hang_up();
    }

    /// After a failure of the kind `Hung`, this may be called again to wait for longer.
    pub fn answer(&mut self, patience: Patience) -> Result<Answer, Stop> {
        let mut limit = match self.reached {
            Reached::Program => patience.program,
            _ => patience.benchmark,
        };
        let mut deadline = Deadline::new(limit);
        let (kind, cause) = loop {
            let received = self.child.receive(&mut deadline);
            self.is_hung = matches!(received, Err(Silence::TimedOut));
            match received {
                Ok(Event::Began) => {
                    (self.reached, limit) = (Reached::SetUp, patience.benchmark);
                    deadline = Deadline::new(limit);
                }
                Ok(Event::SetUp) => self.reached = Reached::Sampling,
                Ok(Event::Ready { label, cpu }) => return Ok(Answer::Ready { label, cpu }),
                Ok(Event::Took {
                    timing,
                    idle_cpu_ns,
                }) => {
                    return Ok(Answer::Took {
                        timing,
                        idle_cpu_ns,
                    });
                }
                Ok(Event::Yield) => return Ok(Answer::Yielded),
                Ok(Event::Done(outcome)) => {
                    self.is_free = true;
                    match outcome {
                        Outcome::Measured(measured) => return Ok(Answer::Done(measured)),
                        Outcome::Skipped(cause) => break (FailureKind::Skipped, cause),
                        Outcome::Failed(cause) => break (FailureKind::Failed, cause),
                    }
                }
                Ok(Event::Abandoned(cause)) => break (FailureKind::Failed, cause),
                Ok(Event::End(ids)) => {
                    self.ids = Some(ids);
                    break (FailureKind::Missing, MISSING.into());
                }
                Err(Silence::Ended(status)) => break (FailureKind::Failed, self.ended(status)),
                Err(Silence::TimedOut) => {
                    break (FailureKind::Hung, overran(limit.unwrap_or_default()));
                }
                Err(Silence::Error(error)) => return Err(error.into()),
            }
        };
        Err(Stop::Failure(Failure {
            kind,
            cause,
            reached: self.reached,
        }))
    }

    fn ended(&self, status: ExitStatus) -> String {
        match self.reached {
            Reached::Program => format!("the process ended before it began ({status})"),
            _ => format!("the process ended in the middle of it ({status})"),
        }
    }

    /// Waits for its end, so that it cleans up. `None` if it had to be killed.
    pub fn close(mut self, limit: Option<Duration>) -> Result<Option<ExitStatus>, Error> {
        match self.is_hung {
            true => Ok(None),
            false => self.child.wait_within(limit),
        }
    }
}
