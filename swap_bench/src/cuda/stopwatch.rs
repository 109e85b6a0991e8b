//! Times work on a stream by the device's clock, and keeps the cost of launching it out.
//!
//! An idle device records the first event at once, and then waits while the host launches the work.
//! So the `hold` kernel of `kernels/timing.cu` goes first, and blocks the stream until all is queued.
//! It gives up by itself after a while, so work that waits for the device cannot deadlock.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use super::host_memory::Shared;
use super::stream::Span;
use super::sys::Attribute;
use super::{Function, Gpu, Module, Queue, Stream};
use crate::error::Result;

/// Ten times what a full queue of launches takes, and far below any display's watchdog.
const LONGEST_HOLD_NS: u64 = 50_000_000;
/// Ten steps of the coarsest timer that a card has, which moves about once a microsecond.
const CLOCK_READING_NS: u64 = 10_000;

/// Laid out as `Signals` in `timing.cu`.
#[repr(C)]
#[derive(Default)]
struct Signals {
    released: AtomicU64,
    expired: AtomicU64,
    cycles: AtomicU64,
    nanoseconds: AtomicU64,
}

/// When the device may begin the work.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Once all of it is queued.
    Held,
    /// As it is launched, for work that waits for the device while it launches.
    AtOnce,
}

/// One timed stretch of work.
#[derive(Clone, Copy)]
pub struct Lap {
    /// From the event before the work to the event after it.
    pub elapsed: Duration,
    /// Whether the device was free to begin before all was queued.
    pub includes_launch: bool,
    /// How fast the multiprocessors ran just after the work.
    pub sm_mhz: Option<f64>,
    /// The fastest that they had run after any earlier lap of this stopwatch.
    pub fastest_mhz: f64,
    /// What the card's memory can do, where the driver says.
    pub peak_gb_per_s: Option<f64>,
}

/// Times whatever is queued on its stream.
pub struct Stopwatch {
    hold: Function,
    read_clock: Function,
    empty: Function,
    signals: Shared<Signals>,
    stream: Stream,
    fastest_mhz: AtomicU64,
    peak_gb_per_s: Option<f64>,
}

impl Stopwatch {
    /// Loads the kernels that timing needs.
    pub fn new(stream: Stream) -> Result<Self> {
        let gpu = stream.gpu();
        let module = Module::load(gpu, include_str!("../../kernels/timing.ptx"))?;
        Ok(Self {
            hold: module.function(c"hold")?,
            read_clock: module.function(c"read_clock")?,
            empty: module.function(c"empty")?,
            signals: Shared::new(gpu)?,
            fastest_mhz: AtomicU64::new(0),
            peak_gb_per_s: read_peak(gpu)?,
            stream,
        })
    }

    /// The stream that it times.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn peak_gb_per_s(&self) -> Option<f64> {
        self.peak_gb_per_s
    }

    pub fn l2_cache_bytes(&self) -> Result<usize> {
        self.stream.gpu().attribute(Attribute::L2CacheBytes)
    }

    /// Lets `work` queue copies and kernels, waits for them, and says how long they took.
    pub fn time<'env>(
        &'env self,
        start: Start,
        work: impl FnOnce(&Queue<'env>) -> Result<()>,
    ) -> Result<Lap> {
        let (signals, on_device) = (self.signals.on_host(), self.signals.on_device());
        signals.released.store(0, SeqCst);
        signals.expired.store(0, SeqCst);
        // Made first, as the driver may wait for the device when it allocates.
        let span = Span::new(self.stream.gpu())?;
        self.stream.scope(|queue| {
            let release = Release(&signals.released);
            if start == Start::Held {
                // SAFETY: the kernel takes (signals, limit_ns).
                unsafe {
                    queue.launch(
                        &self.hold,
                        1,
                        1,
                        &[on_device.into(), LONGEST_HOLD_NS.into()],
                    )?
                };
            }
            span.record_around(queue, || work(queue))?;
            // SAFETY: the kernel takes (signals, span_ns).
            unsafe {
                queue.launch(
                    &self.read_clock,
                    1,
                    1,
                    &[on_device.into(), CLOCK_READING_NS.into()],
                )?
            };
            drop(release);
            Ok(())
        })?;
        let cycles = signals.cycles.load(SeqCst) as f64;
        let nanoseconds = signals.nanoseconds.load(SeqCst) as f64;
        let sm_mhz = (nanoseconds > 0.0).then(|| 1e3 * cycles / nanoseconds);
        let fastest_before = self
            .fastest_mhz
            .fetch_max(sm_mhz.unwrap_or(0.0) as u64, SeqCst);
        Ok(Lap {
            elapsed: span.wait()?,
            includes_launch: start == Start::AtOnce || signals.expired.load(SeqCst) != 0,
            sm_mhz,
            fastest_mhz: fastest_before as f64,
            peak_gb_per_s: self.peak_gb_per_s,
        })
    }

    /// Times so many launches of a kernel that does nothing.
    pub fn time_empty(&self, launches: u32) -> Result<Lap> {
        self.time(Start::Held, |queue| {
            // SAFETY: the kernel has no parameters.
            (0..launches).try_for_each(|_| unsafe { queue.launch(&self.empty, 1, 1, &[]) })
        })
    }
}

/// Ends the hold on every way out, so that an error or a panic need not wait for it to expire.
struct Release<'a>(&'a AtomicU64);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.store(1, SeqCst);
    }
}

fn read_peak(gpu: &Gpu) -> Result<Option<f64>> {
    let memory_ghz = gpu.attribute(Attribute::MemoryClockKhz)? as f64 / 1e6;
    let bus_bytes = gpu.attribute(Attribute::MemoryBusBits)? as f64 / 8.0;
    // The driver states the clock of every kind of memory as that of two transfers a cycle.
    let peak = 2.0 * memory_ghz * bus_bytes;
    // On a Jetson, that clock is not the memory's.
    let is_known = peak > 0.0 && !gpu.features().is_integrated;
    Ok(is_known.then_some(peak))
}
