//! The device boundary: a swappable buffer, and the code that fills and checks it where it lives.

use std::ops::Range;

use crate::cuda::{Gpu, Lap, PatternKernels};
use crate::error::Result;
use crate::pattern::{Damage, Pattern};
use crate::swap::{self, DeviceBuffer, HostBuffer, Options, Swappable};

/// The time that work took by the device's own clock, where it has one.
pub type DeviceTime = Option<Lap>;

pub trait Subject {
    fn buffer(&mut self) -> &mut dyn Swappable;

    fn address(&self) -> u64;

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime>;

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)>;

    fn read(&self, range: Range<usize>, to: &mut [u8]) -> Result<()>;

    fn write(&mut self, range: Range<usize>, from: &[u8]) -> Result<()>;

    fn host_bytes(&self) -> Option<&[u8]> {
        None
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        None
    }
}

pub fn new(len: usize, options: &Options) -> Result<Box<dyn Subject>> {
    Ok(match options.gpu() {
        None => Box::new(HostBuffer::new(len, options)?),
        Some(gpu) => Box::new(OnGpu::new(gpu, len, options)?),
    })
}

impl Subject for HostBuffer {
    fn buffer(&mut self) -> &mut dyn Swappable {
        self
    }

    fn address(&self) -> u64 {
        self.start().as_ptr().expose_provenance() as u64
    }

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime> {
        pattern.fill(self);
        Ok(None)
    }

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)> {
        Ok((pattern.verify(0, self), None))
    }

    fn read(&self, range: Range<usize>, to: &mut [u8]) -> Result<()> {
        to.copy_from_slice(&self[range]);
        Ok(())
    }

    fn write(&mut self, range: Range<usize>, from: &[u8]) -> Result<()> {
        self[range].copy_from_slice(from);
        Ok(())
    }

    fn host_bytes(&self) -> Option<&[u8]> {
        Some(self)
    }

    fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self)
    }
}

struct OnGpu {
    buffer: Box<dyn DeviceBuffer>,
    address: u64,
    kernels: PatternKernels,
}

impl OnGpu {
    fn new(gpu: &Gpu, len: usize, options: &Options) -> Result<Self> {
        let kernels = PatternKernels::load(gpu)?;
        let buffer = swap::on_gpu(gpu, len, options)?;
        Ok(Self {
            address: buffer.as_slice()?.address(),
            buffer,
            kernels,
        })
    }
}

impl Subject for OnGpu {
    fn buffer(&mut self) -> &mut dyn Swappable {
        &mut *self.buffer
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn fill(&mut self, pattern: Pattern) -> Result<DeviceTime> {
        let lap = self.kernels.fill(self.buffer.as_slice()?, pattern)?;
        Ok(Some(lap))
    }

    fn verify(&self, pattern: Pattern) -> Result<(Option<Damage>, DeviceTime)> {
        let (damage, lap) = self.kernels.verify(self.buffer.as_slice()?, pattern)?;
        Ok((damage, Some(lap)))
    }

    fn read(&self, range: Range<usize>, to: &mut [u8]) -> Result<()> {
        let device = self.buffer.as_slice()?.slice(range);
        let stream = self.kernels.stopwatch().stream();
        stream.scope(|queue| queue.download(to, device))
    }

    fn write(&mut self, range: Range<usize>, from: &[u8]) -> Result<()> {
        let device = self.buffer.as_slice()?.slice(range);
        let stream = self.kernels.stopwatch().stream();
        stream.scope(|queue| queue.upload(device, from))
    }
}
