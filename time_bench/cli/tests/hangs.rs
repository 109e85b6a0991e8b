//! Nothing waits for ever, on the benchmarks of `examples/awkward.rs` that would.

mod common;

use common::{EXE, Ran, builds};
use time_bench::{CpuSet, Report};

fn run(program: &str, line: &str) -> (Ran, Option<Report>) {
    let folder = builds();
    let mut command = folder.command(folder.path(program), line);
    let ran = Ran::of(command.env("HANGS", "1"));
    (ran, Report::load(folder.path("saved.json")).ok())
}

/// The benchmarks that were measured, and those that failed with `cause`.
fn outcome(ran: &Ran, cause: &str) -> (i32, Vec<String>, Vec<String>) {
    let json = ran.stdout.trim_start_matches("text with no newline");
    let report = Report::from_json(json).expect(&ran.stderr);
    let mut measured = Vec::from_iter(report.results().iter().map(|row| row.name().to_owned()));
    measured.sort();
    measured.dedup();
    let failures = report.warnings().iter().filter(|w| w.kind() == "failed");
    let failed = failures.filter(|warning| warning.message().contains(cause));
    let failed = failed.map(|warning| warning.name().unwrap().to_owned());
    (ran.code, measured, failed.collect())
}

fn names<const N: usize>(names: [&str; N]) -> Vec<String> {
    names.map(|name| format!("hang/{name}")).into()
}

#[test]
fn a_timeout_fails_one_benchmark_and_keeps_the_rest() {
    let line = "--bench hang/ --skip fails --timeout 5s --time 2ms --output json";
    let (ran, _) = run("new", line);
    assert_eq!(
        outcome(&ran, "did not finish within 5s"),
        (1, names(["after", "before"]), names(["in_new"]))
    );
}

#[test]
fn a_timeout_ends_a_test() {
    let (ran, _) = run("new", "hang/in_new --timeout 50ms");
    assert_eq!(ran.code, 1);
    assert!(
        ran.stderr
            .contains("hang/in_new: it did not finish within 50ms")
    );
    assert_eq!(run("old", "hang/in_new --timeout 5min").0.code, 0);
}

#[test]
fn versus_fails_a_new_build_that_hangs_and_compares_the_rest() {
    let line = "versus old new hang/ --skip fails --timeout 5 --processes 4 --output json";
    let (ran, _) = run(EXE, line);
    let (code, _, failed) = outcome(&ran, "did not finish");
    assert_eq!((code, failed), (1, names(["in_new"])));
    assert_eq!(ran.report().comparisons().len(), 2);
}

#[test]
fn a_worker_that_spins_for_a_failed_one_ends_the_run_with_what_had_finished() {
    let line = "--bench hang/ --skip leader --time 2ms --output json --save saved.json";
    let (ran, saved) = run("old", line);
    let expected = match CpuSet::allowed().unwrap().len() {
        1 => (0, names(["after", "before", "in_new"]), names([])),
        _ => (1, names(["before", "in_new"]), names(["follower_fails"])),
    };
    assert_eq!(outcome(&ran, "the first error"), expected);
    assert_eq!(saved.unwrap().results().len(), expected.1.len());
}

#[test]
fn a_child_with_such_a_worker_is_replaced() {
    let line = "--bench _fails hang/after --processes 2 --time 2ms --output json";
    let (ran, _) = run("old", line);
    let (code, failed) = match CpuSet::allowed().unwrap().len() {
        1 => (0, names([])),
        _ => (1, names(["leader_fails", "follower_fails"])),
    };
    let expected = (code, names(["after"]), failed);
    assert_eq!(outcome(&ran, "the first error"), expected);
}

#[test]
fn a_failure_in_a_late_repeat_fails_the_run() {
    for flags in ["-q", "--timeout=5min"] {
        let line = format!("--bench --exact race --time 1ms --save saved.json {flags}");
        let (ran, saved) = run("old", &line);
        let saved = saved.unwrap();
        let mut warnings = saved.warnings().iter();
        let told = warnings.find(|warning| warning.kind() == "failed").unwrap();
        assert!(told.message().contains("in a later process: wrong data"));
        assert_eq!((ran.code, saved.results().len()), (1, 1));
        assert!(ran.stderr.contains("wrong data"));
    }
}

#[test]
fn a_new_build_that_crashes_or_hangs_only_in_a_pair_fails() {
    for (name, cause) in [("crashes", "SIGABRT"), ("hangs", "did not finish")] {
        let line = format!("versus old new paired/{name} --time 1ms --timeout 3s --output json");
        let (code, _, failed) = outcome(&run(EXE, &line).0, cause);
        assert_eq!((code, failed), (1, vec![format!("paired/{name}")]));
    }
}
