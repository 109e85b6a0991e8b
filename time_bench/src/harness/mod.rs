//! The `main` of a benchmark binary, after cargo's and libtest's conventions.

mod baseline;
mod cargo_target;
mod command;
mod driver;
mod explain;
mod fellow_targets;
mod files;
mod inspect;
mod invocation;
mod keeper;
mod measuring;
mod nearest_flag;
mod open_suite;
mod options;
mod plans;
mod progress;
mod results;
mod selection;
mod suite;
mod versus;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::format::write_stderr;
use crate::model::{CpuSet, Error};
use crate::run::Parent;
pub use driver::{Arguments, Build, Layouts};
pub use explain::{Attribution, Profiles};
pub use inspect::profile;
use invocation::Invocation;
pub use open_suite::{Dialect, OpenSuite};
use options::Options;
pub use options::{percentage, timeout};
pub use plans::Effort;
use suite::Mode;
pub use suite::Suite;
pub use versus::{Compared, Target, Versus, join_compared};

/// The whole `main` of a `harness = false` benchmark target.
///
/// It measures under `cargo bench`, and runs each benchmark once under `cargo test --benches` or
/// nextest. It takes libtest's filters and the flags of `time_bench run`; `--help` lists them.
/// After its own pass it starts the program again several times, so that the intervals cover the
/// differences between processes; `--processes 1` keeps it to one.
/// The exit code is 0 when done, 1 if a benchmark failed, 2 for bad usage and 130 after Ctrl-C.
///
/// ```toml
/// [[bench]]
/// name = "text"
/// harness = false
/// ```
///
/// ```
/// use std::hint::black_box;
/// use time_bench::Bench;
///
/// fn main() -> std::process::ExitCode {
///     time_bench::main(|suite| {
///         suite.bench("parse", || black_box("1234").parse::<u32>());
///         for size in [8, 4096] {
///             suite.add(Bench::new("copy").step(size).bytes(size), |bench| {
///                 let source = vec![1_u8; size as usize];
///                 bench.run(|rec| rec.iter(|| black_box(&source).clone()))
///             });
///         }
///     })
/// }
/// ```
pub fn main(define: impl FnOnce(&mut Suite)) -> ExitCode {
    let options = Options::parse(std::env::args_os().skip(1).collect());
    exit_code(options.and_then(|options| run(&options, Box::new(define))))
}

/// Runs a suite as `time_bench run ARGS`.
pub fn run_as_command(args: Vec<OsString>, define: fn(&mut Suite)) -> Result<(), Error> {
    let mut options = Options::parse([vec!["--bench".into()], args].concat())?;
    options.is_command = true;
    run(&options, Box::new(define))
}

/// The names that `filters` select.
pub fn list(filters: &[String], define: fn(&mut Suite)) -> Result<Vec<String>, Error> {
    let mut options = Options::default();
    options.selection.filters = filters.to_vec();
    let mut suite = Suite::new(&options, Mode::List);
    define(&mut suite);
    match suite.census.listed {
        none if none.is_empty() => Err(Error::usage(options.selection.no_match())),
        listed => Ok(listed),
    }
}

/// The error that ends a run after Ctrl-C.
pub fn interruption() -> Error {
    Error::interrupted()
}

/// Prints the error, if there is one, and gives its exit code.
pub fn exit_code(outcome: Result<(), Error>) -> ExitCode {
    outcome.map_or_else(
        |error| {
            write_stderr(format_args!("error: {error}"));
            error.exit_code().into()
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options, define: Box<dyn FnOnce(&mut Suite) + '_>) -> Result<(), Error> {
    if options.help {
        return options.print_help();
    }
    let parent = Parent::connect();
    let _confined = options.cpus.as_ref().map(CpuSet::confine).transpose()?;
    let mut invocation =
        Invocation::begin(options, parent, |report, format, _| report.print(format))?;
    if invocation.needs_suite() {
        define(&mut invocation.suite);
    }
    invocation.finish()
}
