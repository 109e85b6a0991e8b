//! What the families share.

use std::fmt::Debug;

use time_bench::LoopResult;

/// Fails the benchmark unless `found` is what was expected.
pub fn check<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> LoopResult {
    if found == expected {
        return Ok(());
    }
    Err(format!("{what}: found {found:?}, expected {expected:?}").into())
}
