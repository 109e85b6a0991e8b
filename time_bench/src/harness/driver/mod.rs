//! The one driver of child processes. A plan says what to run next, and the driver runs it,
//! keeps the samples, and decides what each failure means.

mod benchmark;
mod build;
mod child;
mod failure;
mod pair;
mod process;
mod program;
mod rounds;

pub(super) use benchmark::{Benchmark, NEW, OLD, Pairing, Side};
pub use build::{Arguments, Build, Layouts};
pub(super) use child::Child;
pub(super) use failure::{Stop, TWINS, overran};
pub(super) use pair::SharedRun;
pub(super) use program::{Launch, Program};
pub(super) use rounds::{Driver, Plan, Programs, Step, Work};
