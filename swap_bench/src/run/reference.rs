//! What the card does with no swap in the way: the yardsticks for the rates of one size.

use time_bench::{Bench, LoopResult, Recorder, Report};

use crate::cuda::{DeviceMemory, Gpu, PatternKernels, Stream};
use crate::error::{Error, Result};
use crate::memory::{self, HostMemory};
use crate::size::GIB;

/// A longer copy is no faster, and the file store must not need its size in RAM.
const LONGEST_PINNED_COPY: usize = GIB;

/// Median rates, in GB/s.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub copy_out: Option<f64>,
    pub copy_in: Option<f64>,
    pub memset: Option<f64>,
    /// Counts the bytes read plus those written.
    pub device_copy: Option<f64>,
}

/// Refuses a size whose pinned copy does not fit in host memory.
pub fn require(len: usize) -> Result<()> {
    memory::require(len.min(LONGEST_PINNED_COPY), &[])
}

pub fn measure(bench: &Bench, gpu: &Gpu, len: usize) -> Result<(Report, Rates)> {
    let mut reference = Reference {
        device: DeviceMemory::new(gpu, len)?,
        host: memory::pinned(gpu, len.min(LONGEST_PINNED_COPY))?,
        kernels: PatternKernels::load(gpu)?,
        stream: Stream::new(gpu)?,
    };
    let report = bench.run(|rec| reference.round(rec))?;
    let rate = |phase| {
        report
            .results()
            .iter()
            .find(|row| row.phase() == Some(phase))?
            .gb_per_s()
    };
    let rate = |phase| rate(phase).map(|rate| rate.median());
    let rates = Rates {
        copy_out: rate("copy_out"),
        copy_in: rate("copy_in"),
        memset: rate("memset"),
        device_copy: rate("device_copy"),
    };
    Ok((report, rates))
}

struct Reference {
    device: DeviceMemory,
    host: HostMemory,
    kernels: PatternKernels,
    stream: Stream,
}

impl Reference {
    fn round(&mut self, rec: &mut Recorder) -> LoopResult {
        let (stream, all) = (&self.stream, self.device.as_slice());
        let front = all.slice(0..all.len().min(LONGEST_PINNED_COPY));
        let host = &mut self.host[..front.len()];
        rec.start();

        rec.phase("memset");
        rec.set_bytes(all.len() as u64);
        rec.set_elapsed(stream.time(|queue| queue.memset(all, 0))?);

        // The link is timed as a swap is: by the host's clock, around a synchronise.
        rec.phase("copy_out");
        rec.set_bytes(front.len() as u64);
        stream.scope(|queue| queue.download(host, front))?;
        rec.phase("copy_in");
        rec.set_bytes(front.len() as u64);
        stream.scope(|queue| queue.upload(front, host))?;

        // One half onto the other, which needs no more memory than the swap does.
        let half = all.len() / 512 * 256;
        if half > 0 {
            rec.phase("device_copy");
            rec.set_bytes(2 * half as u64);
            let (from, to) = (all.slice(0..half), all.slice(half..2 * half));
            rec.set_elapsed(stream.time(|queue| queue.copy(to, from))?);
        }

        rec.phase("count_zero");
        rec.set_bytes(all.len() as u64);
        let (zeros, elapsed) = self.kernels.count_zero(all)?;
        rec.set_elapsed(elapsed);
        rec.stop(1);

        if zeros != all.len() as u64 {
            let message = format!(
                "wrong data: {zeros} of {} cleared bytes read as zero",
                all.len()
            );
            return Err(Error::wrong_data(message).into());
        }
        Ok(())
    }
}
