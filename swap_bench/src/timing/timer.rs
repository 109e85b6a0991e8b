//! Runs a caller's kernels under time_bench.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fmt;

use time_bench::{Bench, Report};

use super::doubts::{add_doubts, warn_about};
use super::kernel::Kernel;
use super::sampler::{FLOOR_US, Rig, Sampler};
use crate::cuda::{Entered, Stream};
use crate::error::Result;

/// Below this many times the floor, more of a figure is the floor than is the kernel.
const NEAR_FLOOR: f64 = 2.0;

/// Times kernels on your own CUDA stream, by the device's clock.
///
/// The stream is held while your closure launches, so the host's cost of launching is left out. The
/// hold ends by itself after 50 ms, so a closure that waits for the GPU cannot deadlock: its samples
/// include that cost, and get the warning `launch_included`.
///
/// ```text
/// time = the event after the work − the event before it
/// ```
///
/// Nothing is subtracted. The metric `floor_us` is what a kernel that does nothing reads.
///
/// ```no_run
/// use cudarc::driver::CudaContext;
/// use swap_bench::{Kernel, KernelTimer};
/// use time_bench::Bench;
///
/// let stream = CudaContext::new(0)?.default_stream();
/// let mut data = stream.alloc_zeros::<u8>(1 << 28)?;
/// // SAFETY: `stream` outlives the timer.
/// let timer = unsafe { KernelTimer::on_stream(stream.cu_stream().cast()) }?;
///
/// let clear = Kernel::new(|| stream.memset_zeros(&mut data)).bytes(1 << 28);
/// println!("{}", timer.run(&Bench::new("clear"), clear)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct KernelTimer(Entered<Rig>);

impl KernelTimer {
    /// A timer for a `CUstream` or a `cudaStream_t`. Null is the default stream of the context that
    /// is current. The timer takes device memory of twice the size of the L2 cache.
    ///
    /// # Safety
    /// `stream` must be a stream of the CUDA driver, and it and its context must outlive the timer.
    pub unsafe fn on_stream(stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller makes the same promises, and no clone of the `Gpu` leaves the timer.
        let stream = unsafe { Stream::borrowed(stream)? };
        let gpu = stream.gpu().clone();
        Entered::new(Some(&gpu), || Rig::new(stream)).map(Self)
    }

    /// Measures one kernel, as [`Bench::run`] does a loop function.
    pub fn run(
        &self,
        bench: &Bench,
        kernel: Kernel<'_>,
    ) -> std::result::Result<Report, time_bench::Error> {
        let rig = self.0.enter()?;
        let mut sampler = Sampler::new(&rig, kernel);
        let report = bench.clone().waits().run(|rec| sampler.sample(rec))?;
        Ok(annotated(report, &rig))
    }

    /// Measures two or more named kernels in turns, as [`Bench::compare`] does. The first is the
    /// baseline, and each of the others gets a change and a verdict.
    pub fn compare<'a>(
        &self,
        bench: &Bench,
        kernels: impl IntoIterator<Item = (impl Into<String>, Kernel<'a>)>,
    ) -> std::result::Result<Report, time_bench::Error> {
        let rig = self.0.enter()?;
        let mut comparison = bench.clone().waits().compare();
        for (name, kernel) in kernels {
            let mut sampler = Sampler::new(&rig, kernel);
            comparison = comparison.arm(name, move |rec| sampler.sample(rec));
        }
        Ok(annotated(comparison.run()?, &rig))
    }
}

fn annotated(mut report: Report, rig: &Rig) -> Report {
    report.set_context("device", rig.gpu().description());
    if let Some(peak) = rig.stopwatch.peak_gb_per_s() {
        report.set_context("peak bandwidth", format!("{peak:.0} GB/s"));
    }
    add_doubts(&mut report);
    warn_about(&mut report, "near_floor", |row| {
        let floor_us = row.metric(FLOOR_US)?.median();
        // With nothing between the events, the row may have no time at all.
        let us = row.ns_per_op().map_or(0.0, |ns| ns.median() / 1e3);
        (us < NEAR_FLOOR * floor_us).then(|| {
            format!(
                "a kernel that does nothing reads {floor_us:.2} µs, which is most of this; give it \
                 more work, and check that it is launched on the timer's stream"
            )
        })
    });
    report
}

impl fmt::Debug for KernelTimer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelTimer").finish_non_exhaustive()
    }
}
