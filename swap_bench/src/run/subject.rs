//! The device boundary: a swappable buffer, and the code that fills and checks it where it lives.

use std::ops::Range;
use std::time::Duration;

use crate::cuda::{Gpu, PatternKernels, Stream};
use crate::error::Result;
use crate::pattern::{Damage, Pattern};
use crate::swap::{self, DeviceBuffer, HostBuffer, Options, Swappable};

/// The time that work took by the device's own clock, where it has one.
pub type DeviceTime = Option<Duration>;

pub trait Subject {
    fn buffer(&mut self) -> &mut dyn Swappable;

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime>;

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)>;

    fn read(&self, bytes: Range<usize>) -> Result<Vec<u8>>;
}

pub fn new(gpu: Option<&Gpu>, len: usize, options: &Options) -> Result<Box<dyn Subject>> {
    Ok(match gpu {
        None => Box::new(HostBuffer::new(len, options)?),
        Some(gpu) => Box::new(OnGpu {
            kernels: PatternKernels::load(gpu)?,
            stream: Stream::new(gpu)?,
            buffer: swap::on_gpu(gpu, len, options)?,
        }),
    })
}

impl Subject for HostBuffer {
    fn buffer(&mut self) -> &mut dyn Swappable {
        self
    }

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime> {
        pattern.fill(self);
        Ok(None)
    }

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)> {
        Ok((pattern.verify(0, self), None))
    }

    fn read(&self, bytes: Range<usize>) -> Result<Vec<u8>> {
        Ok(self[bytes].to_vec())
    }
}

struct OnGpu {
    buffer: Box<dyn DeviceBuffer>,
    kernels: PatternKernels,
    stream: Stream,
}

impl Subject for OnGpu {
    fn buffer(&mut self) -> &mut dyn Swappable {
        &mut *self.buffer
    }

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime> {
        self.kernels
            .fill(self.buffer.as_slice()?, pattern)
            .map(Some)
    }

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)> {
        let (damage, elapsed) = self.kernels.verify(self.buffer.as_slice()?, pattern)?;
        Ok((damage, Some(elapsed)))
    }

    fn read(&self, bytes: Range<usize>) -> Result<Vec<u8>> {
        let (mut host, device) = (vec![0; bytes.len()], self.buffer.as_slice()?.slice(bytes));
        self.stream
            .scope(|queue| queue.download(&mut host, device))?;
        Ok(host)
    }
}
