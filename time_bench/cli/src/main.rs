//! The `time_bench` command.

mod args;
#[cfg_attr(windows, path = "base/windows.rs")]
mod base;
mod doctor;
mod explain;
mod history;
mod input;
mod profile;
mod sharing;
mod symbols;
mod table;
mod versus;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use args::{Cli, Listing, Subcommand, Verdicts};
use clap::Parser;
use time_bench::internal::{
    check_measured, check_poolable, exit_code, list, note_missing_shards, run_as_command,
    write_stderr, write_stdout,
};
use time_bench::{Error, Report};

fn main() -> ExitCode {
    // `versus` runs its executables as cargo does, and this one may be among them.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == "--bench")
    {
        return time_bench::main(time_bench_stock::register);
    }
    exit_code(match Cli::parse().command {
        Subcommand::Run { args } => run_as_command(args, time_bench_stock::register),
        Subcommand::List { filters, output } => print_list(&filters, output),
        Subcommand::Doctor { output } => doctor::print(output),
        Subcommand::Show { files, verdicts } => show(&files, &verdicts),
        Subcommand::Compare { old, new, verdicts } => compare(&old, &new, &verdicts),
        Subcommand::History(args) => history::run(&args),
        Subcommand::Profile(args) => profile::run(&args),
        Subcommand::Versus(versus) => versus::run(&versus),
    })
}

fn print_list(filters: &[String], output: Listing) -> Result<(), Error> {
    let names = list(filters, time_bench_stock::register)?;
    write_stdout(&match output {
        Listing::Table => names.iter().map(|name| format!("{name}\n")).collect(),
        Listing::Json => format!("{:#}\n", serde_json::json!({ "benchmarks": names })),
    })
}

fn show(files: &[PathBuf], verdicts: &Verdicts) -> Result<(), Error> {
    let mut reports = Vec::<Report>::new();
    for (report, file) in input::reports(files)?.into_iter().zip(files) {
        match reports.contains(&report) {
            true => write_stderr(format_args!(
                "note: {} repeats an earlier file, and is counted once",
                file.display()
            )),
            false => reports.push(report),
        }
    }
    check_poolable(&reports)?;
    let mut pooled = Report::pool(reports);
    note_missing_shards(&mut pooled);
    judge(pooled, verdicts)
}

fn compare(old: &Path, new: &Path, verdicts: &Verdicts) -> Result<(), Error> {
    let mut reports = input::reports(&[old, new])?;
    let both = Report::between(reports.remove(0), reports.remove(0))?;
    judge(both, verdicts)
}

/// Prints a comparison, and applies the gate if there is one.
fn judge(mut report: Report, verdicts: &Verdicts) -> Result<(), Error> {
    let gate = verdicts.gate().apply(&mut report);
    history::print(&report, verdicts.output)?;
    gate.and_then(|()| check_measured(&report))
}
