//! The one suite of this process, which every `Criterion` adds to.
//!
//! Groups are functions without arguments, and a `main` may be written by hand. So the suite is
//! global, begins when it is first needed, and ends with the program at the latest.

use std::collections::HashSet;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use time_bench::internal::{OpenSuite, at_end, write_stderr};
use time_bench::{Bench, Error, Report};

use crate::filter::BenchmarkFilter;
use crate::flags::{self, Translation};
use crate::id::FullName;
use crate::tools;

static PROGRAM: Mutex<Option<Program>> = Mutex::new(None);

struct Program {
    suite: OpenSuite,
    names: HashSet<String>,
    notes: HashSet<String>,
}

fn lock() -> MutexGuard<'static, Option<Program>> {
    PROGRAM.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the program does with its command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CommandLine {
    HandsItOver,
    /// It never called `configure_from_args`, so it may have arguments of its own.
    KeepsIt,
}

/// Begins the suite, unless it has begun. Ends the process if there is nothing more to do.
pub(crate) fn begin(command_line: CommandLine) {
    static BEGUN: Once = Once::new();
    BEGUN.call_once(|| match open(command_line) {
        Ok(Some(program)) => {
            *lock() = Some(program);
            at_end(finish_at_exit);
        }
        Ok(None) => std::process::exit(0),
        Err(error) => std::process::exit(report(Err(error)).into()),
    });
}

fn open(command_line: CommandLine) -> Result<Option<Program>, Error> {
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    // Cargo and `time_bench` pass `--bench`, so the arguments beside it are meant for a harness.
    if command_line == CommandLine::KeepsIt && !args.iter().any(|arg| arg == "--bench") {
        args = vec!["--bench".into()];
        // In a `#[test]`, a fresh process would run all the other tests too.
        if std::thread::current().name() != Some("main") {
            args.push("--processes=1".into());
        }
    }
    let Translation {
        args,
        dialect,
        request,
        notes,
    } = flags::translate(args)?;
    tools::begin(request);
    let Some(suite) = OpenSuite::begin(args, &dialect)? else {
        return Ok(None);
    };
    let mut program = Program {
        suite,
        names: HashSet::new(),
        notes: HashSet::new(),
    };
    for note in notes {
        program.note(note);
    }
    Ok(Some(program))
}

/// Prints the error, if there is one, and gives its exit code.
fn report(outcome: Result<(), Error>) -> u8 {
    let Err(error) = outcome else { return 0 };
    write_stderr(format_args!("error: {error}"));
    error.exit_code()
}

fn finish_at_exit(is_failing: bool) -> u8 {
    // Another thread may be in the middle of a benchmark.
    let Some(program) = PROGRAM
        .try_lock()
        .ok()
        .and_then(|mut program| program.take())
    else {
        return 0;
    };
    if is_failing {
        program.suite.abandon();
        return 0;
    }
    report(program.suite.finish())
}

/// The whole `main` of a benchmark program.
pub fn runner(groups: &[&dyn Fn()]) {
    begin(CommandLine::HandsItOver);
    for group in groups {
        run_target("a group", &mut || group());
    }
    let program = lock().take();
    match program.map(|program| report(program.suite.finish())) {
        None | Some(0) => {}
        Some(code) => std::process::exit(code.into()),
    }
}

/// Calls a function that adds benchmarks. If its set-up panics the run fails, and goes on.
pub fn run_target(name: &str, target: &mut dyn FnMut()) {
    if (lock().as_ref()).is_some_and(|program| program.suite.is_given_up()) {
        return;
    }
    if let Err(payload) = catch_unwind(AssertUnwindSafe(target))
        && let Some(program) = &mut *lock()
    {
        program.suite.note_panic(name, &*payload);
    }
}

/// What a `Criterion` was told in code, as far as the suite must know it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wishes {
    pub filter: BenchmarkFilter,
    pub has_profiler: bool,
    pub measurement_time: Option<std::time::Duration>,
    pub output_directory: Option<PathBuf>,
    /// About settings that are not honoured.
    pub notes: Vec<String>,
}

/// Adds a benchmark, which runs at once if it is selected. `run` is told whether only to test it.
pub(crate) fn add(
    name: FullName,
    wishes: &Wishes,
    run: &mut dyn FnMut(Bench, bool) -> Result<Report, Error>,
) {
    begin(CommandLine::KeepsIt);
    let Some(program) = &mut *lock() else {
        return write_stderr(format_args!("error: {name} was added after the run ended"));
    };
    let name = program.unique(name);
    tools::note_benchmark(&name, wishes.output_directory.as_deref());
    if !program.suite.has_filter() && !wishes.filter.accepts(&name.to_string()) {
        return;
    }
    for note in &wishes.notes {
        program.note(note.clone());
    }
    if wishes.has_profiler && program.suite.is_profiled() {
        program.note("with_profiler's hooks are not called; use `time_bench profile`".into());
    }
    let only_tests = program.suite.only_tests();
    (program.suite.suite()).add(name.bench(), |bench| run(bench, only_tests));
}

impl Program {
    /// criterion lets benchmarks share a name, and we tell rows apart by theirs.
    fn unique(&mut self, name: FullName) -> FullName {
        let mut candidate = name.clone();
        for number in 2.. {
            if self.names.insert(candidate.to_string()) {
                break;
            }
            candidate = name.numbered(number);
        }
        candidate
    }

    /// Says something once, and not again in each further process.
    fn note(&mut self, note: String) {
        if self.suite.leads() && !self.notes.contains(&note) {
            write_stderr(format_args!("note: {note}"));
            self.notes.insert(note);
        }
    }
}
