//! A core can stay shared for minutes, so the waiting of a whole process is bounded, and not just
//! that of each run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::measure::Sampler;
use crate::model::Error;
use crate::schedule::{self, Plan, Timings};

const WAITING_NS: u64 = 1_500_000_000;
const WAITING_NS_A_RUN: u64 = 2_000_000;

static LEFT_NS: AtomicU64 = AtomicU64::new(WAITING_NS);

/// Runs the scheduler, with no more patience than is left.
pub(super) fn run(
    plan: &Plan,
    samplers: &mut [&mut dyn Sampler],
    when_warm: &mut dyn FnMut(),
) -> Result<Vec<Timings>, Error> {
    let (mut plan, left_ns) = (*plan, LEFT_NS.load(Relaxed));
    plan.patience_ns = plan.patience_ns.min(left_ns as f64);
    let timings = schedule::run(&plan, samplers, when_warm)?;
    let left_ns = left_ns.saturating_sub(timings[0].waited_ns as u64);
    LEFT_NS.store(WAITING_NS.min(left_ns + WAITING_NS_A_RUN), Relaxed);
    Ok(timings)
}
