//! The loop function of a caller's kernel.

use std::time::Duration;

use time_bench::{LoopResult, Recorder};

use super::kernel::Kernel;
use super::lap::record_lap;
use crate::cuda::{DeviceMemory, Gpu, Lap, Start, Stopwatch, Stream};
use crate::error::Result;

/// What a kernel that does nothing reads, sampled in the same way.
pub(super) const FLOOR_US: &str = "floor_us";
const FLOOR_LAPS: usize = 15;

/// One expired hold may be a host that was busy. This many in a row are the work's own doing.
const ATTEMPTS: usize = 3;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What every kernel on one stream is timed with.
pub(super) struct Rig {
    /// Writing it pushes all else out of the L2 cache.
    ballast: DeviceMemory,
    pub stopwatch: Stopwatch,
}

impl Rig {
    pub fn new(stream: Stream) -> Result<Self> {
        let stopwatch = Stopwatch::new(stream)?;
        // Twice its size, as a cache need not evict its oldest lines first.
        let len = 2 * stopwatch.l2_cache_bytes()?;
        Ok(Self {
            ballast: DeviceMemory::new(stopwatch.stream().gpu(), len)?,
            stopwatch,
        })
    }

    pub fn gpu(&self) -> &Gpu {
        self.stopwatch.stream().gpu()
    }

    fn flush_cache(&self) -> Result<()> {
        let stream = self.stopwatch.stream();
        stream.scope(|queue| queue.memset(self.ballast.as_slice(), 0))
    }
}

/// One kernel, and what has been learned about it.
pub(super) struct Sampler<'a> {
    rig: &'a Rig,
    kernel: Kernel<'a>,
    start: Start,
    /// Of one launch. It is measured in the first call.
    floor_us: Option<f64>,
}

impl<'a> Sampler<'a> {
    pub fn new(rig: &'a Rig, kernel: Kernel<'a>) -> Self {
        Self {
            rig,
            kernel,
            start: Start::Held,
            floor_us: None,
        }
    }

    pub fn sample(&mut self, rec: &mut Recorder) -> LoopResult {
        let launches = self.kernel.launches_a_lap();
        if launches == 0 {
            return Err(time_bench::Error::usage("a batch is 1 launch or more").into());
        }
        let floor_us = match self.floor_us {
            Some(known) => known,
            None => self.prepare()?,
        };
        if self.kernel.batch.is_some() {
            // Another arm, or another process, may have had the cache since the last call.
            self.launch_untimed()?;
        }

        rec.start();
        let (mut total, mut laps) = (self.lap()?, 1);
        while laps < rec.loops() && !rec.cancelled() {
            total = joined(total, self.lap()?);
            laps += 1;
        }
        let ops = laps * u64::from(launches);
        rec.stop(ops);

        let bytes = self.kernel.bytes.map(|bytes| bytes as f64 * ops as f64);
        record_lap(rec, total, bytes);
        rec.metric(FLOOR_US, floor_us);
        if let Some(bytes) = self.kernel.bytes {
            rec.set_bytes(bytes);
        }
        Ok(())
    }

    /// Does what comes before the first sample, and returns the floor.
    fn prepare(&mut self) -> std::result::Result<f64, BoxError> {
        // The driver loads a kernel at its first launch, and waits for the device to do so.
        self.launch_untimed()?;
        let launches = self.kernel.launches_a_lap();
        let mut times: Vec<Duration> = Vec::new();
        while times.len() < FLOOR_LAPS {
            self.flush_if_cold()?;
            times.push(self.rig.stopwatch.time_empty(launches)?.elapsed);
        }
        times.sort();
        let floor_us = times[FLOOR_LAPS / 2].as_secs_f64() * 1e6 / f64::from(launches);
        Ok(*self.floor_us.insert(floor_us))
    }

    fn launch_untimed(&mut self) -> LoopResult {
        let stream = self.rig.stopwatch.stream();
        stream.scope(|_| Ok(self.kernel.launch(1)))?
    }

    fn flush_if_cold(&self) -> Result<()> {
        match self.kernel.batch {
            Some(_) => Ok(()),
            None => self.rig.flush_cache(),
        }
    }

    /// A lap that leaves out the cost of launching, unless the work allows none.
    fn lap(&mut self) -> std::result::Result<Lap, BoxError> {
        if self.start == Start::Held {
            for _ in 0..ATTEMPTS {
                let lap = self.attempt()?;
                if !lap.includes_launch {
                    return Ok(lap);
                }
            }
            // Every further hold would only run to its limit.
            self.start = Start::AtOnce;
        }
        self.attempt()
    }

    fn attempt(&mut self) -> std::result::Result<Lap, BoxError> {
        self.flush_if_cold()?;
        let mut launched = Ok(());
        let lap = self.rig.stopwatch.time(self.start, |_| {
            launched = self.kernel.launch(self.kernel.launches_a_lap());
            Ok(())
        });
        launched?;
        Ok(lap?)
    }
}

/// Two laps as one, with the doubts of both.
fn joined(first: Lap, second: Lap) -> Lap {
    Lap {
        elapsed: first.elapsed + second.elapsed,
        includes_launch: first.includes_launch || second.includes_launch,
        sm_mhz: first.sm_mhz.zip(second.sm_mhz).map(|(a, b)| a.min(b)),
        ..second
    }
}
