//! The four timed steps that every loop function over a buffer is made of.

use std::thread;
use std::time::{Duration, Instant};

use time_bench::Recorder;

use super::Buffer;
use super::finding::{self, Finding};
use crate::cuda::Lap;
use crate::error::{Error, ErrorKind, Result};
use crate::pattern::Pattern;
use crate::size::MIB;
use crate::swap::{Costs, SWAP_IN_RETRIED, Swappable};
use crate::timing::record_lap;

/// The waits before each new attempt at a swap-in that found the card full.
const RETRY_WAITS_MS: [u64; 3] = [10, 100, 1000];

/// Each step goes into the current phase, and returns the time that it took. The recorder is
/// paused before it and after it. They are for the command too; see [`crate::internal`].
#[doc(hidden)]
impl Buffer {
    pub fn fill_step(&mut self, rec: &mut Recorder, pattern: Pattern) -> Result<Duration> {
        self.make_ready()?;
        let mut subject = self.subject.enter_mut()?;
        let (on_device, on_host) = timed(rec, self.len, || subject.fill(pattern))?;
        Ok(record_device_time(rec, on_device, self.len).unwrap_or(on_host))
    }

    pub fn out_step(&mut self, rec: &mut Recorder) -> Result<Duration> {
        // Timing a swap that has nothing to move would give a wrong number.
        self.make_ready()?;
        let len = self.len;
        let mut subject = self.begin_swap_out()?;
        let buffer = subject.buffer();
        let free_before = free_bytes(rec, buffer)?;
        let (costs, elapsed) = timed(rec, len, || buffer.swap_out())?;
        costs.record(rec);
        let freed = free_bytes(rec, buffer)? as f64 - free_before as f64;
        rec.metric("freed_mib", freed / MIB as f64);
        Ok(elapsed)
    }

    pub fn in_step(&mut self, rec: &mut Recorder) -> Result<Duration> {
        let mut subject = self.subject.enter_mut()?;
        let (costs, elapsed) = match self.is_out {
            true => timed_patiently(rec, self.len, || subject.buffer().swap_in())?,
            // A planted fault has skipped it, and the other workers must still be met.
            false => timed(rec, self.len, || Ok(Costs::default()))?,
        };
        self.is_out = false;
        costs.record(rec);
        Ok(elapsed)
    }

    pub fn verify_step(
        &self,
        rec: &mut Recorder,
        pattern: Pattern,
    ) -> Result<(Option<Finding>, Duration)> {
        self.make_ready()?;
        let subject = self.subject.enter()?;
        let ((damage, on_device), on_host) = timed(rec, self.len, || subject.verify(pattern))?;
        let elapsed = record_device_time(rec, on_device, self.len).unwrap_or(on_host);
        Ok((
            finding::examine(&**subject, self.len, pattern, damage)?,
            elapsed,
        ))
    }
}

/// Runs `work` over `len` bytes with the timer on. Workers meet first, so that they begin together.
fn timed<T>(
    rec: &mut Recorder,
    len: usize,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Duration)> {
    rec.set_bytes(len as u64);
    rec.meet();
    let (outcome, elapsed) = with_timer_on(rec, work);
    Ok((outcome?, elapsed))
}

/// The same for a swap-in. Another process may take the memory while we are out, and soon give it
/// back, so it is tried again. The waits are of our own choosing, and are not timed.
fn timed_patiently<T>(
    rec: &mut Recorder,
    len: usize,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<(T, Duration)> {
    let (mut outcome, mut elapsed) = timed(rec, len, || Ok(attempt()))?;
    let mut retries = 0;
    for wait in RETRY_WAITS_MS {
        if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::OutOfMemory) {
            break;
        }
        sleep(Duration::from_millis(wait))?;
        let (again, more) = with_timer_on(rec, &mut attempt);
        (outcome, elapsed, retries) = (again, elapsed + more, retries + 1);
    }
    if retries > 0 {
        rec.metric(SWAP_IN_RETRIED, f64::from(retries));
    }
    Ok((outcome?, elapsed))
}

fn with_timer_on<T>(rec: &mut Recorder, work: impl FnOnce() -> T) -> (T, Duration) {
    rec.resume();
    let start = Instant::now();
    let outcome = work();
    let elapsed = start.elapsed();
    rec.pause();
    (outcome, elapsed)
}

fn record_device_time(rec: &mut Recorder, lap: Option<Lap>, len: usize) -> Option<Duration> {
    let lap = lap?;
    record_lap(rec, lap, Some(len as f64));
    Some(lap.elapsed)
}

/// Workers may share a card, so each reads its gauge only once all have finished the phase.
fn free_bytes(rec: &mut Recorder, buffer: &dyn Swappable) -> Result<usize> {
    rec.meet();
    buffer.free_bytes()
}

/// Sleeps, but not through Ctrl-C.
pub fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    while !time_bench::interrupted() {
        match duration.checked_sub(start.elapsed()) {
            Some(left) if !left.is_zero() => thread::sleep(left.min(Duration::from_millis(50))),
            _ => return Ok(()),
        }
    }
    Err(Error::interrupted())
}

#[cfg(test)]
mod tests {
    use time_bench::Bench;

    use super::*;

    #[test]
    fn the_waits_for_a_full_card_pass_outside_the_swap_in() {
        let (mut wall, mut returned) = (Duration::ZERO, Duration::ZERO);
        let bench = Bench::new("in").loops(1).samples(1).warm_up(0).waits();
        let report = bench.run(|rec| {
            let (start, mut attempts) = (Instant::now(), 0);
            rec.start();
            rec.pause();
            ((), returned) = timed_patiently(rec, 1, || {
                attempts += 1;
                match attempts {
                    ..3 => Err(Error::out_of_memory("full")),
                    _ => Ok(()),
                }
            })?;
            rec.stop(1);
            wall = start.elapsed();
            Ok(())
        });
        let report = report.unwrap();
        let sample = &report.results()[0].records()[0];
        assert_eq!(sample.metric(SWAP_IN_RETRIED), Some(2.0));
        for timed in [returned, Duration::from_nanos(sample.ns() as u64)] {
            assert!(wall >= timed + Duration::from_millis(100), "{timed:?}");
        }
    }
}
