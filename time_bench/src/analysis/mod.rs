//! From records to estimates, warnings and verdicts. Nothing here reads a clock.

mod analyse;
mod arms;
pub(crate) mod between;
mod by_process;
mod calm;
pub(crate) mod concurrent;
mod disturbances;
mod doubts;
pub(crate) mod gate;
pub(crate) mod grouping;
pub(crate) mod growth;
pub(crate) mod instructions;
pub(crate) mod latency;
pub(crate) mod layout;
pub(crate) mod limits;
mod load_doubts;
mod long_run;
mod merge;
pub(crate) mod mismatch;
pub(crate) mod missing;
mod process_pairs;
pub(crate) mod ranking;
mod repeated;
pub(crate) mod row;
mod stolen;
#[cfg(test)]
pub(crate) mod synthetic;
pub(crate) mod tails;
pub(crate) mod team_doubts;
mod team_rows;
mod team_samples;
pub(crate) mod unprepared;
mod verdict;

pub(crate) use analyse::analyse;
pub(crate) use calm::calm_of;
pub(crate) use grouping::grouped;
