//! Every subcommand and flag of the first release.
//!
//! Scripts rely on all of it. Add to this file; never change or remove what it says.

mod common;

use common::{EXE, Folder};

#[test]
fn every_flag_is_still_accepted() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(EXE, folder.path("exe")).unwrap();
    let cpu = time_bench::CpuSet::allowed().unwrap().first(1).unwrap();
    let measuring = format!(
        "basic/atomic_inc --exact --skip mutex --cpus {cpu} --time 1ms --loops 1000 --samples 6 \
         --events page-faults --processes 4 --output json --quiet"
    );
    let libtests = "--bench --nocapture --no-capture --show-output --color never --test-threads 1 \
        -Z unstable-options --include-ignored -q";
    for line in [
        &format!("run {measuring} --save run.json"),
        &format!("run basic/atomic_inc --test {libtests}"),
        "run --list --ignored --format terse",
        "run --list --format=pretty",
        "run -h",
        "list basic sync --output table",
        "doctor --output table",
        "show run.json run.json --output csv",
        "compare run.json run.json --fail-above 1000% --output markdown",
        &format!("versus exe exe {measuring} --save both.json --fail-above 100000%"),
        "--version",
        "--help",
    ] {
        let ran = folder.run(line);
        assert!(
            ran.code == 0 && (!ran.stdout.is_empty() || line.contains("--ignored")),
            "{line}: {}",
            ran.stderr
        );
    }
}

#[test]
fn the_flags_that_say_why_are_still_accepted() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(EXE, folder.path("exe")).unwrap();
    let profile = "profile exe basic/atomic_inc --exact --skip mutex --time 1ms --loops 2 --quiet";
    for line in [
        "run basic/atomic_inc --exact --time 1ms --processes 1 --instructions",
        "run basic/atomic_inc --exact --profile-time 0.001",
        "versus exe exe basic/atomic_inc --exact --time 1ms --processes 1 --explain",
        &format!("{profile} --output table"),
    ] {
        let ran = folder.run(line);
        assert_eq!(ran.code, 0, "{line}: {}", ran.stderr);
    }
    // With no cargo project here, these get as far as looking for one.
    let building = "profile --bench b --package p --features f --all-features \
        --no-default-features --profile release";
    for format in ["json", "html", "folded", "folded-instructions"] {
        let ran = folder.run(&format!("{building} --output {format}"));
        ran.refused("needs a cargo project");
    }
}

#[test]
fn the_flags_for_gates_tails_and_hangs_are_still_accepted() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(EXE, folder.path("exe")).unwrap();
    let both =
        "basic/atomic_inc --exact --time 1ms --warm-up 1ms --latency --timeout 5min --shard 1/1";
    for line in [
        format!("run {both} --processes 1 --no-baseline"),
        format!("versus exe exe {both} --budget 100ms --no-turns"),
    ] {
        let ran = folder.run(&line);
        assert!(
            ran.code == 0 && ran.stdout.contains("p99"),
            "{line}: {}",
            ran.stderr
        );
    }
}

#[test]
fn the_flags_for_history_and_for_other_gates_are_still_accepted() {
    let folder = Folder::new();
    let gates = "--fail-above 2% --fail-p99-above 20% --fail-memory-above 10% --save run.json";
    // With no repository here, these get as far as looking for one.
    for command in ["history v1..v2", "versus --base main --same-benches"] {
        let ran = folder.run(&format!(
            "{command} parse --shard 1/2 --explain {gates} --output html"
        ));
        ran.refused("needs a git repository");
    }
}
