//! A child process and its channel. It never outlives its parent, and is never waited for on
//! account of a process that it left behind.

use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::model::{Error, Machine};
use crate::run::protocol::{self, Event, Order};
use crate::sys::affinity::Confinement;
use crate::sys::signal::interrupted;
use crate::sys::start::Start;
use crate::sys::{channel, os, process};

/// How often to see whether a silent child has ended. Waking more often would disturb it.
const NAP: Duration = Duration::from_millis(100);
/// How long a child has to clean up after it is asked to end.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Child {
    process: std::process::Child,
    link: channel::Link,
    /// From the channel, and not yet parsed. The first `searched` bytes hold no end of a line.
    received: Vec<u8>,
    searched: usize,
    /// From stdout, if that is piped.
    pub printed: Vec<u8>,
}

/// Why a child gave no event.
#[derive(Debug)]
pub(super) enum Silence {
    Ended(ExitStatus),
    TimedOut,
    /// It cannot be talked to, or Ctrl-C was pressed.
    Error(Error),
}

/// A time limit that stands still while we do, as after Ctrl-Z or in a paused virtual machine.
pub(super) struct Deadline {
    left: Option<Duration>,
    last_look: Instant,
}

impl Deadline {
    pub fn new(limit: Option<Duration>) -> Self {
        Self {
            left: limit,
            last_look: Instant::now(),
        }
    }

    /// To be asked at least once a nap.
    fn has_passed(&mut self) -> bool {
        let since = std::mem::replace(&mut self.last_look, Instant::now());
        let passed = (self.last_look - since).min(2 * NAP);
        self.left = self.left.map(|left| left.saturating_sub(passed));
        self.left == Some(Duration::ZERO)
    }
}

impl Child {
    pub fn start(command: &mut Command) -> Result<Self, Error> {
        process::tie_to_this_thread(command);
        Self::spawn(command, None)
    }

    fn spawn(command: &mut Command, offer: Option<channel::Offer>) -> Result<Self, Error> {
        let mut process = command.spawn().map_err(|error| {
            Error::usage(format!(
                "cannot run {}: {error}",
                command.get_program().display()
            ))
        })?;
        // A caller's command may have pipes that nobody here serves, and the child would block on.
        drop(process.stdin.take());
        if let Some(mut stderr) = process.stderr.take() {
            std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::sink()));
        }
        Ok(Self {
            link: channel::Link::new(offer, process.stdout.take()),
            process,
            received: Vec::new(),
            searched: 0,
            printed: Vec::new(),
        })
    }

    /// `ties_itself` says that the program is known to take the channel, and so to end with its
    /// parent. That spares a fork, whose cost grows with the records that we hold.
    pub fn start_with_channel(mut command: Command, ties_itself: bool) -> Result<Self, Error> {
        let describe = Order::Describe(Box::new(Machine::current()));
        // A child gets the mask of the thread that starts it, which `main` may have narrowed.
        let _as_at_first = Confinement::to(Start::of_this_process().cpus.iter().copied());
        let offer = channel::offer(&mut command).map_err(|error| {
            Error::usage(format!("cannot open a channel to a child process: {error}"))
        })?;
        if !ties_itself {
            process::tie_to_this_thread(&mut command);
        }
        let mut child = Self::spawn(&mut command, Some(offer))?;
        child.send(&describe);
        Ok(child)
    }

    /// If the child is gone, `receive` says how it ended.
    pub fn send(&mut self, order: &Order) {
        self.link.send(&protocol::line(order));
    }

    pub fn hang_up(&mut self) {
        self.link.hang_up();
    }

    pub(super) fn receive(&mut self, deadline: &mut Deadline) -> Result<Event, Silence> {
        let mut ended = None;
        loop {
            if let Some(line) = self.next_line() {
                let garbled =
                    |error| Error::usage(format!("cannot understand a child process: {error}"));
                return crate::model::codec::from_json(&String::from_utf8_lossy(&line))
                    .map_err(|error| Silence::Error(garbled(error)));
            }
            if interrupted() {
                return Err(Silence::Error(Error::interrupted()));
            }
            if ended.is_none() && deadline.has_passed() {
                return Err(Silence::TimedOut);
            }
            // What it wrote before it ended is there at once.
            if self.read(if ended.is_some() { Duration::ZERO } else { NAP }) {
                continue;
            }
            if let Some(status) = ended {
                return Err(Silence::Ended(status));
            }
            ended = self
                .process
                .try_wait()
                .map_err(|error| Silence::Error(error.into()))?;
        }
    }

    /// Hangs up, and waits until it has ended. After Ctrl-C or `limit` it is asked to end, and then
    /// killed. `None` if it overran.
    pub fn wait_within(&mut self, limit: Option<Duration>) -> Result<Option<ExitStatus>, Error> {
        let (mut deadline, mut has_overrun) = (Deadline::new(limit), false);
        self.link.hang_up();
        let mut asked: Option<Instant> = None;
        let status = loop {
            if let Some(status) = self.process.try_wait()? {
                break status;
            }
            has_overrun = has_overrun || deadline.has_passed();
            match asked {
                None if has_overrun || interrupted() => {
                    os::ask_to_end(&mut self.process);
                    asked = Some(Instant::now());
                }
                Some(asked) if asked.elapsed() > GRACE => self.process.kill()?,
                _ => drop(self.read(NAP)),
            }
            // Nobody is listening any more.
            (self.received, self.searched) = (Vec::new(), 0);
        };
        // A pipe holds no more than this, so the rest would be from a process left behind.
        let limit = self.printed.len() + (1 << 20);
        while self.printed.len() < limit && self.read(Duration::ZERO) {}
        Ok(Some(status).filter(|_| !has_overrun))
    }

    fn next_line(&mut self) -> Option<Vec<u8>> {
        let searched = std::mem::replace(&mut self.searched, self.received.len());
        let end = searched
            + self.received[searched..]
                .iter()
                .position(|&byte| byte == b'\n')?;
        self.searched = 0;
        Some(self.received.drain(..=end).collect())
    }

    /// Reads what comes within `wait`, and says whether anything did.
    fn read(&mut self, wait: Duration) -> bool {
        self.link.read(wait, &mut self.received, &mut self.printed)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // There is nothing more to do for a child that cannot be waited for.
        let _ = self.wait_within(Some(Duration::ZERO));
    }
}
