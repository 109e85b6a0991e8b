//! Runs benchmarks that were written for criterion 0.3 to 0.8 on [`time_bench`]. The only edit is
//! in `Cargo.toml`:
//!
//! ```toml
//! [dev-dependencies]
//! criterion = { package = "time_bench_criterion", git = "…" }
//! ```
//!
//! ```
//! # use time_bench_criterion as criterion;
//! use criterion::{Criterion, criterion_group, criterion_main};
//!
//! fn parsing(c: &mut Criterion) {
//!     c.bench_function("u32", |b| b.iter(|| std::hint::black_box("1234").parse::<u32>()));
//! }
//!
//! criterion_group!(benches, parsing);
//! criterion_main!(benches);
//! ```
//!
//! The program then takes the flags of [`time_bench::main`] as well as criterion's, and works with
//! `time_bench versus` and `time_bench profile`. `docs/criterion.md` has the main differences, and
//! each call here says what it does. The finer points follow.
//!
//! # Running
//!
//! - Set-up outside the benchmarks' functions runs once in each process. The dearer it is, the fewer
//!   processes a run adds. If it takes over a second for each selected benchmark, the run keeps to
//!   one and warns `one_process`.
//! - Of several loops in one function, the last is measured. A repeated name gets ` #2`.
//! - Filters are regular expressions without Unicode classes such as `\p{L}`. There may be several.
//! - `--measurement-time` is our `--time`, and `--discard-baseline` our `--no-baseline`. `--quick`,
//!   `--noplot`, `--verbose` and `--color` are ignored.
//! - The features `async_tokio`, `async_futures`, `async_smol` and `async_std` add their executors,
//!   and `html_reports` adds `--output html`. criterion's other features change nothing.
//!
//! # Lines for other tools
//!
//! Under `--output-format`, a name is cut to 100 bytes as criterion cuts it. `bencher` gives the
//! median and the longer side of its 95% interval, where criterion gives a standard deviation. It has
//! decimals, which old releases of github-action-benchmark do not read. `criterion` gives the median
//! between the ends of that interval.
//!
//! # Figures for critcmp
//!
//! A run writes `benchmark.json` and `estimates.json` for each benchmark, and removes the samples
//! that criterion left beside them. They go to the first of [`Criterion::output_directory`],
//! `$CRITERION_HOME`, `$CARGO_TARGET_DIR/criterion`, and `criterion` in cargo's target folder.
//!
//! - The mean, the median and the median's interval are those of the table.
//! - The standard deviation and the median deviation are those between the run's processes, or
//!   between stretches of its only one. The standard errors and the other intervals come from
//!   resampling those. There is no slope.
//! - A benchmark that fails, or has only one sample, loses its earlier figures under that baseline.
//! - A failed gate or Ctrl-C replaces `new` alone. `--discard-baseline` writes nothing.
//! - Under `--timeout`, or `--processes` above 1, the program runs once more to list its benchmarks.
#![deny(missing_docs, missing_debug_implementations)]

mod async_bencher;
pub mod async_executor;
mod bencher;
mod criterion;
mod custom;
mod filter;
mod flags;
mod group;
mod id;
mod legacy;
mod macros;
pub mod measurement;
pub mod profiler;
mod program;
mod settings;
mod tools;

pub use async_bencher::AsyncBencher;
pub use bencher::Bencher;
pub use criterion::Criterion;
pub use filter::BenchmarkFilter;
pub use group::BenchmarkGroup;
pub use id::{BenchmarkId, IntoBenchmarkId};
pub use legacy::{Benchmark, BenchmarkDefinition, Fun, ParameterizedBenchmark};
pub use settings::{
    AxisScale, Baseline, BatchSize, PlotConfiguration, PlottingBackend, SamplingMode, Throughput,
};
pub use std::hint::black_box;

// For the macros, and for `#![test_runner(criterion::runner)]`.
#[doc(hidden)]
pub use program::{run_target, runner};
