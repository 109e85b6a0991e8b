//! Lines between a parent and its child, on a socket of their own that no printing can reach.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::process::{ChildStdout, Command};
use std::time::Duration;

/// Holds `descriptor:inode`. The number is the protocol's version, so that a build which speaks
/// another, or none, never answers.
const VARIABLE: &str = "TIME_BENCH_CHANNEL_2";

pub(crate) type Socket = UnixStream;

/// A channel that a child is about to be started with.
pub(crate) struct Offer {
    ours: Socket,
    _theirs: File,
}

pub(crate) fn offer(command: &mut Command) -> io::Result<Offer> {
    let (ours, theirs) = UnixStream::pair()?;
    let theirs = File::from(OwnedFd::from(theirs));
    let descriptor = theirs.as_raw_fd();
    command.env(
        VARIABLE,
        format!("{descriptor}:{}", theirs.metadata()?.ino()),
    );
    // SAFETY: clears close-on-exec on a descriptor that we own, and touches no memory.
    if unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(Offer {
        ours,
        _theirs: theirs,
    })
}

pub(crate) fn is_offered() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// The child's end, if a parent offered one. Programs that the child starts inherit the variable
/// and not the socket, which the inode shows.
pub(crate) fn accept() -> Option<Socket> {
    let offered = std::env::var(VARIABLE).ok()?;
    let (descriptor, inode) = offered.split_once(':')?;
    let descriptor: RawFd = descriptor.parse().ok()?;
    // SAFETY: asking for a descriptor's flags changes nothing, and fails if it is not open.
    if unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == -1 {
        return None;
    }
    // SAFETY: it is open, and is only borrowed to make a copy.
    let copy = File::from(
        unsafe { BorrowedFd::borrow_raw(descriptor) }
            .try_clone_to_owned()
            .ok()?,
    );
    if copy.metadata().ok()?.ino().to_string() != inode {
        return None;
    }
    // SAFETY: it is our parent's socket, which nothing else here uses; this only sets a flag.
    unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    Some(OwnedFd::from(copy).into())
}

/// The parent's end of a child's channel and of its stdout, if it has them.
pub(crate) struct Link {
    channel: Option<Socket>,
    stdout: Option<ChildStdout>,
}

impl Link {
    /// Call it once the child has started.
    pub fn new(offer: Option<Offer>, stdout: Option<ChildStdout>) -> Self {
        let channel = offer.map(|offer| offer.ours);
        Self { channel, stdout }
    }

    /// If the child is gone, nothing happens.
    pub fn send(&mut self, bytes: &[u8]) {
        if let Some(channel) = &mut self.channel {
            let _ = channel.write_all(bytes);
        }
    }

    pub fn hang_up(&mut self) {
        if let Some(channel) = &self.channel {
            let _ = channel.shutdown(std::net::Shutdown::Write);
        }
    }

    /// Reads what comes within `wait`, and says whether anything did. No wait at all is for a
    /// child that has ended, and reads what it left.
    pub fn read(&mut self, wait: Duration, received: &mut Vec<u8>, printed: &mut Vec<u8>) -> bool {
        let sources = [
            self.channel.as_ref().map(AsFd::as_fd),
            self.stdout.as_ref().map(AsFd::as_fd),
        ];
        if sources.iter().all(Option::is_none) {
            // It has closed everything, so it is about to end.
            std::thread::sleep(wait / 1000);
            return false;
        }
        let [has_sent, has_printed] = readable(sources, wait);
        let has_sent = has_sent && read_once(&mut self.channel, received);
        let has_printed = has_printed && read_once(&mut self.stdout, printed);
        has_sent || has_printed
    }
}

/// Which of `sources` can be read without blocking. A signal ends the wait early.
fn readable(sources: [Option<BorrowedFd>; 2], wait: Duration) -> [bool; 2] {
    let mut polled = sources.map(|source| libc::pollfd {
        // The kernel passes over a negative descriptor.
        fd: source.map_or(-1, |source| source.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: the pointer and the count describe the array, which outlives the call.
    unsafe { libc::poll(polled.as_mut_ptr(), 2, wait.as_millis() as libc::c_int) };
    polled.map(|source| source.revents != 0)
}

/// Closes `source` at its end.
fn read_once(source: &mut Option<impl Read>, into: &mut Vec<u8>) -> bool {
    let mut buffer = [0; 8192];
    let count = source
        .as_mut()
        .and_then(|source| source.read(&mut buffer).ok())
        .unwrap_or(0);
    into.extend_from_slice(&buffer[..count]);
    if count == 0 {
        *source = None;
    }
    count > 0
}
