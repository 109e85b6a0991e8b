//! What the basic operations cost on this machine: the benchmarks of `time_bench run`.
//!
//! Each family is one file that uses only time_bench's public API, and can be read as an example.
//! Each case checks its own result, outside the timed part.
#![deny(missing_docs)]

mod basic;
mod core_to_core;
mod memory;
mod os;
mod pool;
mod queue;
mod support;
mod sync;

/// Adds every stock benchmark to `suite`, named `family/case`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     time_bench::main(time_bench_stock::register)
/// }
/// ```
pub fn register(suite: &mut time_bench::Suite) {
    basic::register(suite);
    sync::register(suite);
    memory::register(suite);
    queue::register(suite);
    pool::register(suite);
    os::register(suite);
    core_to_core::register(suite);
}
