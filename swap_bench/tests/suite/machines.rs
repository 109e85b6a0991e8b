//! Other machines than one discrete card under a current driver, as far as the stand-in can be them.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;
use time_bench::CpuSet;

use crate::common::*;

fn on(settings: &[(&str, &str)], words: &str) -> Command {
    let mut command = with_stand_in(words);
    command.envs(settings.iter().copied());
    command
}

fn report_on(settings: &[(&str, &str)], words: &str) -> Value {
    run(&mut on(
        settings,
        &format!("{words} --samples 1 --output json"),
    ))
    .json()
}

/// The stores that have rows.
fn stores(report: &Value) -> Vec<&'static str> {
    let text = report["results"].to_string();
    STORES
        .into_iter()
        .filter(|store| text.contains(&format!("cuda/{store}/")))
        .collect()
}

/// Its driver calls only 100 kB free, as when the page cache has taken the rest.
const JETSON: &[(&str, &str)] = &[("STAND_IN_INTEGRATED", "1"), ("STAND_IN_MEMORY", "100000")];

#[test]
fn an_integrated_gpu_is_held_to_the_hosts_memory() {
    let report = report_on(JETSON, "run --size 1MiB --store file");
    assert!(!has_warning(&report, "shared_memory"));
    row(
        &report_on(JETSON, "sssp grid:100x100 --gpu-only"),
        "sssp/gpu/grid:100x100",
        "kernel",
    );

    // The buffer would fit and so would its store, but not both.
    let meminfo = std::fs::read_to_string("/proc/meminfo").unwrap();
    let (_, rest) = meminfo.split_once("MemTotal:").unwrap();
    let total_kib: u64 = rest.split_whitespace().next().unwrap().parse().unwrap();
    let roomy = [
        ("STAND_IN_INTEGRATED", "1"),
        ("STAND_IN_MEMORY", "1000000000000000"),
    ];
    let words = format!("run --store pinned --size {}KiB", total_kib / 2);
    run(&mut on(&roomy, &words)).failed(2, "not enough host memory");
}

#[test]
fn a_swap_within_shared_memory_gets_a_warning() {
    assert!(has_warning(
        &report_on(JETSON, "run --size 1MiB"),
        "shared_memory"
    ));
    assert!(has_warning(
        &report_on(JETSON, "sssp grid:3x3 --swap"),
        "shared_memory"
    ));
    assert!(!has_warning(
        &report_on(&[], "run --size 1MiB"),
        "shared_memory"
    ));
}

#[test]
fn a_store_that_the_device_lacks_is_left_out_of_all_and_refused_by_name() {
    let report = report_on(JETSON, "run --size 1000 --store all");
    assert_eq!(
        stores(&report),
        ["pinned", "registered", "pageable", "file", "naive"]
    );
    let why = report["context"]["not measured, prefetch"]
        .as_str()
        .unwrap();
    assert!(why.contains("demand paging"), "{why}");
    run(&mut on(JETSON, "run --size 1000 --store pinned,prefetch")).failed(2, "demand paging");

    let unmapped = [("STAND_IN_NO_VIRTUAL_MEMORY", "1")];
    assert_eq!(
        stores(&report_on(&unmapped, "run --size 1 --store all")),
        ["demand", "prefetch"]
    );
    let neither = [unmapped[0], JETSON[0]];
    run(&mut on(&neither, "run --size 1 --store all")).failed(2, "virtual memory management");
}

#[test]
fn a_device_that_cannot_register_memory_gets_no_figure_for_it() {
    let settings = [JETSON[0], ("STAND_IN_NO_REGISTERING", "1")];
    let report = report_on(&settings, "run --size 1000 --store all");
    assert_eq!(stores(&report), ["pinned", "pageable", "file", "naive"]);
    let report = report_on(&settings, "alloc --size 1 --alloc mmap");
    row(&report, "alloc/mmap/1B", "free");
    assert!(!report["results"].to_string().contains("register"));
}

