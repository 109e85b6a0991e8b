//! Counts, profiles and explanations, of the benchmarks in `examples/profiled.rs`.

mod common;

use std::os::unix::fs::symlink;
use std::path::Path;

use common::{EXE, Folder, Ran};
use serde_json::Value;
use time_bench::{InstructionsSource, Report};

const CAN_STEP: bool = cfg!(target_arch = "x86_64");

/// Holds the example as `old`, and as `slower`.
fn builds() -> Folder {
    let example = Path::new(EXE).with_file_name("examples/profiled");
    assert!(example.exists(), "run `cargo build --examples` first");
    let folder = Folder::new();
    for name in ["old", "slower"] {
        symlink(&example, folder.path(name)).unwrap();
    }
    folder
}

fn bench(folder: &Folder, line: &str) -> Ran {
    let ran = Ran::of(&mut folder.command(folder.path("old"), &format!("--bench --quiet {line}")));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    ran
}

fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).expect(&ran.stderr)
}

fn warned(report: &Report, name: &str, kind: &str) -> bool {
    (report.warnings().iter()).any(|warning| warning.name() == Some(name) && warning.kind() == kind)
}

#[test]
fn each_row_has_a_count_or_a_warning() {
    let (folder, flags) = (builds(), "--instructions --time 1ms --processes 1");
    let report = bench(&folder, &format!("{flags} --skip broken --output json")).report();
    for row in report.results() {
        let has_helpers = ["handing_over", "spawning"].contains(&row.name());
        let is_steppable = CAN_STEP && !has_helpers && row.name() != "together";
        let expected = match row.counter("instructions").filter(|_| !has_helpers) {
            Some(_) => Some(InstructionsSource::Pmu),
            None => is_steppable.then_some(InstructionsSource::Stepped),
        };
        assert_eq!(row.instructions_source(), expected, "{}", row.name());
        assert_eq!(row.instructions_per_op().is_some(), expected.is_some());
        assert_eq!(
            warned(&report, row.name(), "not_counted"),
            expected.is_none()
        );
    }
    if CAN_STEP {
        report.save(folder.path("run.json")).unwrap();
        let shown = |format: &str| {
            folder
                .run(&format!("show run.json --output {format}"))
                .stdout
        };
        assert!(shown("table").contains("Instructions per operation"));
        assert!(shown("csv").contains(",instructions_per_op_mean,instructions_source"));
    }
}

#[test]
fn a_profile_names_the_timed_functions_and_no_others() {
    let ran = builds().run("profile slower work --time 300ms --output json");
    assert_eq!(ran.report().results().len(), 1);
    let row = &json(&ran)["results"][0];
    let functions = row["functions"].as_array().unwrap();
    let sum = |key: &str| -> f64 { functions.iter().filter_map(|f| f[key].as_f64()).sum() };
    assert!((sum("time_share") - 1.0).abs() < 1e-9);
    assert!(!row["functions"].to_string().contains("untimed"));
    if !CAN_STEP {
        return;
    }
    let count = row["instructions_per_op"]["mean"].as_f64().unwrap();
    assert!((sum("instructions_per_op") - count).abs() < 1e-6);
    let hottest = &row["hottest_loop"];
    let mut instructions = hottest["instructions"].as_array().unwrap().iter();
    assert!(instructions.any(|instruction| instruction["per_op"].as_f64() >= Some(1000.0)));
}

