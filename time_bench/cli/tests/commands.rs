//! `run`, `list`, `doctor`, `show` and `compare`.

mod common;

use common::{Folder, saved_run, time_bench};
use serde_json::Value;
use time_bench::{CpuSet, Report};

#[test]
fn run_gives_cycles_and_time_with_a_row_for_each_cpu() {
    let ran = time_bench("run basic/atomic_inc sync/atomic --time 2ms --output json");
    let json: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        (ran.code, &json["format"], &json["version"]),
        (0, &"time_bench".into(), &1.into())
    );
    for key in ["median", "low", "high", "mean"] {
        assert!(json["results"][0]["ns_per_op"][key].is_f64());
        assert!(json["results"][0]["cycles_per_op"][key].is_f64());
    }
    assert!(json["results"][0]["gb_per_s"].is_null());
    let allowed = CpuSet::allowed().unwrap();
    // With one CPU, the `sync` cases are skipped.
    let on_all = ran
        .report()
        .concurrent()
        .iter()
        .any(|run| *run.cpus() == allowed);
    assert_eq!(on_all, allowed.len() > 1);
}

#[test]
fn run_repeats_itself_in_fresh_processes() {
    let ran = time_bench("run basic/atomic_inc --samples 6 --processes 2 --output json");
    assert_eq!(ran.report().results()[0].records().len(), 12);
}

#[test]
fn a_filter_without_a_match_is_bad_usage() {
    for line in ["run typo", "list typo", "run typo --processes 2"] {
        time_bench(line).refused("no benchmark matches \"typo\"");
    }
}

#[test]
fn list_and_doctor_speak_text_and_json() {
    let json = |line| serde_json::from_str::<Value>(&time_bench(line).stdout).unwrap();
    assert_eq!(
        time_bench("list basic/atomic_inc").stdout,
        "basic/atomic_inc\n"
    );
    assert_eq!(
        json("list basic/atomic_inc --output json")["benchmarks"][0],
        "basic/atomic_inc"
    );

    // Side by side, since each watches the core for a second.
    let text = std::thread::spawn(|| time_bench("doctor").stdout);
    let json = json("doctor --output json");
    let text = text.join().unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 100));
    let topics: Vec<_> = json["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| &check["topic"])
        .collect();
    for topic in ["clocks", "pmu", "topology", "governor", "smt", "hypervisor"] {
        assert!(
            topics.iter().any(|own| *own == topic) && text.contains(topic),
            "{topic}"
        );
    }
    assert!(json["allowed_cpus"].is_string() && json["machine"]["arch"].is_string());
}

