//! Programs written for criterion, run as cargo, people and the `time_bench` command run them.

mod common;

use std::collections::BTreeSet;
use std::time::Duration;

use common::Program;
use time_bench::internal::{Arguments, Build, profile, profile_of};
use time_bench::{Report, Row, Verdict};

const MILLISECOND: f64 = 1e6;

fn with_macros() -> Program {
    Program::of("with_macros")
}

fn row<'a>(report: &'a Report, name: &str) -> &'a Row {
    let found = report.results().iter().find(|row| row.name() == name);
    found.expect(name)
}

fn ns(row: &Row) -> f64 {
    row.ns_per_op().map_or(0.0, |ns| ns.median())
}

fn processes(row: &Row) -> usize {
    BTreeSet::from_iter(row.records().iter().map(|record| record.process())).len()
}

fn warned(report: &Report, kind: &str) -> Vec<String> {
    let warnings = report.warnings().iter().filter(|w| w.kind() == kind);
    Vec::from_iter(warnings.map(|w| format!("{}: {}", w.name().unwrap_or(""), w.message())))
}

#[test]
fn names_are_criterions_and_filters_are_regular_expressions() {
    let program = with_macros();
    assert_eq!(
        program.listed("^(plain|input|sum)"),
        [
            "plain",
            "plain #2",
            "input/word",
            "sum/bytes/8",
            "sum/bytes/64",
            "sum/0"
        ]
    );
    assert_eq!(
        program.listed("^old"),
        [
            "old/sized/a/2",
            "old/sized/a/4",
            "old/two/a",
            "old/two/b",
            "old/fun/a",
            "old/over/\"x\""
        ]
    );
    assert_eq!(program.listed(r"bytes/\d+ --skip 6.$"), ["sum/bytes/8"]);
    assert_eq!(program.listed("--exact plain ("), ["plain"]);
    assert_eq!(program.logged("inside"), 0);

    let ran = program.run("--list (");
    assert!(ran.code == 2 && ran.stderr.contains("no regular expression"));
}

#[test]
fn cargo_test_runs_each_once() {
    let program = with_macros();
    let ran = program.run("");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert!(ran.stdout.contains("test joules ... ok"));
    assert_eq!(
        [program.logged("outside"), program.logged("inside")],
        [1, 1]
    );
}

#[test]
fn measurement_time_lengthens_the_stretch() {
    let ran = with_macros().run("--bench --output json --processes 1 --exact sum/0");
    // The mean leaves out what a busy sibling added, so the pieces' own times count.
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let pieces = json["results"][0]["stretches"][0].as_array().unwrap();
    let stretch_ns: f64 = pieces
        .iter()
        .map(|piece| piece["ns"].as_f64().unwrap())
        .sum();
    assert!(stretch_ns > 1000.0 * MILLISECOND, "{stretch_ns}");
}

#[test]
fn rows_have_steps_and_rates_and_criterions_flags_do_no_harm() {
    let line = "^sum --processes 1 --warm-up-time 3600 --noplot --color never --quick";
    let ran = with_macros().measure(line);
    assert!(ran.stderr.contains("--warm-up-time has no effect"));
    let report = ran.report();
    let amounts = |row: &Row| (row.step(), row.bytes(), row.elements());
    assert_eq!(
        Vec::from_iter(report.results().iter().map(amounts)),
        [(8, Some(8), None), (64, Some(64), None), (0, None, Some(3))]
    );
}

#[test]
fn each_loop_times_what_criterions_does() {
    let ran = with_macros().run("--bench --output json --loops 4 --samples 7 timed/");
    let report = ran.report();
    assert_eq!(
        (ran.code, report.results().len()),
        (0, 11),
        "{}",
        ran.stderr
    );
    for row in report.results() {
        // Whatever is to be left out sleeps.
        let sleeping = row.records().iter().filter(|record| record.sleeps() > 0);
        match row.name().starts_with("timed/") {
            true => assert!(ns(row) >= 0.99 * MILLISECOND, "{}", row.name()),
            false => assert!(sleeping.count() < 4, "{}", row.name()),
        }
    }
    let awaited = row(&report, "timed/await");
    assert!(awaited.waits() && awaited.cycles_per_op().is_none());
    assert!(!row(&report, "untimed/async").waits());
}

#[test]
fn a_custom_loops_fixed_cost_is_diluted_or_else_warned_of() {
    let report = with_macros().measure("^custom --processes 1").report();
    assert_eq!(ns(row(&report, "custom/async")), 70.0);
    assert!((50.0..51.0).contains(&ns(row(&report, "custom/threads"))));
    let warnings = warned(&report, "too_short");
    assert!(warnings.len() == 1 && warnings[0].starts_with("custom/process"));
    assert!(
        report
            .results()
            .iter()
            .all(|row| row.cycles_per_op().is_none())
    );
}

