//! `versus`, baselines and shards, on a real benchmark binary: `examples/awkward.rs`.

mod common;

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{EXE, Folder, Ran, awkward, builds};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use time_bench::{Report, Verdict, Warning};

fn versus(line: &str) -> Ran {
    builds().run(&format!("versus old new --time 1ms --output json {line}"))
}

fn kinds(report: &Report) -> Vec<&str> {
    report.warnings().iter().map(Warning::kind).collect()
}

/// Each comparison's design, and its change in whole percent.
fn changes(ran: &Ran) -> Vec<(String, i64)> {
    let json: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let summary = |found: &Value| {
        let change = 100.0 * found["change"]["median"].as_f64().unwrap();
        (
            found["design"].as_str().unwrap().to_owned(),
            change.round() as i64,
        )
    };
    json["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .map(summary)
        .collect()
}

/// Turns a hang into a failure.
fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(
            began.elapsed() < Duration::from_secs(300),
            "it never came about"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn every_kind_of_benchmark_takes_turns_whatever_the_suite_prints() {
    // With dear start-up, each process runs all of the benchmarks.
    for start_up_ms in ["0", "30"] {
        let (folder, line) = (
            builds(),
            "versus old new --time 1ms kind/ --processes 8 --fail-above 2% --output json",
        );
        let ran = Ran::of(folder.command(EXE, line).env("START_UP_MS", start_up_ms));
        let expected =
            [3, 0, 50, 0, -10, 50, 0, 100, 10, 50].map(|change| ("turns".to_owned(), change));
        assert_eq!(
            (ran.code, changes(&ran)),
            (1, expected.to_vec()),
            "{}",
            ran.stderr
        );
        let report = ran.report();
        assert_eq!(
            [report.added(), report.removed()],
            [["kind/steps/4"], ["kind/steps/1"]]
        );
        assert_eq!(report.comparisons()[9].per(), Some("element"));
    }
}

#[test]
fn concurrent_arms_and_their_tails_are_compared_between_builds() {
    let ran = versus("team_arms --processes 8");
    let report = ran.report();
    let verdicts = |c: &time_bench::Comparison| (c.verdict(), c.p99()[0].verdict());
    assert_eq!(
        Vec::from_iter(report.comparisons().iter().map(verdicts)),
        [
            (Verdict::Same, Verdict::Same),
            (Verdict::Slower, Verdict::Slower)
        ]
    );
    let tail = report.comparisons()[1].p99()[0].change().unwrap();
    assert!((tail.median() - 0.2).abs() < 0.01, "{tail:?}");
}

#[test]
fn the_two_builds_alternate_and_never_run_at_once() {
    let folder = builds();
    assert_eq!(
        folder
            .run("versus old new --time 1ms logs --processes 2")
            .code,
        0
    );
    let calls = std::fs::read_to_string(folder.path("calls")).unwrap();
    let mut processes: Vec<&str> = Vec::new();
    for call in Vec::from_iter(calls.lines()).chunks(2) {
        let process = call[0].strip_suffix(" begins").unwrap();
        assert_eq!(call[1], format!("{process} ends"));
        processes.push(process);
    }
    processes.dedup();
    assert!(processes.len() >= 2 * 2 * 6, "{processes:?}");
}

#[test]
fn a_long_operation_takes_its_turns_in_slices() {
    let is_sliced = |row: &Value| {
        let record = &row["records"][0];
        record["slices"].as_u64() > Some(0) && record["sleeps"].is_null()
    };
    let ran = versus("--exact long --processes 2");
    let json: Value = serde_json::from_str(&ran.stdout).unwrap();
    let rows = json["results"].as_array().unwrap();
    assert!(rows.len() == 2 && rows.iter().all(is_sliced), "{json}");
}

#[test]
fn an_operation_that_polls_a_clock_keeps_its_cost() {
    let ran = versus("--exact polls --processes 6");
    for row in ran.report().results() {
        assert!(row.ns_per_op().unwrap().median() > 2.5e6, "{row:?}");
    }
}

#[test]
fn a_rare_slow_path_and_a_slowdown_in_some_processes_fail_the_gate() {
    for name in ["rarely", "sometimes"] {
        let ran = builds().run(&format!(
            "versus old new {name} --fail-above 2% --budget 2m --output json"
        ));
        assert!(
            ran.code == 1 && changes(&ran)[0].1 > 15,
            "{name}: {}",
            ran.stderr
        );
    }
}

#[test]
fn a_cost_that_only_a_long_run_pays_is_in_the_mean_and_decides_the_verdict() {
    let folder = builds();
    let ran = folder.run("versus old new in_all/ --fail-above 5% --output json");
    assert_eq!(ran.code, 1);
    let line = "--bench in_all/ in_arms --save own.json";
    assert_eq!(
        Ran::of(&mut folder.command(folder.path("new"), line)).code,
        0
    );
    let own = Report::load(folder.path("own.json")).unwrap();
    let comparisons = [ran.report().comparisons(), own.comparisons()].concat();
    assert_eq!(comparisons.len(), 3);
    for found in comparisons {
        let change = found.change().unwrap().median();
        assert!(
            found.verdict() == Verdict::Slower && (change - 0.25).abs() < 0.05,
            "{found:?}"
        );
    }
    for row in &own.results()[..2] {
        assert!(
            (row.ns_per_op().unwrap().mean() / 1250.0 - 1.0).abs() < 0.05,
            "{own}"
        );
        assert!(row.stretch_operations() > Some(400_000));
    }
}

#[test]
fn a_suite_that_cannot_have_two_live_copies_is_compared_by_whole_processes() {
    for line in [
        "clash/fails",
        "clash/blocks",
        "own_bench",
        "kind/plain --no-turns",
    ] {
        let ran = versus(&format!("{line} --processes 4 --fail-above 2%"));
        assert_eq!(
            (ran.code, changes(&ran)),
            (1, vec![("alternating".into(), 3)]),
            "{line}"
        );
        assert!(kinds(&ran.report()).contains(&"whole_processes"));
    }
}

#[test]
fn a_server_that_only_one_copy_can_start_is_never_shared_by_both_builds() {
    let folder = builds();
    let line = "versus old new --time 1ms kind/plain --processes 4 --fail-above 2% --output json";
    let ran = Ran::of(folder.command(EXE, line).env("SERVES", "1"));
    assert_eq!(
        (ran.code, changes(&ran)),
        (1, vec![("alternating".into(), 3)])
    );

    let target = Target(Folder::new());
    let bench = |flags| Ran::of(target.command("kind/plain", flags).env("SERVES", "1"));
    target.build("old");
    assert_eq!(bench("--save-baseline main").code, 0);
    target.build("new");
    let ran = bench("--baseline main --fail-above 2%");
    assert!(ran.code == 1 && ran.stdout.contains("another thread panicked"));
    assert_eq!(bench("--baseline main").code, 0);
}

#[test]
fn both_builds_get_the_input_that_versus_is_given() {
    let (folder, (reader, mut writer)) = (builds(), std::io::pipe().unwrap());
    std::thread::spawn(move || writer.write_all(&[b'x'; 500]));
    let mut command = folder.command(
        EXE,
        "versus old new --time 1ms reads --processes 4 --output json",
    );
    assert_eq!(
        changes(&Ran::of(command.stdin(reader))),
        [("turns".into(), 50)]
    );
}

#[test]
fn comparisons_between_other_builds_are_not_pooled() {
    let (folder, target) = (builds(), Target(Folder::new()));
    target.build("old");
    let other = target.0.path(Target::PATH).display().to_string();
    for (old, file) in [("old", "a"), ("old", "b"), (&other, "c")] {
        let line = format!("versus {old} new --time 1ms kind/plain --processes 4 --save {file}");
        assert_eq!(folder.run(&line).code, 0);
    }
    assert_eq!(folder.run("show a b --fail-above 2%").code, 1);
    folder.run("show a c").refused("different builds");
}

#[test]
fn a_spinning_thread_changes_no_verdict() {
    let ran = versus("clash/spins --processes 4");
    assert_eq!(ran.report().comparisons()[0].verdict(), Verdict::Slower);
}

#[test]
fn what_was_listed_and_not_measured_stops_the_gate() {
    let code = |line: &str| versus(&format!("kind/plain --processes 4 {line}")).code;
    assert_eq!([code("pid/"), code("skips --fail-above 5%")], [2, 2]);
    assert_eq!(
        [
            code("ignored --fail-above 5%"),
            code("gone --fail-above 5%")
        ],
        [0, 0]
    );
    assert_eq!(
        [code("gone --strict"), code("--fail-above 5% --strict")],
        [2, 0]
    );
}

#[test]
fn one_file_for_both_builds_is_warned_of() {
    let line = "versus old ./old --time 1ms kind/plain --processes 4 --output json";
    let ran = builds().run(line);
    assert!(ran.code == 0 && kinds(&ran.report()).contains(&"same_build"));
    assert_eq!(builds().run(&format!("{line} --strict")).code, 2);
}

#[test]
fn a_candidate_that_exits_loses_no_other_comparison() {
    let ran = versus("kind/plain end/exits --processes 4");
    assert_eq!((ran.code, changes(&ran).len()), (1, 1));
    let folder = builds();
    for line in [
        "--bench --time 1ms end/exits",
        "--bench --time 1ms end/exits --processes 2",
    ] {
        let ran = Ran::of(&mut folder.command(folder.path("new"), line));
        assert!(
            ran.code == 1 && ran.stderr.contains("error: end/exits: "),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_process_that_a_benchmark_leaves_behind_is_not_waited_for() {
    let folder = builds();
    folder.write("hold", "");
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut own = folder.command(
        folder.path("old"),
        "--bench --time 1ms end/leaves --output json",
    );
    let mut both = folder.command(EXE, "versus old new --time 1ms end/leaves --processes 2");
    std::thread::spawn(move || {
        own.stderr(Stdio::null());
        sender.send((
            Ran::of(&mut both).code,
            Report::from_command(&mut own).is_ok(),
        ))
    });
    assert_eq!(
        receiver.recv_timeout(Duration::from_secs(300)),
        Ok((0, true))
    );
}

/// Sends `signal` to the command once its child hangs, and waits until both are gone.
fn end_with(signal: Signal, folder: &Folder, mut command: Command) -> Option<i32> {
    let mut parent: Child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| folder.path("hanging").exists());
    let status = format!(
        "/proc/{}/status",
        std::fs::read_to_string(folder.path("hanging")).unwrap()
    );
    kill_process(Pid::from_child(&parent), signal).unwrap();
    eventually(|| std::fs::read_to_string(&status).map_or(true, |text| text.contains("zombie")));
    parent.wait().unwrap().code()
}

#[test]
fn children_end_with_their_parent_and_what_finished_is_kept() {
    for (signal, code) in [(Signal::TERM, Some(130)), (Signal::KILL, None)] {
        let folder = builds();
        let line = "versus old new --time 1ms kind/plain end/hangs --processes 4 --save both.json";
        assert_eq!(end_with(signal, &folder, folder.command(EXE, line)), code);
        let saved = Report::load(folder.path("both.json")).unwrap();
        assert!(
            saved.comparisons()[0].verdict() == Verdict::Slower
                && kinds(&saved).contains(&"interrupted")
        );

        let folder = builds();
        let repeating = folder.command(
            folder.path("old"),
            "--bench --time 1ms end/hangs --processes 3",
        );
        assert_eq!(end_with(signal, &folder, repeating), code);
    }
}

#[test]
fn sigterm_ends_a_bench_target_whose_benchmark_is_stuck() {
    let folder = builds();
    let line = "--bench --time 1ms kind/plain end/hangs --save run.json";
    let stuck = folder.command(folder.path("old"), line);
    assert_eq!(end_with(Signal::TERM, &folder, stuck), Some(130));
    let saved = Report::load(folder.path("run.json")).unwrap();
    assert_eq!(saved.results()[0].name(), "kind/plain");
}

#[test]
fn shards_merge_into_one_gate_and_a_missing_one_exits_2() {
    let folder = builds();
    for shard in 1..=3 {
        let line = format!(
            "versus old new --time 1ms kind/plain kind/arms --processes 6 --shard {shard}/3 --save {shard}.json --fail-above 5%"
        );
        assert_eq!(folder.run(&line).code, 0, "shard {shard}");
        let line = format!(
            "--bench --time 1ms kind/plain kind/arms --processes {shard} --shard {shard}/3 --save run{shard}.json"
        );
        assert_eq!(
            Ran::of(&mut folder.command(folder.path("old"), &line)).code,
            0
        );
    }
    let merged = folder.run("show 1.json 2.json 3.json --fail-above 2% --output json");
    assert_eq!((merged.code, changes(&merged).len()), (1, 3));
    assert_eq!(
        folder.run("show 3.json 2.json 1.json --fail-above 5%").code,
        0
    );
    assert_eq!(
        folder
            .run("show run1.json run2.json run3.json --output json")
            .report()
            .results()
            .len(),
        3
    );
    for line in [
        "show 1.json 3.json --fail-above 5%",
        "show run1.json run3.json",
    ] {
        let ran = folder.run(line);
        assert!(
            ran.code == 2 && ran.stderr.contains("missing: 2/3"),
            "{}",
            ran.stderr
        );
    }
}

/// A bench target where cargo would put it. Each `build` is another file, which costs what
/// its side does wherever it is copied to.
struct Target(Folder);

impl Target {
    const PATH: &str = "deps/speed-0123456789abcdef";

    fn build(&self, side: &str) {
        std::fs::create_dir_all(self.0.path("deps")).unwrap();
        // Written by another process: one of ours that forks meanwhile would keep it open and busy.
        let script = format!(
            "cp \"$0\" draft && printf {side} >>draft && mv draft {}",
            Self::PATH
        );
        assert!(
            self.0
                .command("sh", "-c")
                .arg(script)
                .arg(awkward())
                .status()
                .unwrap()
                .success()
        );
    }

    fn command(&self, filters: &str, flags: &str) -> Command {
        let line = format!("--bench {filters} --time 1ms {flags}");
        self.0.command(self.0.path(Self::PATH), line.trim())
    }

    fn bench(&self, flags: &str) -> Ran {
        Ran::of(&mut self.command("kind/plain", flags))
    }
}

#[test]
fn a_filtered_run_leaves_the_last_build_of_the_other_benchmarks() {
    let target = Target(Folder::new());
    let both = || Ran::of(&mut target.command("kind/plain kind/batch", "")).stdout;
    target.build("old");
    both();
    target.build("new");
    assert!(target.bench("").stdout.contains("+3.00%"));
    let full = both();
    assert!(
        full.contains("+50.0%") && !full.contains("+3.00%"),
        "{full}"
    );
    assert!(!both().contains("verdict"));
    // The index, and the one build that it still names.
    let kept = target.0.path("time_bench_baselines").read_dir().unwrap();
    assert_eq!(kept.count(), 2);
}

#[test]
fn a_gate_that_fails_keeps_its_baseline() {
    let target = Target(Folder::new());
    target.build("old");
    target.bench("--save-baseline main");
    target.build("new");
    let flags = "--baseline main --save-baseline main --budget 5s --no-turns --fail-above";
    let gate = |by| target.bench(&format!("{flags} {by}")).code;
    assert_eq!(["2%", "2%", "5%", "2%"].map(gate), [1, 1, 0, 0]);
}

#[test]
fn a_baseline_of_another_release_stops_a_gate_with_the_remedy() {
    let target = Target(Folder::new());
    target.build("old");
    target.bench("--save-baseline main");
    // Like such a build, this lists what it has and does not answer on our channel.
    for copy in target.0.path("time_bench_baselines").read_dir().unwrap() {
        let path = copy.unwrap().path();
        if path.to_str().unwrap().ends_with("@main") {
            std::fs::remove_file(&path).unwrap();
            std::os::unix::fs::symlink("/bin/true", path).unwrap();
        }
    }
    let ran = target.bench("--baseline main --fail-above 2%");
    let says = |text| ran.stderr.contains(text);
    assert!(ran.code == 2 && says("same release") && says("--save-baseline main"));
}

#[test]
fn a_bench_target_compares_itself_with_its_last_build_in_the_table_only() {
    let target = Target(Folder::new());
    target.build("old");
    assert!(!target.bench("").stdout.contains("verdict"));
    target.build("new");
    assert!(!target.bench("--no-baseline").stdout.contains("verdict"));
    let second = target.bench("--save run.json");
    assert!(
        second.code == 0 && second.stdout.contains("+3.00%"),
        "{}",
        second.stdout
    );
    assert_eq!(
        Report::load(target.0.path("run.json"))
            .unwrap()
            .comparisons(),
        []
    );
    assert!(!target.bench("").stdout.contains("verdict"));
    target.build("old");
    assert!(!target.bench("--output json").stdout.contains("verdict"));
}

#[test]
fn a_named_baseline_gates_and_a_broken_one_gets_a_note() {
    let target = Target(Folder::new());
    target.build("old");
    assert_eq!(target.bench("--save-baseline fix/it").code, 0);
    target.build("new");
    let gate = |flags| target.bench(&format!("--baseline fix/it {flags}")).code;
    assert_eq!(
        [gate("--fail-above 2%"), gate("--fail-above 5%"), gate("")],
        [1, 0, 0]
    );
    assert!(
        target
            .bench("--baseline fix/it --output csv")
            .stdout
            .contains(",slower,")
    );
    let skips = "--bench skips --time 1ms --baseline fix/it --fail-above 2%";
    assert_eq!(
        Ran::of(&mut target.0.command(target.0.path(Target::PATH), skips)).code,
        2
    );
    let unknown = target.bench("--baseline other");
    assert!(unknown.code == 2 && unknown.stderr.contains("it has fix/it"));

    for copy in target.0.path("time_bench_baselines").read_dir().unwrap() {
        std::fs::write(copy.unwrap().path(), "cut short").unwrap();
    }
    assert_eq!([gate("--no-capture"), gate("--fail-above 2%")], [0, 2]);
    assert!(
        target
            .bench("--baseline fix/it")
            .stdout
            .contains("baseline_incomplete")
    );
}
