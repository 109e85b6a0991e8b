//! A benchmark process's side of the channel. Runners serve their turns from here, so that the
//! benchmark's set-up stays alive between them.

use std::io::{BufRead, BufReader, Write};

use super::protocol::{self, Event, Order, Request};
use crate::measure::Sampler;
use crate::model::{Error, codec};
use crate::sys::affinity::{self, Confinement};
use crate::sys::slices::Slicer;
use crate::sys::usage::Usage;
use crate::sys::{channel, process};

/// The process that started this one, and tells it what to measure.
#[derive(Debug)]
pub(crate) struct Parent {
    channel: BufReader<channel::Socket>,
    /// For a benchmark that the suite has not reached yet.
    request: Option<Request>,
}

impl Parent {
    /// `None` if no parent offers a channel.
    pub fn connect() -> Option<Self> {
        let mut parent = Self::on(channel::accept()?);
        process::end_with_parent();
        if let Some(Order::Describe(machine)) = parent.receive() {
            machine.adopt();
        }
        Some(parent)
    }

    fn on(socket: channel::Socket) -> Self {
        Self {
            channel: BufReader::new(socket),
            request: None,
        }
    }

    /// A second handle, for a thread that may have to end the process.
    pub fn try_clone(&self) -> Option<Self> {
        self.channel.get_ref().try_clone().ok().map(Self::on)
    }

    /// The parent's request, if `id` is the benchmark that it wants next. Waits until it has said.
    pub fn request_for(&mut self, id: &str) -> Option<Request> {
        if self.request.is_none()
            && let Some(Order::Begin(request)) = self.receive()
        {
            self.request = Some(request);
        }
        self.request.take_if(|request| request.id == id)
    }

    pub fn send(&mut self, event: &Event) {
        // If the parent is gone, the next read says so.
        let _ = self.channel.get_mut().write_all(&protocol::line(event));
    }

    /// Waits until the parent hangs up, as Windows may drop what an ending process has just sent.
    pub fn send_last(mut self, event: &Event) {
        self.send(event);
        while self.receive().is_some() {}
    }

    /// `None` once the parent has hung up, and wants nothing more.
    fn receive(&mut self) -> Option<Order> {
        let mut line = String::new();
        self.channel.read_line(&mut line).ok()?;
        codec::from_json(&line).ok()
    }

    pub(super) fn take_turns(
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
            let order = self.receive().ok_or_else(Error::interrupted)?;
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
