//! Puts a lap of the stopwatch into a sample.

use time_bench::Recorder;

use crate::cuda::Lap;

/// Flags, which only the samples that they apply to have. The warnings have the same names.
pub(super) const THROTTLED: &str = "gpu_throttled";
pub(super) const LAUNCH_INCLUDED: &str = "launch_included";
pub(super) const SM_MHZ: &str = "sm_mhz";

/// A clock below this share of its own best has moved. The card's rated clock is no yardstick,
/// since a locked clock is below it and gives the steadiest figures.
pub(super) const STEADY: f64 = 0.9;

/// Gives the current phase the lap's time and its metrics. The lap moved `bytes` in all.
pub fn record_lap(rec: &mut Recorder, lap: Lap, bytes: Option<f64>) {
    rec.set_elapsed(lap.elapsed);
    if lap.includes_launch {
        rec.metric(LAUNCH_INCLUDED, 1.0);
    }
    if let Some(mhz) = lap.sm_mhz {
        rec.metric(SM_MHZ, mhz);
        if mhz < STEADY * lap.fastest_mhz {
            rec.metric(THROTTLED, 1.0);
        }
    }
    if let (Some(bytes), Some(peak)) = (bytes, lap.peak_gb_per_s)
        && !lap.elapsed.is_zero()
    {
        let gb_per_s = bytes / lap.elapsed.as_nanos() as f64;
        rec.metric("share_of_peak", gb_per_s / peak);
    }
}
