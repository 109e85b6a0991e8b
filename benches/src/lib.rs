//! What the basic operations cost on this machine: the benchmarks of `time_bench run`.
//!
//! Each family is one file that uses only time_bench's public API, and can be read as an example.
//! Each case checks its own result, outside the timed part.
#![deny(missing_docs)]

mod basic;
mod support;

/// Adds every stock benchmark to `suite`, named `family/case`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     time_bench::main(time_bench_stock::register)
/// }
/// ```
pub fn register(suite: &mut time_bench::Suite) {
    basic::register(suite);
}