#[test]
fn a_toolkits_stub_does_not_hide_the_driver() {
    // Any library that is not the driver will do, and this process has the C library's path.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let other = maps
        .split_whitespace()
        .find(|word| word.contains("/libc.so"));
    let stubs = scratch();
    symlink(other.unwrap(), stubs.path().join("libcuda.so")).unwrap();
    let folders = std::env::join_paths([stubs.path(), stand_in::folder()]).unwrap();
    let mut command = swap_bench("run --device cuda:0 --size 1 --samples 1 --output json");
    row(
        &run(command.env("LD_LIBRARY_PATH", folders)).json(),
        "cuda/pinned/1B",
        "out",
    );
}

#[test]
fn any_status_of_the_driver_gets_a_message() {
    for (status, message) in [
        ("34", "the toolkit's stub"),
        ("31337", "(CUDA error 31337)"),
    ] {
        let settings = [("STAND_IN_FAIL", "cuInit:1"), ("STAND_IN_STATUS", status)];
        run(&mut on(&settings, "run --device cuda:0")).failed(2, message);
    }
}

const THREE_CARDS: &[(&str, &str)] = &[("STAND_IN_DEVICES", "3"), ("STAND_IN_MEMORY", "3000000")];

#[test]
fn several_gpus_get_a_row_each_and_a_total() {
    let Some(cpus) = CpuSet::allowed().unwrap().first(2) else {
        return skip("it needs 2 CPUs");
    };
    // Each card has room for one swapper only, and the stand-in objects to a mix-up of contexts.
    let report = report_on(THREE_CARDS, "run --device cuda:2,0 --size 1MiB --store all");
    let (name, cpus) = ("cuda/pinned/1MiB/gpus=2", Vec::from_iter(cpus.iter()));
    let rows = report["results"].as_array().unwrap().iter();
    let outs = Vec::from_iter(rows.filter(|row| row["name"] == name && row["phase"] == "out"));
    assert_eq!(outs.len(), 2);
    for ((out, gpu), cpu) in outs.into_iter().zip([2, 0]).zip(cpus) {
        assert_eq!(out["cpu"], cpu);
        assert_eq!(metric(out, "gpu"), Some(f64::from(gpu)));
        assert_eq!(metric(out, "freed_mib"), Some(1.0));
        assert_eq!(
            report["context"][format!("swapper of cuda:{gpu}")],
            format!("CPU {cpu}")
        );
        row(&report, &format!("cuda/reference/1MiB/gpu={gpu}"), "memset");
    }
    let totals = report["concurrent"][0]["roles"].as_array().unwrap();
    let out = totals.iter().find(|total| total["phase"] == "out").unwrap();
    assert!(out["workers"] == 2 && out["gb_per_s"].is_object(), "{out}");
}

#[test]
fn wrong_data_on_one_of_several_gpus_names_it() {
    if CpuSet::allowed().unwrap().len() < 2 {
        return skip("it needs 2 CPUs");
    }
    let (two, words) = (
        [("STAND_IN_DEVICES", "2")],
        "run --device cuda:all --size 8KiB --plant flip",
    );
    let ran = run(&mut on(&two, words));
    ran.failed(1, ": wrong data in round 2");
    assert!(
        ran.stderr.contains("cuda:0: ") || ran.stderr.contains("cuda:1: "),
        "{ran:?}"
    );

    let dir = scratch();
    let (log, mut soak) = (dir.path().join("log"), on(&two, words));
    soak.args(["--soak", "1h", "--log"]).arg(&log);
    stop_after(soak, &log, 2, rustix::process::Signal::INT);
    let mismatches = log_lines(&log)[1]["first_mismatches"].clone();
    let mut gpus = [0, 1].map(|place| mismatches[place]["gpu"].as_u64());
    gpus.sort();
    assert_eq!(gpus, [Some(0), Some(1)]);
}

#[test]
fn several_gpus_are_refused_where_they_cannot_work() {
    let cpu = CpuSet::allowed().unwrap().first(1).unwrap();
    for (words, message) in [
        (
            format!("run --device cuda:all --cpus {cpu}"),
            "each of the 3 GPUs needs a CPU",
        ),
        ("run --device cuda:0,3".into(), "cannot use cuda:3"),
        ("alloc --device cuda:0,1".into(), "only `run` takes several"),
        (
            "sssp grid:2x2 --device cuda:all".into(),
            "only `run` takes several",
        ),
    ] {
        run(&mut on(THREE_CARDS, &words)).failed(2, message);
    }
}
