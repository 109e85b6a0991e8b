//! What the card's memory does at one size: the yardsticks for fill and verify.

use swap_bench::internal::cuda::{DeviceMemory, Lap, PatternKernels, Start};
use swap_bench::internal::timing::{add_doubts, record_lap};
use swap_bench::{Error, Gpu, Result};
use time_bench::{Bench, LoopResult, Recorder, Report};

/// Median rates, in GB/s.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub memset: Option<f64>,
    /// Counts the bytes read plus those written.
    pub device_copy: Option<f64>,
}

impl Rates {
    pub fn of(reference: &Report) -> Self {
        let rate = |phase| {
            let mut rows = reference.results().iter();
            let row = rows.find(|row| row.phase() == Some(phase))?;
            Some(row.gb_per_s()?.median())
        };
        Self {
            memset: rate("memset"),
            device_copy: rate("device_copy"),
        }
    }
}

pub fn measure(bench: &Bench, gpu: &Gpu, len: usize) -> Result<Report> {
    let reference = Reference {
        device: DeviceMemory::new(gpu, len)?,
        kernels: PatternKernels::load(gpu)?,
    };
    let mut report = bench.run(|rec| reference.round(rec))?;
    add_doubts(&mut report);
    Ok(report)
}

struct Reference {
    device: DeviceMemory,
    kernels: PatternKernels,
}

impl Reference {
    /// Each operation is timed as fill and verify are, or the shares would not be fair.
    fn round(&self, rec: &mut Recorder) -> LoopResult {
        let (stopwatch, all) = (self.kernels.stopwatch(), self.device.as_slice());
        rec.start();

        rec.phase("memset");
        let lap = stopwatch.time(Start::Held, |queue| queue.memset(all, 0))?;
        record(rec, lap, all.len());

        // One half onto the other, which needs no more memory than the swap does.
        let half = all.len() / 512 * 256;
        if half > 0 {
            rec.phase("device_copy");
            let (from, to) = (all.slice(0..half), all.slice(half..2 * half));
            let lap = stopwatch.time(Start::Held, |queue| queue.copy(to, from))?;
            record(rec, lap, 2 * half);
        }

        rec.phase("count_zero");
        let (zeros, lap) = self.kernels.count_zero(all)?;
        record(rec, lap, all.len());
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

fn record(rec: &mut Recorder, lap: Lap, bytes: usize) {
    rec.set_bytes(bytes as u64);
    record_lap(rec, lap, Some(bytes as f64));
}
