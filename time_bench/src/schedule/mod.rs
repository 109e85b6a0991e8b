//! Who takes the next turn, and when to stop. Samplers tell it the time; it reads no clock.

pub(crate) mod live;
mod plan;
mod spin;
mod steadiness;
pub(crate) mod stopping;
mod stretch;
#[cfg(test)]
mod tests;
mod trials;
mod turns;
mod warm_up;

pub(crate) use plan::{Limits, MAX_SAMPLES, MIN_SAMPLES, Plan, Timings};
pub(crate) use spin::spin;
pub(crate) use turns::run;
