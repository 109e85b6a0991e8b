//! Taking samples: the stopwatch, and the samplers that call loop functions with it.

mod barrier;
mod batch_size;
mod batches;
mod calling;
mod collector;
mod contention;
pub(crate) mod inspect;
mod iter;
mod iter_async;
mod laps;
mod latency;
mod meetings;
mod member;
mod meter;
mod overlap;
mod pacer;
mod pacing;
mod readings;
mod recorder;
mod refills;
mod sampler;
mod stamp;
mod team;
mod this_thread;
mod trials;

// Named here so that the loom check can give `meetings` its own.
use std::sync::atomic as atomics;

pub(crate) use calling::Instruments;
pub(crate) use collector::Harvest;
pub(crate) use recorder::LoopFunction;
pub use recorder::Recorder;
pub(crate) use sampler::{Sampler, Timing, Turn, Unprepared};
pub use stamp::Stamp;
pub use team::Worker;
pub(crate) use team::{SetUp, Team, WorkerFunction};
pub(crate) use this_thread::ThisThread;