#[test]
fn set_up_runs_once_a_process_outside_the_function_and_twice_inside() {
    let program = with_macros();
    let report = program.measure("--exact plain custom/changed").report();
    let started = program.logged("outside");
    assert_eq!(program.logged("end"), started, "each runs to its end");
    assert_eq!(
        program.logged("inside"),
        2 * processes(row(&report, "plain"))
    );
    let most = report.results().iter().map(processes).max();
    assert!(started >= 6 && most == Some(started));
}

#[test]
fn dear_set_up_is_not_repeated_for_few_benchmarks_nor_for_each_count() {
    let program = with_macros().with("SET_UP_MS", "1100");
    let report = program.measure("--exact plain").report();
    assert_eq!(program.logged("outside"), 1);
    assert_eq!(warned(&report, "one_process").len(), 1);

    let program = with_macros().with("SET_UP_MS", "300");
    program.measure("^old/two --processes 1 --instructions");
    assert!(program.logged("outside") <= 2);
}

#[test]
fn benchmarks_may_come_in_another_order_in_each_process() {
    let ran = with_macros()
        .with("SHUFFLED", "1")
        .measure("^shuffled --processes 2");
    let counts = Vec::from_iter(ran.report().results().iter().map(processes));
    assert_eq!((ran.code, counts), (0, vec![2; 6]));
}

#[test]
fn failures_are_clear_and_leave_the_other_benchmarks_alone() {
    let program = with_macros().with("BROKEN", "1");
    let ran = program.measure("^(bad|joules|old/fun) --processes 1");
    let report = ran.report();
    assert_eq!((ran.code, report.results().len()), (1, 1));
    let failures = warned(&report, "failed").join("\n");
    for cause in [
        "bad/no_loop: it never called iter",
        "no such key",
        "BatchSize must be 1 or more",
        "broken: panicked: no data file",
        "joules: only wall time can be measured",
    ] {
        assert!(failures.contains(cause), "{cause}: {failures}");
    }
    assert_eq!(program.run("--list").code, 1);
}

#[test]
fn a_baseline_takes_turns_and_gates() {
    let program = with_macros();
    let with = |flags| program.measure(&format!("custom/changed {flags}"));
    assert_eq!(with("-b main").code, 2);
    assert_eq!(
        with("--processes 1 --baseline-lenient main -s main").code,
        0
    );
    let ran = with("--processes 1 --baseline-lenient main --fail-above 5%");
    let report = ran.report();
    let found = &report.comparisons()[0];
    assert_eq!((ran.code, found.verdict()), (1, Verdict::Slower));
    assert!((found.change().unwrap().median() - 0.1).abs() < 1e-6);
}

#[test]
#[cfg(all(target_os = "linux", not(time_bench_portable)))]
fn a_benchmark_can_be_profiled() {
    let arguments = Arguments {
        measuring: vec!["--bench".into()],
        selecting: vec!["bytes/6.".into()],
    };
    let build = Build::at(&common::example("with_macros")).unwrap();
    let report = profile(build.with(&arguments), Duration::from_millis(100), true);
    let report = report.unwrap().unwrap();
    assert!(
        !profile_of(row(&report, "sum/bytes"))
            .unwrap()
            .time
            .is_empty()
    );

    let ran = with_macros().run("--profile-time 0.01 --exact plain joules");
    assert!(ran.stdout.is_empty() && ran.stderr.contains("hooks are not called"));
}

#[test]
fn a_main_by_hand_gets_one_report_however_it_ends() {
    let by_hand = |ending| Program::of("by_hand").with("ENDING", ending);
    let names = |report: &Report| Vec::from_iter(report.results().iter().map(Row::name)).join(" ");

    let report = by_hand("summary").measure("").report();
    assert_eq!(names(&report), "first second");
    assert!(processes(row(&report, "second")) >= 6);

    let ran = by_hand("").measure("--processes 1 spare");
    assert_eq!(names(&ran.report()), "first_spare second_spare");
    assert_eq!(by_hand("failure").measure("--processes 1").code, 1);

    let ran = by_hand("panic").measure("--processes 1");
    assert!(ran.code != 0 && names(&ran.report()) == "first");

    let ran = by_hand("unconfigured").run("--its-own-flag");
    assert!(
        ran.code == 0 && ran.stdout.contains("time/op"),
        "{}",
        ran.stderr
    );
}