#[test]
fn a_profile_that_is_shown_again_keeps_its_functions() {
    let folder = builds();
    let profiled = folder.run("profile old work --time 50ms --output json");
    folder.write("run.json", &profiled.stdout);
    let shown = folder.run("show run.json --output json");
    let [before, after] = [&profiled, &shown].map(|ran| json(ran)["results"][0].take());
    for key in ["snapshots", "functions", "hottest_loop"] {
        assert_eq!(after.get(key), Some(&before[key]), "{key}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_stack_has_the_inlined_function_above_its_caller() {
    let folder = builds();
    let stacks = folder.run("profile old work --time 0s --output folded-instructions");
    let mut lines = stacks.stdout.lines();
    assert!(
        lines.all(|line| line.starts_with("work;")),
        "{}",
        stacks.stdout
    );
    let table = folder.run("profile old work --time 0s").stdout;
    assert!(
        table.contains("The hottest loop, in profiled::regressed"),
        "{table}"
    );
    if !stacks.stderr.contains("no_debug_info") {
        assert!(stacks.stdout.contains(";profiled::regressed;spin "));
        assert!(
            table.contains("inlined into profiled::regressed"),
            "{table}"
        );
        assert!(table.contains("examples/profiled.rs:"), "{table}");
    }
}

#[test]
fn a_name_stays_text() {
    let folder = builds();
    let shown =
        |format: &str| folder.run(&format!("profile old odd --time 50ms --output {format}"));
    assert!(shown("table").stdout.contains(r"== odd <b>;\u{1b}[2J"));
    let page = shown("html").stdout;
    assert!(page.contains("odd &lt;b&gt;") && (page.contains("<svg") || !CAN_STEP));
    assert!(!page.contains("<b>") && !page.contains("<script") && !page.contains('\x1b'));
}

#[test]
fn what_cannot_be_profiled_says_why() {
    let folder = builds();
    folder
        .run("profile old absent")
        .refused("no benchmark matches");
    folder.run("profile absent").refused("absent");
    let broken = folder.run("profile old broken");
    assert!(broken.code == 1 && broken.stderr.contains("no input"));

    // An ELF header that lists no sections leaves the program with no symbols.
    let mut stripped = std::fs::read(folder.path("old")).unwrap();
    stripped[0x28..0x30].fill(0);
    stripped[0x3c..0x40].fill(0);
    folder.write("stripped", stripped);
    folder.run("profile stripped").refused("strip = false");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_regression_is_traced_to_its_function() {
    let folder = builds();
    let ran = folder.run("versus old slower work nap --time 1ms --explain --save both.json");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let saved: Value =
        serde_json::from_slice(&std::fs::read(folder.path("both.json")).unwrap()).unwrap();
    let work = &saved["comparisons"][0];
    assert_eq!(work["verdict"], "slower");
    let functions = work["functions"].as_array().unwrap();
    // In a debug build, `black_box` is a function of its own.
    let mut first_two = functions.iter().take(2);
    assert!(first_two.any(|function| function["name"] == "profiled::regressed"));
    assert!(!work["functions"].to_string().contains("steady"));
    let bytes = |side: &str| work[side]["allocated_bytes_per_op"]["mean"].as_f64();
    assert_eq!(
        [bytes("baseline_cost"), bytes("candidate_cost")],
        [Some(8.0), Some(160.0)]
    );

    for text in [ran.stdout, folder.run("show both.json").stdout] {
        assert!(
            text.contains("nap is slower, with the same instructions"),
            "{text}"
        );
        assert!(text.contains("profiled::regressed") && text.contains("Change in allocations"));
    }
}

#[test]
fn the_peak_is_of_live_bytes_and_carries_over_phases() {
    let report = bench(&builds(), "allocating --time 1ms --output json").report();
    let peak = |index: usize| {
        report.results()[index]
            .metric("peak_bytes")
            .unwrap()
            .median()
    };
    assert_eq!([peak(0), peak(1), peak(2)], [1200.0, 1000.0, 200.0]);
}

#[test]
fn the_peak_is_one_operations_and_a_gate_goes_by_it() {
    let folder = builds();
    for loops in [1, 300] {
        let report = bench(
            &folder,
            &format!("holding --time 1ms --loops {loops} --output json"),
        )
        .report();
        assert_eq!(
            report.results()[0].metric("peak_bytes").unwrap().median(),
            5000.0
        );
    }
    let flags = "holding --time 1ms --fail-memory-above 10%";
    let ran = folder.run(&format!("versus old slower {flags}"));
    assert!(
        ran.code == 1
            && ran
                .stderr
                .contains("peak memory is higher by more than 10%: holding")
    );
    assert!(
        ran.stdout.contains("5000 B") && ran.stdout.contains("+100%"),
        "{}",
        ran.stdout
    );
    assert_eq!(folder.run(&format!("versus slower old {flags}")).code, 0);
}

#[test]
fn profile_time_runs_the_loop_and_reports_nothing() {
    let began = std::time::Instant::now();
    let ran = bench(&builds(), "work together --profile-time 0.1");
    assert!(began.elapsed().as_millis() >= 200);
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_bench_target_is_built_with_symbols_whatever_its_profile_says() {
    let folder = builds();
    let manifest = "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n\
        [[bench]]\nname = 'speed'\npath = 'speed.rs'\nharness = false\n\
        [profile.release]\nstrip = true\n";
    folder.write("Cargo.toml", manifest);
    // It hands over to the example, so that the library need not be built again.
    let program = "use std::os::unix::process::CommandExt;\nfn main() {\n\
        let _ = std::process::Command::new(\"./old\").args(std::env::args().skip(1)).exec();\n}";
    folder.write("speed.rs", program);

    let profile = |line: &str| {
        let mut command = folder.command(EXE, line);
        command.env("XDG_CACHE_HOME", folder.path("cache"));
        Ran::of(&mut command)
    };
    let ran = profile("profile --bench speed odd --time 50ms --quiet");
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert!(ran.stdout.starts_with("== odd") && !ran.stderr.contains("no_debug_info"));
    assert!(!folder.path("target").exists());
    profile("profile --bench absent").refused("no bench target `absent`");
}
