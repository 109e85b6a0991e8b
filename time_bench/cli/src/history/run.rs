//! From the command line to a report: the comparison of the range's ends, with the history.

use std::collections::{HashMap, HashSet};

use time_bench::internal::{check_measured, interruption, join_compared, set_history};
use time_bench::{Error, ErrorKind, Report};

use super::findings::Commit;
use super::journal::{Benchmark, Journal};
use super::measure::Measurer;
use super::show::print;
use super::walk::Walk;
use crate::args::HistoryArgs;
use crate::base::{Cargo, Commits, FaultKind, Repository, digest};

const CUT_SHORT: &str = "the search was cut short, so steps may be missing; the same command \
    carries on from here";

pub fn run(
    HistoryArgs {
        range,
        filters,
        comparing: args,
    }: &HistoryArgs,
) -> Result<(), Error> {
    args.save
        .as_ref()
        .map(Report::check_save_path)
        .transpose()?;
    time_bench::catch_interrupts();
    // Of so many builds, only one line each is shown.
    let cargo = Cargo::new(&args.building, true)?;
    let repository = Repository::holding(cargo.config.current_dir())?;
    let mut preface = Report::new();
    let range = commits_in(range, &repository, &mut preface)?;
    let commits = Commits::new(repository, &cargo, args.quiet)?;
    commits.describe(&mut preface)?;

    let arguments = args.arguments(filters);
    let effort = (args.processes, args.budget, args.timeout, args.no_turns);
    let effort = format!("{effort:?} {:?}", args.verdicts.fail_p99_above);
    let machine = (preface.machine().cpu_model(), preface.machine().cpus());
    let flags = (&arguments.measuring, &arguments.selecting, effort);
    let key = digest((commits.digest()?, flags, machine, env!("CARGO_PKG_VERSION")));
    let mut measurer = Measurer {
        journal: Journal::open(commits.folder(), &key)?,
        listed: HashMap::new(),
        range: &range,
        args,
        arguments,
        commits,
    };
    let mut suite = with_prefixes(measurer.suite()?);
    if let Some(shard) = args.shard {
        shard.keep_own(&mut suite, &mut preface);
    }
    let finished = measurer.finish(&Vec::from_iter(suite.iter().map(|one| one.0.clone())));
    match &finished {
        Err(error) if error.kind() == ErrorKind::Interrupted => {
            preface.warn(None, "interrupted", CUT_SHORT)
        }
        Err(error) => preface.warn(None, "not_measured", format!("{error}; {CUT_SHORT}")),
        Ok(()) => {}
    }

    let mut report = report_of(&suite, &range, &measurer.journal, preface)?;
    let failure = report.warnings().iter().find(|one| one.kind() == "failed");
    let has_run = failure.map_or(Ok(()), |one| Err(Error::failed(one.to_string())));
    if report.comparisons().is_empty() && !suite.is_empty() {
        finished?;
        has_run?;
        let why = report
            .warnings()
            .iter()
            .find(|warning| warning.name().is_some());
        let why = why.map(ToString::to_string).unwrap_or_default();
        return Err(Error::usage(format!("nothing could be compared. {why}")));
    }
    let judged = args.verdicts.gate().apply(&mut report);
    // Neither may keep the other from happening.
    let saved = args.save.as_ref().map(|path| report.save(path)).transpose();
    saved.and(print(&report, args.verdicts.output))?;
    if time_bench::interrupted() {
        return Err(interruption());
    }
    has_run.and(judged).and_then(|()| check_measured(&report))
}

/// Oldest first, along first parents.
fn commits_in(
    range: &str,
    repository: &Repository,
    preface: &mut Report,
) -> Result<Vec<Commit>, Error> {
    let (from, to) = range.split_once("..").unwrap_or((range, ""));
    let to = if to.is_empty() { "HEAD" } else { to };
    if from.is_empty() || to.starts_with('.') {
        return Err(Error::usage(format!(
            "`{range}` is no range: write FROM or FROM..TO, such as v1.0..main"
        )));
    }
    let first = repository.commit(from)?;
    let chain = repository.first_parents(&first, &repository.commit(to)?)?;
    let [start, .., end] = &chain[..] else {
        return Err(Error::usage(format!(
            "no commit follows `{from}` up to `{to}`; name the older one first"
        )));
    };
    let count = chain.len() - 1;
    preface.set_context(
        "range",
        format!(
            "{from} ({:.12}) to {to} ({:.12}), {count} commits",
            start.0, end.0
        ),
    );
    if start.0 != first {
        if !repository.is_ancestor(&start.0, &first)? {
            return Err(Error::usage(format!(
                "git has no commits that lead from `{from}` to `{to}`; in a shallow clone, run \
                 `git fetch --unshallow`"
            )));
        }
        let note = format!(
            "`{from}` is not among the first parents of `{to}`, so the range starts where it branched off"
        );
        preface.warn(None, "build_note", note);
    }
    let commit = |(place, (hash, subject))| Commit {
        hash,
        subject,
        place,
    };
    Ok(chain.into_iter().enumerate().map(commit).collect())
}

/// A target's name goes before a benchmark's if an earlier target has one of that name.
fn with_prefixes(suite: Vec<Benchmark>) -> Vec<(Benchmark, String)> {
    let (mut taken, mut all) = (HashSet::new(), Vec::new());
    for benchmark in suite {
        let prefix = match taken.insert(benchmark.id.clone()) {
            true => String::new(),
            false => format!("{}::", benchmark.target),
        };
        all.push((benchmark, prefix));
    }
    all
}

fn report_of(
    suite: &[(Benchmark, String)],
    range: &[Commit],
    journal: &Journal,
    mut preface: Report,
) -> Result<Report, Error> {
    let (mut totals, mut histories) = (Vec::new(), Vec::new());
    for (benchmark, prefix) in suite {
        let walk = Walk::of(benchmark, range, journal);
        if let Some(total) = walk.total() {
            totals.push((prefix.clone(), journal.report_of(total)?));
        }
        histories.extend(walk.histories(prefix));
        let name = format!("{prefix}{}", benchmark.id);
        for (end, which) in [(range.len() - 1, "last"), (0, "first")] {
            let Some(fault) = walk.faults.get(&end) else {
                continue;
            };
            // Without either end a regression may be missed, unless the benchmark is new.
            let kind = match (end, fault.kind) {
                (0, FaultKind::Absent) => "baseline_incomplete",
                (1.., FaultKind::Run) => "failed",
                _ => "not_compared",
            };
            let message = format!(
                "it was not measured at the {which} commit, since {}",
                fault.cause
            );
            preface.warn(Some(&name), kind, message);
        }
        for explained in walk.explanations() {
            for warning in journal.report_of(explained)?.warnings() {
                if ["no_debug_info", "not_profiled"].contains(&warning.kind()) {
                    let about = warning.name().and(Some(name.as_str()));
                    preface.warn(about, warning.kind(), warning.message());
                }
            }
        }
    }
    let mut report = join_compared(preface, totals);
    let json = |history| serde_json::to_string(history).expect("a history is plain data");
    set_history(&mut report, histories.iter().map(json).collect());
    Ok(report)
}