#[test]
fn show_writes_every_format_and_pools_files() {
    let folder = Folder::new();
    folder.write("run.json", saved_run(&[("my/work", 100.0)], 2));
    for format in [
        "table",
        "json",
        "csv",
        "markdown",
        "kernel",
        "bencher",
        "benchstat",
        "html",
    ] {
        let ran = folder.run(&format!("show run.json --output {format}"));
        assert!(
            ran.code == 0 && ran.stdout.contains("work"),
            "{format}: {}",
            ran.stderr
        );
    }
    folder.write("more.json", saved_run(&[("my/work", 101.0)], 2));
    let ran = folder.run("show run.json more.json run.json --output json");
    let pooled = ran.report();
    assert_eq!(pooled.results()[0].records().last().unwrap().process(), 3);
    assert!(ran.stderr.contains("run.json repeats an earlier file"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let folder = Folder::new();
    let log = "Type:größe Per elem: 30 cycles(tsc) 10.250 ns (step:0)\n".to_owned();
    for text in [saved_run(&[("größe", 5.0)], 1), log] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        folder.write("clean", &text);
        folder.write("utf8", &windows);
        folder.write(
            "utf16",
            windows
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        let [clean, utf8, utf16] =
            ["clean", "utf8", "utf16"].map(|file| folder.run(&format!("show {file}")).stdout);
        assert!(clean.contains("größe") && utf8 == clean && utf16 == clean);
    }
}

#[test]
fn the_results_of_other_tools_get_a_message_that_says_what_is_read() {
    let folder = Folder::new();
    folder.write("good", saved_run(&[("work", 1.0)], 5));
    let ours = ["bencher", "benchstat", "csv", "table"]
        .map(|format| folder.run(&format!("show good --output {format}")).stdout);
    let others = [
        "fib 20                  time:   [26.029 µs 26.251 µs 26.505 µs]\n",
        r#"{"mean":{"point_estimate":26251.0},"slope":null}"#,
        r#"{"context":{"num_cpus":2},"benchmarks":[{"name":"BM_fib","real_time":26.2}]}"#,
        "goos: linux\nBenchmarkFib-2 45000 26251 ns/op\n",
        "{\"Action\":\"start\"}\n{\"Action\":\"pass\"}\n",
    ];
    for text in ours.iter().map(String::as_str).chain(others) {
        folder.write("foreign", text);
        for line in ["show foreign", "compare good foreign"] {
            let ran = folder.run(line);
            ran.refused("foreign: ")
                .refused("--save FILE or --output json");
        }
    }
    folder.write("cut", "Type:a Per elem: 5 cycles(tsc) 1.");
    folder.run("show cut").refused("could not read line 1");
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let folder = Folder::new();
    folder.write("good", saved_run(&[("work", 1.0)], 5));
    folder.write("cut", &saved_run(&[("work", 1.0)], 5)[..99]);
    folder.write("blank", "");
    folder.write("prose", "Dear all,\nno numbers today.\n");
    for (file, cause) in [
        ("cut", "truncated"),
        ("blank", "empty"),
        ("prose", "result"),
        ("absent", "No such file"),
    ] {
        for line in [
            format!("show {file}"),
            format!("compare {file} good --fail-above 2%"),
        ] {
            folder
                .run(&line)
                .refused(&format!("{file}: "))
                .refused(cause);
        }
    }
}

#[test]
fn the_gate_exits_1_for_a_regression_and_2_when_it_cannot_look() {
    let folder = Folder::new();
    folder.write("old", saved_run(&[("work", 100.0)], 5));
    for (name, ns, processes, code) in [
        ("work", 100.0, 5, 0),
        ("work", 101.0, 5, 0),
        ("work", 50.0, 5, 0),
        ("work", 103.0, 5, 1),
        ("work", 200.0, 1, 2),
        ("other", 100.0, 5, 2),
    ] {
        folder.write("new", saved_run(&[(name, ns)], processes));
        let gated = folder.run("compare old new --fail-above 2% --output json");
        assert_eq!(
            gated.code, code,
            "{name} {ns} {processes}: {}",
            gated.stderr
        );
        assert!(Report::from_json(&gated.stdout).is_ok());
        assert_eq!(folder.run("compare old new").code, 0);
    }
    for threshold in ["2", "-1%", "NaN%", "%"] {
        folder
            .run(&format!("compare old old --fail-above {threshold}"))
            .refused("such as 2%");
    }
}

#[test]
fn kernel_logs_compare_without_a_verdict() {
    let folder = Folder::new();
    folder.write(
        "old",
        "Type:get Per elem: 30 cycles(tsc) 10.000 ns (step:0)",
    );
    folder.write(
        "new",
        "> Type:get Per elem: 24 cycles(tsc) 8.000 ns (step:0)",
    );
    let found = folder
        .run("compare old new --output json")
        .report()
        .comparisons()[0]
        .clone();
    assert_eq!(
        (
            found.change().unwrap().median() as f32,
            found.verdict().to_string()
        ),
        (-0.2, "unresolved".into())
    );
}

#[test]
fn what_a_log_still_holds_from_the_other_is_left_out() {
    let log = |seconds: std::ops::Range<u64>| {
        let line = |at| {
            let ns = if at < 6 { 100 } else { 200 };
            format!(
                "[ {at}.5] Type:get Per elem: {} cycles(tsc) {ns}.{at:03} ns\n",
                3 * ns
            )
        };
        seconds.map(line).collect::<String>()
    };
    let folder = Folder::new();
    for (name, seconds) in [("old", 0..6), ("uncleared", 0..12), ("wrapped", 4..12)] {
        folder.write(name, log(seconds));
    }
    for (files, verdict) in [
        ("old uncleared", "slower"),
        ("old wrapped", "slower"),
        ("uncleared old", "faster"),
    ] {
        let report = folder
            .run(&format!("compare {files} --output json"))
            .report();
        let found = &report.comparisons()[0];
        let runs = [found.baseline_cost(), found.candidate_cost()].map(|cost| cost.processes());
        assert_eq!(
            (found.verdict().to_string(), runs),
            (verdict.into(), [6, 6]),
            "{files}"
        );
        assert_eq!(report.warnings()[0].kind(), "shared_lines");
    }
    for files in ["old uncleared", "uncleared old", "old uncleared uncleared"] {
        let pooled = folder.run(&format!("show {files} --output json")).report();
        assert_eq!(pooled.results()[0].records().len(), 12, "{files}");
    }
    let alike = folder.run("compare old old --output json").report();
    assert_eq!(alike.comparisons()[0].candidate_cost().processes(), 6);
}

#[test]
fn saving_to_stdout_adds_to_a_log_and_reading_that_names_the_cause() {
    let folder = Folder::new();
    folder.write("log", "running 0 tests\n");
    let log = std::fs::File::options()
        .append(true)
        .open(folder.path("log"));
    let line = "run basic/call basic/mutex --exact --time 1ms --processes 1 --save /dev/stdout";
    let mut command = folder.command(common::EXE, line);
    assert!(
        command
            .stdout(log.unwrap())
            .output()
            .unwrap()
            .status
            .success()
    );

    let log = std::fs::read_to_string(folder.path("log")).unwrap();
    let lines = Vec::from_iter(log.lines());
    assert_eq!(lines[0], "running 0 tests");
    assert_eq!(Report::from_json(lines[1]).unwrap().results().len(), 2);
    assert!(
        lines[2..]
            .iter()
            .any(|line| line.starts_with("basic/mutex")),
        "{log}"
    );
    folder
        .run("show log")
        .refused("comes before the saved run at line 2");
}
