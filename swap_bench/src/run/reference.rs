//! What the card's memory does at one size: the yardsticks for fill and verify.

use time_bench::{Bench, LoopResult, Recorder, Report};

use crate::cuda::{DeviceMemory, Gpu, PatternKernels, Stream};
use crate::error::{Error, Result};

/// Median rates, in GB/s.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub memset: Option<f64>,
    /// Counts the bytes read plus those written.
    pub device_copy: Option<f64>,
}

pub fn measure(bench: &Bench, gpu: &Gpu, len: usize) -> Result<(Report, Rates)> {
    let reference = Reference {
        device: DeviceMemory::new(gpu, len)?,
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
        memset: rate("memset"),
        device_copy: rate("device_copy"),
    };
    Ok((report, rates))
}

struct Reference {
    device: DeviceMemory,
    kernels: PatternKernels,
    stream: Stream,
}

impl Reference {
    fn round(&self, rec: &mut Recorder) -> LoopResult {
        let (stream, all) = (&self.stream, self.device.as_slice());
        rec.start();

        rec.phase("memset");
        rec.set_bytes(all.len() as u64);
        rec.set_elapsed(stream.time(|queue| queue.memset(all, 0))?);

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
