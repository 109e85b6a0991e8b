//! Launches the kernels of `kernels/patterns.cu`. Each call waits, and returns the kernel's time.

use std::time::Duration;

use super::kernel::Argument;
use super::{DeviceMemory, DeviceSlice, Gpu, Kernel, Module, Queue, Stream};
use crate::error::Result;
use crate::pattern::{Damage, Kind, Pattern};

const THREADS: u32 = 256;
/// What a block covers in one pass: four 16-byte accesses a thread.
const TILE_BYTES: usize = THREADS as usize * 4 * 16;
/// Enough to fill any card. The kernels loop over what lies beyond.
const MOST_BLOCKS: usize = 1 << 14;

pub struct PatternKernels {
    fill_rand: Kernel,
    fill_seq: Kernel,
    verify: Kernel,
    count_zero: Kernel,
    /// The three words of the kernels' `Damage`. `count_zero` uses the first.
    totals: DeviceMemory,
    stream: Stream,
}

impl PatternKernels {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let module = Module::load(gpu, include_str!("../../kernels/patterns.ptx"))?;
        Ok(Self {
            fill_rand: module.kernel(c"fill_rand")?,
            fill_seq: module.kernel(c"fill_seq")?,
            verify: module.kernel(c"verify")?,
            count_zero: module.kernel(c"count_zero")?,
            totals: DeviceMemory::new(gpu, 3 * size_of::<u64>())?,
            stream: Stream::new(gpu)?,
        })
    }

    pub fn fill(&self, data: DeviceSlice<'_>, pattern: Pattern) -> Result<Duration> {
        let kernel = match pattern.kind {
            Kind::Rand => &self.fill_rand,
            Kind::Seq => &self.fill_seq,
        };
        // SAFETY: both kernels take (data, len, key).
        self.stream
            .time(|queue| unsafe { sweep(queue, kernel, data, [pattern.key.into()]) })
    }

    pub fn verify(
        &self,
        data: DeviceSlice<'_>,
        pattern: Pattern,
    ) -> Result<(Option<Damage>, Duration)> {
        let seq = u32::from(pattern.kind == Kind::Seq);
        let rest = [
            pattern.key.into(),
            seq.into(),
            self.totals.as_slice().into(),
        ];
        // SAFETY: the kernel takes (data, len, key, seq, totals).
        let ([wrong_bytes, zero_bytes, first_offset], elapsed) =
            self.tally(|queue| unsafe { sweep(queue, &self.verify, data, rest) })?;
        let damage = Damage {
            wrong_bytes,
            zero_bytes,
            first_offset: first_offset as usize,
        };
        Ok(((wrong_bytes > 0).then_some(damage), elapsed))
    }

    pub fn count_zero(&self, data: DeviceSlice<'_>) -> Result<(u64, Duration)> {
        let rest = [self.totals.as_slice().into()];
        // SAFETY: the kernel takes (data, len, total).
        let ([zeros, ..], elapsed) =
            self.tally(|queue| unsafe { sweep(queue, &self.count_zero, data, rest) })?;
        Ok((zeros, elapsed))
    }

    /// Resets the totals, times `launch`, and reads them back.
    fn tally<'env>(
        &self,
        launch: impl FnOnce(&Queue<'env>) -> Result<()>,
    ) -> Result<([u64; 3], Duration)> {
        let (totals, mut words) = (
            self.totals.as_slice(),
            [0, 0, u64::MAX].map(u64::to_ne_bytes),
        );
        self.stream
            .scope(|queue| queue.upload(totals, words.as_flattened()))?;
        let elapsed = self.stream.time(launch)?;
        self.stream
            .scope(|queue| queue.download(words.as_flattened_mut(), totals))?;
        Ok((words.map(u64::from_ne_bytes), elapsed))
    }
}

/// Launches a kernel over all of `data`.
///
/// # Safety
/// The kernel's parameters must be a pointer, a 64-bit length that it keeps within, and `rest`.
unsafe fn sweep<'env>(
    queue: &Queue<'env>,
    kernel: &'env Kernel,
    data: DeviceSlice<'env>,
    rest: impl IntoIterator<Item = Argument<'env>>,
) -> Result<()> {
    assert!(
        data.address.is_multiple_of(16),
        "the kernels make aligned 16-byte accesses"
    );
    let blocks = data.len.div_ceil(TILE_BYTES).clamp(1, MOST_BLOCKS) as u32;
    let arguments: Vec<_> = [data.into(), (data.len as u64).into()]
        .into_iter()
        .chain(rest)
        .collect();
    // SAFETY: the caller vouches for the parameters.
    unsafe { queue.launch(kernel, blocks, THREADS, &arguments) }
}
