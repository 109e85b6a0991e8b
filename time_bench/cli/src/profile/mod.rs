//! `time_bench profile`: where a benchmark's time and instructions go.

mod args;
mod folded;
mod functions;
mod hot_loop;
mod html;
mod json;
mod named;
mod tables;
mod text;

use time_bench::internal::{
    Arguments, Build, interruption, profile, profile_of, write_stderr, write_stdout,
};
use time_bench::{Error, Report, Warning};

use crate::base::build_with_debug_info;
use crate::sharing;
use crate::symbols::Symbols;
use args::Output;
pub use args::ProfileArgs;
use folded::{OPS_FOLDED, fold};
use hot_loop::ENOUGH_SNAPSHOTS;
use named::NamedProfile;

/// The others are about the timing, which a profile gives only in passing.
const SHOWN_KINDS: [&str; 9] = [
    "debug_build",
    "failed",
    "few_samples",
    "interrupted",
    "no_debug_info",
    "not_counted",
    "not_profiled",
    "optimised_away",
    "skipped",
];

pub fn run(args: &ProfileArgs) -> Result<(), Error> {
    if cfg!(not(target_os = "linux")) {
        return Err(Error::usage(
            "profile needs Linux. Here, run the benchmark with --profile-time under the system's \
             own profiler",
        ));
    }
    time_bench::catch_interrupts();
    match (&args.bench, args.operands.split_first()) {
        (None, Some((executable, filters))) => {
            profile_build(Build::at(executable.as_ref())?, filters, args)
        }
        _ => {
            let (built, _cache) = build_with_debug_info(&args.selection(), args.quiet)?;
            profile_build(built, &args.operands, args)
        }
    }
}

fn profile_build(build: Build, filters: &[String], args: &ProfileArgs) -> Result<(), Error> {
    let mut symbols = Symbols::default();
    let has_lines = symbols.check(&build.executable).map_err(Error::usage)?;

    let loops = args.loops.map(|loops| format!("--loops={loops}"));
    let arguments = Arguments {
        measuring: ["--bench".into()].into_iter().chain(loops).collect(),
        selecting: crate::args::selecting(args.exact, &args.skip, filters),
    };
    let Some(mut report) = profile(build.with(&arguments), args.time, args.quiet)? else {
        let filters = filters.join(" ");
        return Err(Error::usage(format!("no benchmark matches {filters:?}")));
    };
    if !has_lines {
        let message = "the program has no debug information, so there are no source lines or \
            inlined functions; use --bench NAME, or build it with `debug = 1`";
        report.warn(None, "no_debug_info", message);
    }
    if !args.time.is_zero() {
        warn_of_few_snapshots(&mut report);
    }
    print(&report, &mut symbols, args.output)?;

    if time_bench::interrupted() {
        Err(interruption())
    } else if report.warnings().iter().any(|w| w.kind() == "failed") {
        Err(Error::failed("a benchmark failed"))
    } else if report.results().iter().all(|row| profile_of(row).is_none()) {
        Err(Error::usage("nothing was profiled, for the reasons above"))
    } else {
        Ok(())
    }
}

fn warn_of_few_snapshots(report: &mut Report) {
    let mut names = Vec::new();
    for row in report.results().iter().filter(|row| row.phase().is_none()) {
        let snapshots = profile_of(row).map(|p| p.time.iter().map(|site| site.weight).sum::<f64>());
        if snapshots.is_some_and(|snapshots| snapshots < ENOUGH_SNAPSHOTS) {
            names.push(row.name().to_owned());
        }
    }
    for name in names {
        let message = "few snapshots fell inside timed spans, so the shares of time are rough; \
            raise --time, or --loops";
        report.warn(Some(&name), "few_samples", message);
    }
}

fn print(report: &Report, symbols: &mut Symbols, output: Output) -> Result<(), Error> {
    let profiles = NamedProfile::all(report.results(), symbols);
    let sharings = sharing::in_rows(report.results(), symbols);
    let is_shown = |warning: &&Warning| SHOWN_KINDS.contains(&warning.kind());
    let warnings: Vec<_> = report.warnings().iter().filter(is_shown).collect();
    // A phase's stacks are part of the whole's, and a tool would add them up twice.
    let wholes = profiles.iter().filter(|p| p.rows[0].phase().is_none());
    write_stdout(&match output {
        Output::Table => text::render(&profiles, &sharings),
        Output::Json => json::render(report, &sharings, symbols),
        Output::Html => html::render(&profiles, &sharings, &warnings),
        Output::Folded => wholes.map(|p| fold(&p.label, &p.time, 1.0)).collect(),
        Output::FoldedInstructions => wholes
            .map(|p| fold(&p.label, &p.instructions, OPS_FOLDED))
            .collect(),
    })?;
    for warning in warnings {
        write_stderr(format_args!("warning: {warning}"));
    }
    Ok(())
}
