//! The calls behind `input`, on Linux and macOS. `windows.rs` has the same.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;

/// The least that a pipe can be made to hold.
pub(crate) const PAGE: usize = 4096;

pub(crate) fn copy_of_stdin() -> Option<File> {
    Some(io::stdin().as_fd().try_clone_to_owned().ok()?.into())
}

/// Whether it is a pipe or a socket that has bytes, or may yet get some.
pub(crate) fn is_open_stream(source: &File) -> bool {
    let kind = source.metadata().map(|facts| facts.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket())
        && poll([(source.as_raw_fd(), libc::POLLIN)], 0) != [libc::POLLHUP]
}

pub(crate) fn replace_stdin(pipe: PipeReader) -> io::Result<()> {
    // SAFETY: descriptor 0 stays open throughout, and the call touches no memory.
    match unsafe { libc::dup2(pipe.as_raw_fd(), libc::STDIN_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// On Linux the new handle has a place of its own in the file.
pub(crate) fn open_again(file: &File) -> io::Result<File> {
    File::open(format!("/proc/self/fd/{}", file.as_raw_fd())).or_else(|_| file.try_clone())
}

/// Waits until `source` can be read. Fails if `pipe` loses its reader first.
pub(crate) fn await_bytes(source: &File, pipe: &PipeWriter) -> io::Result<()> {
    match poll(
        [(source.as_raw_fd(), libc::POLLIN), (pipe.as_raw_fd(), 0)],
        -1,
    ) {
        [_, 0] => Ok(()),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

/// Up to a page of what `source` has ready, which stays in it. `None` if that cannot be done.
pub(crate) fn peek(source: &File) -> Option<Vec<u8>> {
    let (source, mut bytes) = (source.as_raw_fd(), vec![0; PAGE]);
    // SAFETY: the pointer and the length describe the buffer. For a pipe the call just fails.
    let count = unsafe { libc::recv(source, bytes.as_mut_ptr().cast(), PAGE, libc::MSG_PEEK) };
    #[cfg(target_os = "linux")]
    if count < 0 {
        let (mut copy, into) = io::pipe().ok()?;
        // SAFETY: both descriptors are open, and the call touches no memory of ours.
        let count = unsafe { libc::tee(source, into.as_raw_fd(), PAGE, 0) };
        bytes.truncate(count.try_into().ok()?);
        return io::Read::read_exact(&mut copy, &mut bytes)
            .ok()
            .map(|()| bytes);
    }
    bytes.truncate(count.try_into().ok()?);
    Some(bytes)
}

/// Writes up to a page. On Linux it then waits until that has been read.
pub(crate) fn write_and_await_reader(pipe: &mut PipeWriter, bytes: &[u8]) -> io::Result<()> {
    // A pipe of one page has no room again until it is empty.
    set_size(pipe, PAGE);
    pipe.write_all(bytes)?;
    let [events] = poll([(pipe.as_raw_fd(), libc::POLLOUT)], -1);
    set_size(pipe, 16 * PAGE);
    match events {
        libc::POLLOUT => Ok(()),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

fn set_size(_pipe: &PipeWriter, _bytes: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call touches no memory.
    unsafe {
        libc::fcntl(_pipe.as_raw_fd(), libc::F_SETPIPE_SZ, _bytes as libc::c_int);
    }
}

/// What has happened to each descriptor, once something has or `timeout_ms` is over.
fn poll<const N: usize>(wanted: [(RawFd, i16); N], timeout_ms: libc::c_int) -> [i16; N] {
    let mut polled = wanted.map(|(fd, events)| libc::pollfd {
        fd,
        events,
        revents: 0,
    });
    // SAFETY: the pointer and the count describe the array, which outlives the call.
    while unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, timeout_ms) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    polled.map(|one| one.revents)
}
