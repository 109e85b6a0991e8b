//! `versus`, mostly on builds of `examples/scripted.rs`, so that no verdict depends on the clock.

mod common;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::Path;

use common::{EXE, Folder, Ran};
use serde_json::Value;
use time_bench::Verdict;

/// Two builds, each with a script such as `a=100,b=crash`.
fn builds(old: &str, new: &str) -> Folder {
    let example = Path::new(EXE).with_file_name("examples/scripted");
    assert!(
        example.exists(),
        "build it with `cargo build --examples`, as a plain `cargo test` does"
    );
    let folder = Folder::new();
    for (side, script) in [("old", old), ("new", new)] {
        symlink(&example, folder.path(side)).unwrap();
        folder.write(&format!("{side}.script"), script);
    }
    folder
}

/// With enough processes for a verdict, and no more.
fn versus(folder: &Folder, line: &str) -> Ran {
    folder.run(&format!("versus {line} --processes 4 --time 1ms"))
}

#[test]
fn the_builds_take_turns_and_a_regression_fails_the_gate() {
    let folder = builds("a b=100", "a b=103");
    let ran = versus(&folder, "old new --fail-above 2% --save both.json");
    assert!(
        ran.code == 1 && ran.stderr.contains("slower by more than 2%: a b"),
        "{}",
        ran.stderr
    );

    let saved = std::fs::read_to_string(folder.path("both.json")).unwrap();
    let saved: Value = serde_json::from_str(&saved).unwrap();
    assert_eq!(saved["comparisons"][0]["verdict"], "slower");
    assert_eq!(saved["comparisons"][0]["design"], "turns");
    for side in [0, 1] {
        let mut processes = BTreeSet::new();
        for record in saved["results"][side]["records"].as_array().unwrap() {
            processes.insert(record["process"].as_u64().unwrap_or(0));
        }
        assert_eq!(processes.len(), 4);
    }
}

#[test]
fn a_smaller_change_passes_the_gate_but_too_few_processes_do_not() {
    let folder = builds("a=100", "a=103");
    let line = "versus old new --fail-above 5% --time 1ms --output json";
    let until_settled = folder.run(line);
    let verdict = until_settled.report().comparisons()[0].verdict();
    assert_eq!((until_settled.code, verdict), (0, Verdict::Slower));
    assert_eq!(folder.run(&format!("{line} --processes 2")).code, 2);
}

#[test]
fn added_and_removed_benchmarks_are_listed() {
    let folder = builds("gone=100,kept=100", "kept=100,fresh=100");
    let ran = versus(&folder, "old new --fail-above 1% --output json");
    let report = ran.report();
    assert_eq!((ran.code, report.comparisons().len()), (0, 1));
    assert_eq!([report.added(), report.removed()], [["fresh"], ["gone"]]);
}

#[test]
fn a_crash_in_the_new_build_never_passes() {
    let folder = builds("a=100,b=100", "a=crash,b=100");
    let ran = versus(&folder, "old new --output json");
    assert_eq!((ran.code, ran.report().comparisons()[0].name()), (1, "b"));
    assert_eq!(versus(&folder, "old new --fail-above 1%").code, 2);
    assert_eq!(versus(&folder, "new old --fail-above 1%").code, 0);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let folder = builds("a=100", "b=100");
    versus(&folder, "old new").refused("in common");
    versus(&folder, "absent new").refused("absent: No such file");
    versus(&folder, "old old --save absent/run.json").refused("cannot save");
}

#[test]
fn a_program_that_does_not_use_the_library_is_refused() {
    let folder = builds("a=100", "a=100");
    versus(&folder, "old /bin/true").refused("time_bench::main");
    versus(&folder, "/bin/true new").refused("time_bench::main");
}

#[test]
fn real_binaries_get_the_filters_and_flags() {
    let folder = Folder::new();
    symlink(EXE, folder.path("real")).unwrap();
    let flags = "--skip mutex --processes 4 --samples 6 --loops 50 --time 1ms --events page-faults -q --output json";
    let report = folder
        .run(&format!(
            "versus real real --exact basic/atomic_inc {flags}"
        ))
        .report();
    assert!(report.comparisons().len() == 1 && report.comparisons()[0].enough_data());
    assert_eq!(
        report.results()[0]
            .records()
            .iter()
            .map(|r| r.ops())
            .sum::<u64>(),
        4 * 6 * 50
    );
    folder
        .run("versus real real --cpus 1023 --time 1ms")
        .refused("the allowed CPUs are");
}
