//! Micro-benchmarks in cycles per operation, alone or on every CPU at once, with comparisons
//! that hold on noisy machines.
//!
//! A **loop function** times its own loop with a [`Recorder`]. A [`Bench`] calls it until it has
//! enough samples, and returns a [`Report`].
//!
//! ```
//! use std::hint::black_box;
//! use time_bench::Bench;
//!
//! let report = Bench::new("sqrt").run(|rec| rec.iter(|| black_box(2.0_f64).sqrt()))?;
//! println!("{report}");
//! # Ok::<(), time_bench::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | write a `cargo bench` target | [`main`] |
//! | time one thread | [`Bench::run`], [`Bench::run_steps`] |
//! | time every CPU at once | [`Bench::run_concurrent`], [`Bench::run_scaling`] |
//! | compare two versions in one process | [`Bench::compare`], [`Bench::compare_concurrent`] |
//! | get percentiles of single operations | [`Bench::latency`] |
//! | load it as production does | [`Bench::rate`], [`Bench::think_time`], [`Bench::threads_per_cpu`] |
//! | compare saved runs, and gate on them | [`Report::between`], [`Report::gate`] |
//! | count allocations | [`CountingAllocator`] |
//!
//! What was estimated is labelled ([`CyclesSource`]), what was not measured is `None`, and what
//! is doubtful carries a [`Warning`]. It runs on x86-64 and aarch64, and needs neither root nor a
//! PMU. Linux has every feature; macOS and Windows count no events, and macOS pins no threads.
//!
//! The result types implement `Default` for the library's own use. That is
//! not part of its interface: go through [`Report::to_json`] and [`Report::from_json`].
#![deny(missing_docs, missing_debug_implementations)]

mod analysis;
mod format;
mod harness;
mod measure;
mod model;
mod run;
mod schedule;
mod stats;
mod sys;

pub use format::Format;
pub use harness::{Suite, main};
pub use measure::{Recorder, Stamp, Worker};
pub use model::{
    Comparison, ConcurrentRun, Cost, Counter, CpuSet, CyclesSource, Error, ErrorKind, Estimate,
    InstructionsSource, Latency, LoopResult, Machine, Record, Report, RoleSummary, Row, TailChange,
    UntrainedChange, Verdict, Warning,
};
pub use run::{Bench, Compare, CompareConcurrent};
pub use sys::allocator::CountingAllocator;
pub use sys::signal::{catch_interrupts, interrupted};

/// For the `time_bench` command, `time_bench_criterion` and `swap_bench`, which are released
/// together with this library. Not for others: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::analysis::gate::{Gate, check_measured};
    pub use crate::analysis::grouping::grouped;
    pub use crate::analysis::mismatch::check_poolable;
    pub use crate::analysis::missing::note_missing_shards;
    pub use crate::format::destination::replace_file;
    #[cfg(feature = "html")]
    pub use crate::format::html::html_page;
    pub use crate::format::json::{holds_a_saved_run, read_limited, read_stdin_limited};
    pub use crate::format::kernel::KernelLog;
    pub use crate::format::lines::{bencher_line, decimal};
    pub use crate::format::number::{change, change_range, exact, share, time};
    pub use crate::format::repetitions::by_process_or_sample;
    pub use crate::format::{grouped_warnings, plain, write_stderr, write_stdout};
    pub use crate::harness::{
        Arguments, Attribution, Build, Compared, Dialect, Effort, Layouts, OpenSuite, Profiles,
        Target, Versus, exit_code, interruption, join_compared, list, percentage, profile,
        run_as_command, timeout,
    };
    pub use crate::model::{FunctionChange, FunctionUnit, Profile, Shard, Site, WorkerTrace};
    pub use crate::stats::{mean, median, random::Random, student::critical_value, variance};
    pub use crate::sys::cgroup::{cgroup_huge_room, cgroup_room};
    pub use crate::sys::exit::at_end;
    pub use crate::sys::setting::read_setting;

    /// Calls a loop function once, for one operation, and keeps no figure.
    pub fn call_once(
        function: &mut dyn FnMut(&mut crate::Recorder) -> crate::LoopResult,
    ) -> Result<(), crate::Error> {
        crate::Recorder::call_once(function)
    }

    /// Has `iter_with` and its like keep no more than this many inputs alive.
    pub fn limit_batch(recorder: &mut crate::Recorder, inputs: u64) {
        recorder.limit_batch(inputs);
    }

    /// Has calibration aim at samples of at least this length.
    pub fn with_long_samples(mut bench: crate::Bench, each: std::time::Duration) -> crate::Bench {
        bench.least_sample = each;
        bench
    }

    /// Adds a warning about the rows of one name and step.
    pub fn warn_about(report: &mut crate::Report, name: &str, step: u64, kind: &str, why: String) {
        report.add_warnings([crate::Warning::about(
            name,
            step,
            crate::model::Kind::named(kind),
            why,
        )]);
    }

    /// The addresses that `row` ran, in a report made by [`profile`].
    pub fn profile_of(row: &crate::Row) -> Option<&Profile> {
        row.raw.profile.as_ref()
    }

    /// The JSON of each shared cache line in `report`. `None` if nobody looked for them.
    pub fn shared_lines_in(report: &crate::Report) -> Option<Vec<&str>> {
        let lines = report.0.shared_lines.as_ref()?;
        Some(lines.iter().map(|line| line.0.as_str()).collect())
    }

    /// The benchmark, arm, role and phase of `row`, on one line.
    pub fn role_label(row: &crate::Row) -> String {
        crate::model::Key::of_role_in(row).label()
    }

    /// The benchmark and arm of `row`, with its number of workers.
    pub fn team_label(row: &crate::Row) -> String {
        crate::model::Key::of_row(row).team().label()
    }

    /// The same for a comparison.
    pub fn comparison_label(comparison: &crate::Comparison) -> String {
        crate::model::Key::of_comparison(comparison).label()
    }

    /// The JSON of each entry under the key `history`.
    pub fn history_of(report: &crate::Report) -> Option<Vec<&str>> {
        Some(
            report
                .0
                .history
                .as_ref()?
                .iter()
                .map(|entry| &*entry.0)
                .collect(),
        )
    }

    /// Each entry must be valid JSON.
    pub fn set_history(report: &mut crate::Report, entries: Vec<String>) {
        report.0.history = Some(
            entries
                .into_iter()
                .map(crate::model::codec::Verbatim)
                .collect(),
        );
    }
}
