//! Standard input, kept so that every process of a run can read the same.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use super::os::input as os;

const CHUNK_BYTES: usize = 1 << 16;

#[derive(Debug)]
pub(crate) enum Input {
    /// A terminal, a device, or nothing. Each process reads it for itself.
    Shared,
    /// With where reading began.
    File(File, u64),
    /// A pipe or a socket, which gives each byte only once.
    Stream(Arc<Stream>),
}

#[derive(Debug)]
pub(crate) struct Stream {
    source: File,
    /// All that has been taken from it.
    kept: Mutex<Vec<u8>>,
}

impl Input {
    /// What standard input is at this moment.
    pub fn now() -> Self {
        let Some(mut source) = os::copy_of_stdin().filter(|copy| !copy.is_terminal()) else {
            return Self::Shared;
        };
        if os::is_open_stream(&source) {
            let kept = Mutex::default();
            return Self::Stream(Arc::new(Stream { source, kept }));
        }
        let is_file = source.metadata().is_ok_and(|facts| facts.is_file());
        match source.stream_position() {
            Ok(place) if is_file => Self::File(source, place),
            _ => Self::Shared,
        }
    }

    /// Has this process read a stream as its children will, so that what it takes is kept for them.
    pub fn keep_what_is_read(&self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => os::replace_stdin(stream.replay()?),
            _ => Ok(()),
        }
    }

    pub fn for_child(&self) -> io::Result<Stdio> {
        Ok(match self {
            Self::Shared => Stdio::inherit(),
            Self::File(file, place) => {
                let mut own = os::open_again(file)?;
                own.seek(SeekFrom::Start(*place))?;
                own.into()
            }
            Self::Stream(stream) => stream.replay()?.into(),
        })
    }
}

impl Stream {
    /// A pipe that gives all of the stream, from its first byte.
    fn replay(self: &Arc<Self>) -> io::Result<PipeReader> {
        let ((reader, writer), stream) = (io::pipe()?, Arc::clone(self));
        // An error means that the reader is gone.
        std::thread::Builder::new().spawn(move || stream.feed(writer))?;
        Ok(reader)
    }

    fn feed(&self, mut pipe: PipeWriter) -> io::Result<()> {
        // A program that reads no input must leave it for the next, as in `while read …; do cargo
        // bench; done`. So the first bytes are only shown, and nothing is taken until they are.
        let first = self.bytes_at(0, &pipe, false)?;
        os::write_and_await_reader(&mut pipe, &first)?;
        let mut sent = first.len();
        loop {
            let chunk = self.bytes_at(sent, &pipe, true)?;
            if chunk.is_empty() {
                return Ok(());
            }
            pipe.write_all(&chunk)?;
            sent += chunk.len();
        }
    }

    /// Some bytes from `place` on, or none at the end. It waits only while `pipe` has a reader.
    fn bytes_at(&self, place: usize, pipe: &PipeWriter, may_take: bool) -> io::Result<Vec<u8>> {
        let lock = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let known = lock().len();
            if known > place {
                let most = if may_take { CHUNK_BYTES } else { os::PAGE };
                return Ok(lock()[place..known.min(place + most)].to_vec());
            }
            os::await_bytes(&self.source, pipe)?;
            let mut kept = lock();
            // Another process's feeder may have been quicker.
            if kept.len() > known {
                continue;
            }
            if let Some(shown) = (!may_take).then(|| os::peek(&self.source)).flatten() {
                return Ok(shown);
            }
            let mut chunk = vec![0; CHUNK_BYTES];
            match (&self.source).read(&mut chunk)? {
                0 => return Ok(Vec::new()),
                count => kept.extend_from_slice(&chunk[..count]),
            }
        }
    }
}
