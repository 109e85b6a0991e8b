//! `versus`, mostly on scripted builds, so that no verdict depends on the clock.

mod common;

use std::os::unix::fs::symlink;

use common::{EXE, Folder, saved_run};
use time_bench::{Report, Verdict};

/// A build that lists `costs`, and reports those that have one. The others crash.
fn build(folder: &Folder, side: &str, costs: &[(&str, Option<f64>)]) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripted_build.sh");
    symlink(script, folder.path(side)).unwrap();
    let list: String = costs
        .iter()
        .map(|(name, _)| format!("{name}: benchmark\n"))
        .collect();
    folder.write(&format!("{side}.list"), list);
    for &(name, ns) in costs {
        if let Some(ns) = ns {
            folder.write(&format!("{side}.{name}"), saved_run(&[(name, ns)], 1));
        }
    }
}

fn builds(old: &[(&str, Option<f64>)], new: &[(&str, Option<f64>)]) -> Folder {
    let folder = Folder::new();
    build(&folder, "old", old);
    build(&folder, "new", new);
    folder
}

#[test]
fn the_builds_take_turns_and_a_regression_fails_the_gate() {
    let folder = builds(&[("a b", Some(100.0))], &[("a b", Some(103.0))]);
    let ran = folder.run("versus old new --processes 4 --fail-above 2% --save both.json");
    assert!(
        ran.code == 1 && ran.stderr.contains("slower by more than 2%: a b"),
        "{}",
        ran.stderr
    );
    let order = std::fs::read_to_string(folder.path("order")).unwrap();
    assert_eq!(order.replace('\n', " "), "old new new old old new new old ");

    let saved = Report::load(folder.path("both.json")).unwrap();
    assert_eq!(saved.comparisons()[0].verdict(), Verdict::Slower);
    assert_eq!(saved.results()[1].records().len(), 4);
    assert_eq!(folder.run("versus old new --fail-above 5%").code, 0);
    assert_eq!(
        folder
            .run("versus old new --fail-above 5% --processes 2")
            .code,
        2
    );
}

#[test]
fn added_and_removed_benchmarks_are_listed() {
    let [kept, gone, fresh] = ["kept", "gone", "fresh"].map(|name| (name, Some(1.0)));
    let ran =
        builds(&[gone, kept], &[kept, fresh]).run("versus old new --fail-above 1% --output json");
    let report = ran.report();
    assert_eq!((ran.code, report.comparisons().len()), (0, 1));
    assert_eq!([report.added(), report.removed()], [["fresh"], ["gone"]]);
}

#[test]
fn a_crash_in_the_new_build_never_passes() {
    let folder = builds(
        &[("a", Some(1.0)), ("b", Some(1.0))],
        &[("a", None), ("b", Some(1.0))],
    );
    let ran = folder.run("versus old new --output json");
    assert_eq!((ran.code, ran.report().comparisons()[0].name()), (1, "b"));
    assert_eq!(folder.run("versus old new --fail-above 1%").code, 2);
    assert_eq!(folder.run("versus new old --fail-above 1%").code, 0);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let folder = builds(&[("a", Some(1.0))], &[("b", Some(1.0))]);
    build(&folder, "mute", &[]);
    folder.run("versus old new").refused("in common");
    folder
        .run("versus absent new")
        .refused("absent: No such file");
    folder.run("versus old mute").refused("time_bench::main");
    folder
        .run("versus old old --save absent/run.json")
        .refused("cannot save");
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
        .run("versus real real --cpus 1023")
        .refused("the allowed CPUs are");
}
