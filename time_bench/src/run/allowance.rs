//! What all the runs of a process have spent. A core can stay shared for minutes, so the waiting
//! of a whole suite is bounded, and not just that of each run.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::measure::Sampler;
use crate::model::Error;
use crate::schedule::{self, Plan, Timings};

const WAITING_NS: f64 = 1.5e9;
const WAITING_NS_A_RUN: f64 = 2e6;

struct Ledger {
    waiting_left_ns: f64,
    scheduled: Duration,
}

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    waiting_left_ns: WAITING_NS,
    scheduled: Duration::ZERO,
});

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The time in all runners' warm-up and samples so far. The rest of a benchmark's time is set-up.
pub(crate) fn scheduled_time() -> Duration {
    ledger().scheduled
}

/// Runs the scheduler, with no more patience than is left.
pub(super) fn run(plan: &Plan, samplers: &mut [&mut dyn Sampler]) -> Result<Vec<Timings>, Error> {
    let patience_ns = plan.patience_ns.min(ledger().waiting_left_ns);
    let began = Instant::now();
    let all_timings = schedule::run(
        &Plan {
            patience_ns,
            ..*plan
        },
        samplers,
    )?;
    let mut ledger = ledger();
    ledger.scheduled += began.elapsed();
    let left_ns = (ledger.waiting_left_ns - all_timings[0].waited_ns).max(0.0);
    ledger.waiting_left_ns = (left_ns + WAITING_NS_A_RUN).min(WAITING_NS);
    Ok(all_timings)
}
