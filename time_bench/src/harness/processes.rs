//! A suite that only fresh processes measure: several in full, or one that a timeout can end.

use std::time::{Duration, Instant};

use super::build::Build;
use super::keeper::Keeper;
use super::options::Options;
use super::program::{Launch, Program};
use super::progress::Progress;
use super::repeats::{self, Original};
use super::suite::joined;
use crate::format::{first_figures, write_stderr};
use crate::model::{Error, ErrorKind, Kind, Report, Warning};
use crate::run::protocol::{Manner, Outcome, Trim};

/// Waiting for a calm core gets one part in this many of a timeout, so that it fails nothing.
const TIMEOUT_PARTS: u32 = 4;

/// What a suite's processes measured.
#[derive(Default)]
pub(super) struct SuiteRun {
    pub report: Report,
    /// The benchmarks that were measured, and those of them that a fresh process cannot repeat.
    pub ids: Vec<String>,
    pub unrepeatable: Vec<String>,
    /// What a process spends outside its benchmarks, if that is known.
    pub start_up: Duration,
}

/// What one process measured, and the warnings about what it did not.
#[derive(Default)]
struct Pass {
    originals: Vec<Original>,
    gaps: Vec<Warning>,
}

impl Pass {
    fn report(&self) -> Report {
        let reports = self.originals.iter().map(|one| one.report.clone());
        joined(reports, &self.gaps)
    }
}

/// Each process runs the whole suite, so that one benchmark's processes are spread out in time.
/// `None` if no benchmark is selected.
pub(super) fn run(options: &Options, keeper: &mut Keeper) -> Result<Option<SuiteRun>, Error> {
    let build = Build {
        name: std::env::args_os().next(),
        ..Build::at(&std::env::current_exe()?)?
    };
    let mut program = Program::open(build, options.for_child(), None, options.timeout)?;
    if program.ids.is_empty() {
        return Ok(None);
    }
    let shards = options.shard.map(|shard| shard.of_suite(program.ids.len()));
    let mut run = SuiteRun {
        start_up: program.start_up,
        ..SuiteRun::default()
    };
    for (place, id) in program.ids.iter().enumerate() {
        run.ids
            .extend(options.is_in_shard(place).then(|| id.clone()));
    }
    let pooled = |passes: &[Pass]| {
        let mut report = Report::pool(passes.iter().map(Pass::report));
        report.0.shards.clone_from(&shards);
        report
    };
    let (count, mut passes) = (options.processes.unwrap_or(1), Vec::new());
    for number in 0..count {
        let mut pass = Pass::default();
        let passed = pass.fill(&mut program, &run.ids, number, options);
        run.ids = pass.originals.iter().map(|one| one.id.clone()).collect();
        passes.push(pass);
        match passed {
            Err(error) if error.kind() == ErrorKind::Interrupted => break,
            passed => passed?,
        }
        keeper.checkpoint(|| pooled(&passes));
    }
    if options.processes.is_none() && !crate::sys::signal::interrupted() {
        let Pass { originals, gaps } = passes.remove(0);
        let reports;
        (reports, run.unrepeatable) =
            repeats::run(Ok(program), originals, run.start_up, options.quiet);
        run.report = joined(reports, &gaps);
        run.report.0.shards = shards;
    } else {
        run.report = pooled(&passes);
    }
    // As when a filter names a step that its benchmark lacks.
    let is_blank = run.report.results().is_empty() && run.report.warnings().is_empty();
    Ok((!is_blank || run.ids.is_empty()).then_some(run))
}

impl Pass {
    /// Runs each of `ids` in the process of this number.
    fn fill(
        &mut self,
        program: &mut Program,
        ids: &[String],
        number: usize,
        options: &Options,
    ) -> Result<(), Error> {
        let launch = Launch {
            number,
            ..Launch::default()
        };
        let manner = options.timeout.map_or(Manner::Alone, |timeout| {
            Manner::Trimmed(Trim {
                patience_ns: (timeout / TIMEOUT_PARTS).as_nanos().min(u64::MAX.into()) as u64,
                ..Trim::default()
            })
        });
        for id in ids {
            let text = format!("process {}: {id}", number + 1);
            let progress = (!options.quiet).then(|| Progress::show(&text));
            let began = Instant::now();
            let done = program.run(id, manner, launch)?;
            let took = began.elapsed();
            drop(progress);
            match done.outcome {
                Outcome::Measured(contents) => {
                    let report = Report(*contents);
                    if number == 0 && !options.quiet {
                        Progress::keep(&first_figures(&report));
                    }
                    let sampling_ns: f64 = done.stages.iter().map(|stage| stage.elapsed_ns).sum();
                    self.originals.push(Original {
                        id: id.clone(),
                        report,
                        set_up: took.saturating_sub(Duration::from_nanos(sampling_ns as u64)),
                        took,
                    });
                }
                Outcome::Skipped(reason) => {
                    (self.gaps).push(Warning::about(id, 0, Kind::Skipped, reason));
                }
                Outcome::Failed(reason) => self.fail(id, &reason),
                Outcome::NotFound => self.fail(id, super::program::NOT_FOUND),
            }
            if options.fail_fast && self.gaps.iter().any(|gap| gap.kind == Kind::Failed) {
                break;
            }
        }
        program.release()
    }

    fn fail(&mut self, id: &str, reason: &str) {
        write_stderr(format_args!("error: {id}: {reason}"));
        (self.gaps).push(Warning::about(id, 0, Kind::Failed, reason));
    }
}
