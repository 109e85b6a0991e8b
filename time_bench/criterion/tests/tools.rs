//! What github-action-benchmark, Bencher and critcmp find after a run.

mod common;

use std::collections::BTreeMap;
use std::path::Path;

use common::Program;
use regex_lite::Regex;
use serde_json::{Value, json};

const QUICK: &str = "--bench --time 1ms --processes 1";

fn tracked() -> Program {
    Program::of("tracked")
}

/// As criterion 0.8 prints them.
fn titles() -> Vec<String> {
    let long = "long".repeat(25) + "...";
    let second = format!("{long} #2");
    let first = ["sum 20 (cold)", "a/b", "a?b", "twice", "twice #2", ".."];
    let rest = [&long, &second, "alone/7", "copy \"x\"/fast/64", "elsewhere"];
    first.into_iter().chain(rest).map(str::to_owned).collect()
}

fn read(path: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// The mean of each `BASELINE NAME` below `folder`, found as critcmp finds them.
fn means(folder: &Path) -> BTreeMap<String, f64> {
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().into_iter().flatten() {
        let path = entry.unwrap().path();
        let mut more = means(&path);
        if path.ends_with("estimates.json") {
            let name = read(&folder.join("benchmark.json"))["full_id"].take();
            let baseline = folder.file_name().unwrap().display();
            let mean = read(&path)["mean"]["point_estimate"].as_f64().unwrap();
            more.insert(format!("{baseline} {}", name.as_str().unwrap()), mean);
        }
        for (name, mean) in more {
            assert!(found.insert(name, mean).is_none(), "one hides another");
        }
    }
    found
}

fn summary(program: &Program) -> String {
    let means = means(&program.path("target/criterion"));
    Vec::from_iter(means.iter().map(|(name, ns)| format!("{name} {ns:.0}"))).join(", ")
}

#[test]
fn bencher_lines_have_criterions_names_under_its_flag_and_ours_under_ours() {
    let line = |title: &String| format!("test {title} ... bench: 1000 ns/iter (+/- 0)\n");
    for flags in ["", "--processes 2"] {
        let ran = tracked().run(&format!("{QUICK} --output-format bencher {flags}"));
        assert_eq!(ran.stdout, String::from_iter(titles().iter().map(line)));
    }
    let ran = tracked().run(&format!("{QUICK} --output-format bencher two"));
    assert_eq!(ran.stdout, line(&titles()[7]), "a filter changes no name");
    let ran = tracked().run(&format!("{QUICK} --output bencher cold"));
    assert_eq!(ran.stdout, line(&"sum_20_(cold)".into()));
}

#[test]
fn criterions_lines_name_each_benchmark_before_its_time_or_above_it() {
    let ran = tracked().run(&format!("{QUICK} --output-format criterion"));
    let result = Regex::new(r"(?m)^(.+?)\n? +time: +\[1 µs 1 µs 1 µs\]$").unwrap();
    let found = result
        .captures_iter(&ran.stdout)
        .map(|line| line[1].to_owned());
    assert_eq!(Vec::from_iter(found), titles());
    assert!(ran.stdout.contains("time/op"), "the table follows");
}

#[test]
fn each_benchmark_has_a_folder_of_its_own_with_all_that_critcmp_needs() {
    for flags in ["", "--processes 2"] {
        let program = tracked();
        let ran = program.run(&format!("{QUICK} --save-baseline main {flags}"));
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        let home = program.path("target/criterion");
        assert_eq!(means(&home).len(), 2 * 10);
        assert_eq!(means(&program.path("figures"))["main elsewhere"], 1000.0);
        for (directory, name) in [("a_b_2", "a?b"), ("__", ".."), ("alone/7", "alone/7")] {
            let description = read(&home.join(directory).join("main/benchmark.json"));
            assert_eq!(description["full_id"], name);
        }
        assert_eq!(
            read(&home.join("copy _x_/fast/64/main/benchmark.json")),
            json!({
                "group_id": "copy \"x\"", "function_id": "fast", "value_str": "64",
                "throughput": { "Bytes": 64 }, "directory_name": "copy _x_/fast/64",
                "full_id": "copy \"x\"/fast/64", "title": "copy \"x\"/fast/64",
            })
        );
    }
}

#[test]
fn the_figures_are_the_rows_own_and_have_a_spread() {
    let program = Program::of("with_macros").with("CRITERION_HOME", "home");
    let report = program.measure("--exact plain --processes 3").report();
    let ns = report.results()[0].ns_per_op().unwrap();
    let estimates = read(&program.path("home/plain/base/estimates.json"));
    let figure = |path: &str| estimates.pointer(path).unwrap().as_f64().unwrap();
    for (path, own) in [
        ("/mean/point_estimate", ns.mean()),
        ("/median/point_estimate", ns.median()),
        ("/median/confidence_interval/lower_bound", ns.low()),
        ("/median/confidence_interval/upper_bound", ns.high()),
    ] {
        assert!((figure(path) / own - 1.0).abs() < 1e-12, "{path}");
    }
    for statistic in ["mean", "median_abs_dev", "std_dev"] {
        let point = figure(&format!("/{statistic}/point_estimate"));
        let high = figure(&format!("/{statistic}/confidence_interval/upper_bound"));
        assert!(point > 0.0 && high > point, "{estimates}");
    }
    assert!(estimates["slope"].is_null());
}

#[test]
fn new_is_the_latest_run_and_a_baseline_changes_only_when_it_is_saved() {
    let mut program = tracked();
    for (ns, flags, code, expected) in [
        ("900", "--discard-baseline", 0, ""),
        ("900", "", 0, "base .. 900, new .. 900"),
        (
            "1000",
            "-s main",
            0,
            "base .. 900, main .. 1000, new .. 1000",
        ),
        ("950", "-b main", 0, "base .. 900, main .. 1000, new .. 950"),
        (
            "2000",
            "-b main -s main --fail-above 5%",
            1,
            "base .. 900, main .. 1000, new .. 2000",
        ),
        ("fail", "", 1, "main .. 1000"),
        ("800", "--samples 1", 0, "main .. 1000"),
        (
            "700",
            "-s ../../../up",
            0,
            "main .. 1000, new .. 700, up .. 700",
        ),
    ] {
        program = program.with("NS", ns);
        let ran = program.run(&format!("{QUICK} --exact .. {flags}"));
        assert_eq!(
            (ran.code, &*summary(&program)),
            (code, expected),
            "{flags}: {}",
            ran.stderr
        );
    }
}

#[test]
fn filters_and_other_targets_leave_the_rest_alone() {
    let mut program = tracked();
    program.run(&format!("{QUICK} --exact a?b"));
    let stale = program.path("target/criterion/a_b_2/new/sample.json");
    std::fs::write(&stale, "criterion's").unwrap();
    program = program.with("NS", "500");
    program.run(&format!("{QUICK} --exact a/b a?b"));
    assert!(!stale.exists());
    program = program.with("NS", "300").with("OTHER_TARGET", "1");
    program.run(QUICK);
    assert_eq!(
        summary(&program),
        "base a/b 500, base a:b 300, base a?b 500, new a/b 500, new a:b 300, new a?b 500"
    );
}

#[test]
fn a_folder_that_cannot_be_written_fails_only_a_run_that_names_a_baseline() {
    let program = tracked().with("CRITERION_HOME", "program.exe");
    for (flags, code) in [("", 0), ("-s main", 2)] {
        let ran = program.run(&format!("{QUICK} cold {flags}"));
        assert!(ran.stderr.contains("cannot write the figures") && ran.stdout.contains("cold"));
        assert_eq!(ran.code, code);
    }
}
