//! Every subcommand, flag, flag value and soak key of the first release.
//!
//! Scripts rely on all of it. Add to this file; never change or remove what it says.

mod common;

use common::*;
use serde_json::Value;

const FORMATS: &str = "table json csv markdown html kernel bencher benchstat";
const STORES: &str = "pinned registered pageable file demand prefetch naive";
const METHODS: &str = "huge,thp,device,mmap,heap";

/// Runs a command line in `dir`, with the stand-in as its driver.
#[track_caller]
fn exits(code: i32, dir: &tempfile::TempDir, line: &str) -> Ran {
    let ran = run(with_stand_in(line).current_dir(dir.path()));
    assert_eq!(ran.code, Some(code), "{line}: {}", ran.stderr);
    ran
}

#[track_caller]
fn has_keys(object: &Value, keys: &str) {
    for key in keys.split(' ') {
        assert!(object.get(key).is_some(), "no {key} in {object}");
    }
}

fn cpu() -> time_bench::CpuSet {
    time_bench::CpuSet::allowed().unwrap().first(1).unwrap()
}

#[test]
fn every_flag_and_value_is_still_accepted() {
    let (dir, cpu, stores) = (scratch(), cpu(), STORES.replace(' ', ","));
    let measuring = format!("--alloc {METHODS} --samples 1 --processes 2 --save run.json");
    let mut lines = vec![
        format!(
            "run --size 1,8KiB --device cuda:0 --store {stores},managed,all --chunk 1MB,1.5MiB \
             --dir . --cpus {cpu} --idle 1us --pattern rand --seed 1 {measuring} --output json"
        ),
        "run --size 1 --device host --pattern seq --dir . --output tsv".into(),
        format!(
            "alloc --size 1,4096 --device auto --populate --address 0x2000000000 {measuring} \
             --output csv"
        ),
        format!(
            "sssp grid:3x3 --source 2 --seed 1 --write-gold gold --write-graph graph --device cuda \
             --threads 1 --switch-at 2 --baseline --warm-up 0 {measuring} --output markdown"
        ),
    ];
    lines.extend(STORES.split(' ').map(|store| {
        format!("sssp graph --source 2 --gold gold --gpu-only --samples 1 --swap --store {store} --dir .")
    }));
    lines.extend(
        FORMATS
            .split(' ')
            .map(|format| format!("alloc --size 1 --samples 1 --output {format}")),
    );
    lines.extend(["--version", "-V", "--help", "-h", "run -h", "help sssp"].map(String::from));
    for line in lines {
        assert_ne!(exits(0, &dir, &line).stdout, "", "{line}");
    }
    for fault in ["flip", "exchange", "stale", "skip"] {
        exits(1, &dir, &format!("run --size 8KiB --plant {fault}"));
    }
    for fault in ["costs", "skip"] {
        exits(
            1,
            &dir,
            &format!("sssp graph --device host --swap --dir . --plant {fault}"),
        );
    }
}

#[test]
fn a_soak_still_writes_every_key() {
    let on_one_cpu = format!("run --size 8KiB --plant flip --cpus {}", cpu());
    for (words, phases, mismatch) in [
        (
            on_one_cpu.as_str(),
            "fill out in verify",
            "offset expected found cpu",
        ),
        (
            "sssp grid:3x3 --gpu-only --swap --plant costs",
            "swap_out swap_in allocation initialisation copy_to_device kernel copy_back deallocation",
            "node expected found",
        ),
    ] {
        let dir = scratch();
        let log = dir.path().join("log");
        let mut command = with_stand_in(&format!(
            "{words} --soak 1h --every 1ms --output json --log"
        ));
        command.arg(&log);
        let ran = stop_after(command, &log, 2, rustix::process::Signal::INT);
        assert_eq!(ran.code, Some(1), "{ran:?}");

        let line = &log_lines(&log)[1];
        has_keys(line, "name round time times_ns errors first_mismatches");
        has_keys(&line["times_ns"], phases);
        has_keys(&line["first_mismatches"][0], mismatch);
        let totals: Value = serde_json::from_str(&ran.stdout).unwrap();
        has_keys(&totals, "rounds bad_rounds errors seconds times_ns");
        for phase in phases.split(' ') {
            has_keys(&totals["times_ns"][phase], "min mean max");
        }
    }
}

#[test]
fn rows_and_metrics_keep_their_names() {
    let dir = scratch();
    let report = |line| exits(0, &dir, &format!("{line} --samples 1 --output json")).json();
    let swap = report("run --size 1KiB --store file,naive --dir .");
    let search = report("sssp grid:3x3 --gpu-only --baseline");
    let alloc = report("alloc --size 1 --alloc mmap");
    let shares = "plain_gb_per_s share_of_plain";
    for (report, name, phase, metrics) in [
        (&swap, "cuda/file/1KiB", "fill", shares),
        (
            &swap,
            "cuda/file/1KiB",
            "out",
            "copy_ms io_ms unmap_ms pin_once_ms freed_mib",
        ),
        (&swap, "cuda/naive/1KiB", "in", "copy_ms map_ms pin_ms"),
        (&swap, "cuda/naive/1KiB", "verify", shares),
        (
            &search,
            "sssp/gpu/grid:3x3",
            "kernel",
            "cpu_steps gpu_steps gpu_visits gpu_ms",
        ),
        (&alloc, "alloc/mmap/1B", "touch", "huge_percent"),
    ] {
        has_keys(&row(report, name, phase)["metrics"], metrics);
    }
    for phase in ["memset", "device_copy", "count_zero"] {
        row(&swap, "cuda/reference/1KiB", phase);
    }
    for phase in ["allocate", "register", "unregister", "free"] {
        row(&alloc, "alloc/mmap/1B", phase);
    }
}
