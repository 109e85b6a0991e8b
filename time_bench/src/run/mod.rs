//! [`Bench`] and its runners: each picks samplers, and hands them to the scheduler. None prints.

mod allowance;
mod bench;
mod concurrent;
mod concurrent_arms;
mod inspection;
mod paired;
mod parent;
mod parts;
mod planning;
pub(crate) mod protocol;
mod report;
mod settings;
mod single;
mod sweep;
mod task;

pub use bench::Bench;
pub use concurrent_arms::CompareConcurrent;
pub(crate) use inspection::not_counted;
pub use paired::Compare;
pub(crate) use parent::Parent;
pub(crate) use parts::Parts;
pub(crate) use settings::Settings;
pub(crate) use task::{EndProgram, Task, lock};
