//! The driver's two plans: repeats of one build, and pairs of two.

mod findings;
mod long_run;
mod pairing;
mod pairs;
mod repeats;

pub(super) use findings::{Scope, compared};
pub(super) use pairing::layouts_of;
pub use pairs::Effort;
pub(super) use pairs::Pairs;
pub(super) use repeats::{Repeats, report_of};
