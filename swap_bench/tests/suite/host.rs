//! `swap_bench run` and `alloc` with no GPU.

use std::fs;
use std::process::{Command, Stdio};

use crate::common::*;

/// A host run that swaps into `dir`.
fn host(dir: &tempfile::TempDir, words: &str) -> Command {
    let mut command = swap_bench(&format!("run --device host --samples 2 {words}"));
    command.arg("--dir").arg(dir.path());
    command
}

#[test]
fn with_no_gpu_the_default_is_the_host_and_it_says_so() {
    let dir = scratch();
    let ran = run(swap_bench("run --size 1MiB --samples 1 --dir").arg(dir.path()));
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert!(ran.stderr.contains("using the host"));
    assert!(ran.stdout.contains("host/file/1MiB"));
    assert!(
        ran.stdout.lines().all(|line| line.chars().count() <= 100),
        "{}",
        ran.stdout
    );
}

#[test]
fn every_phase_is_timed_and_the_pages_are_given_back() {
    let report = run(&mut host(&scratch(), "--size 4MiB --output json")).json();
    for phase in ["fill", "out", "in", "verify"] {
        let row = row(&report, "host/file/4MiB", phase);
        let (ns, rate) = (&row["ns_per_op"]["median"], &row["gb_per_s"]["median"]);
        let bytes = ns.as_f64().unwrap() * rate.as_f64().unwrap();
        assert!(bytes > 0.99 * 4_194_304.0, "{row}");
        assert!(!row["first_round"].is_null(), "{row}");
    }
    let out = row(&report, "host/file/4MiB", "out");
    assert_eq!(metric(out, "freed_mib"), Some(4.0));
    assert!(metric(out, "io_ms").is_some() && metric(out, "unmap_ms").is_some());
    assert_eq!(metric(out, "share_of_plain"), None);
}

#[test]
fn any_size_chunk_pattern_and_allocator_works() {
    for words in [
        "--pattern rand --alloc thp,mmap",
        "--pattern seq --alloc heap",
    ] {
        let sweep = format!("--size 1,4097,1234557 --chunk 100000,1GiB --output json {words}");
        let report = run(&mut host(&scratch(), &sweep)).json();
        row(&report, "host/file/1B/chunk=1GiB", "verify");
        row(&report, "host/file/1234557B/chunk=100000B", "verify");
    }
}

#[test]
fn planted_faults_are_found_and_located() {
    for (fault, message) in [
        ("flip", "first at offset 100002 "),
        ("flip", "wrong bytes: 1,"),
        ("exchange", "first at offset 0 "),
        ("stale", "first at offset 0 "),
        ("skip", "wrong bytes: 100003, of which zero: 100003"),
    ] {
        run(&mut host(
            &scratch(),
            &format!("--size 100003 --plant {fault}"),
        ))
        .failed(1, message);
    }
    for fault in ["flip", "exchange", "stale", "skip"] {
        let words = format!("--size 100003 --pattern seq --plant {fault}");
        run(&mut host(&scratch(), &words)).failed(1, "wrong data in round 2");
    }
}

#[test]
fn idle_time_passes_outside_the_phases() {
    let start = std::time::Instant::now();
    let report = run(&mut host(
        &scratch(),
        "--size 4096 --idle 100ms --output json",
    ))
    .json();
    let wall_ns = start.elapsed().as_nanos() as f64;
    let mean = |phase| {
        row(&report, "host/file/4KiB", phase)["ns_per_op"]["mean"]
            .as_f64()
            .unwrap()
    };
    let timed_ns = 2.0
        * ["fill", "out", "in", "verify"]
            .map(mean)
            .iter()
            .sum::<f64>();
    assert!(wall_ns - timed_ns >= 3.0 * 100e6);
}

#[test]
fn tsv_has_a_line_of_whole_microseconds_for_each_round() {
    let ran = run(&mut host(&scratch(), "--size 64KiB --output tsv"));
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert_eq!((lines[0], lines.len()), ("out (us)\tin (us)", 1 + 3));
    for line in &lines[1..] {
        let (out, back) = line.split_once('\t').unwrap();
        assert!(out.parse::<u64>().unwrap() > 0 && back.parse::<u64>().unwrap() > 0);
    }
}

#[test]
fn each_cpu_gets_its_own_swapper() {
    let cpus = time_bench::CpuSet::allowed().unwrap();
    let cpus = cpus.first(2).unwrap_or(cpus);
    let report = run(&mut host(
        &scratch(),
        &format!("--size 1MiB --cpus {cpus} --output json"),
    ))
    .json();
    let rows = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["phase"] == "out");
    assert!(
        rows.filter_map(|row| row["cpu"].as_u64())
            .eq(cpus.iter().map(|cpu| cpu as u64))
    );
}

#[test]
fn a_saved_run_loads_and_every_format_prints() {
    let dir = scratch();
    let saved = dir.path().join("run.json");
    for format in [
        "table",
        "csv",
        "markdown",
        "html",
        "kernel",
        "bencher",
        "benchstat",
    ] {
        let ran = run(host(&dir, &format!("--size 4096 --output {format}"))
            .arg("--save")
            .arg(&saved));
        assert!(
            ran.code == Some(0) && ran.stdout.contains("4KiB"),
            "{ran:?}"
        );
    }
    let report = time_bench::Report::load(&saved).unwrap();
    assert_eq!(
        report
            .results()
            .iter()
            .filter_map(|row| row.phase())
            .count(),
        4
    );
}

#[test]
fn processes_are_pooled_and_one_that_fails_saves_nothing() {
    let dir = scratch();
    let saved = dir.path().join("run.json");
    let pooled = |words| {
        run(host(&dir, &format!("--size 8KiB --processes 3 {words}"))
            .arg("--save")
            .arg(&saved))
    };
    pooled("--plant flip").failed(1, "wrong data in round 2");
    assert!(!saved.exists());
    assert_eq!(pooled("").code, Some(0));
    let report = time_bench::Report::load(&saved).unwrap();
    let processes = report.results()[0]
        .records()
        .iter()
        .map(|record| record.process());
    assert!(processes.eq([0, 0, 1, 1, 2, 2]));
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (words, message) in [
        ("--size 100TiB", "not enough host memory"),
        ("--size 0", "a size is from"),
        ("--size lots", "such as"),
        ("--store pinned", "needs a GPU"),
        ("--size 4096 --alloc huge", "huge: "),
        ("--size 4096 --plant flip", "8KiB or more"),
        ("--size 1MiB,2MiB --output tsv", "one store, size and chunk"),
        ("--output xml", "tsv"),
        ("--cpus 9999999", "--cpus"),
        ("--save /no/such/folder/run.json", "/no/such/folder"),
    ] {
        run(&mut host(&scratch(), words)).failed(2, message);
    }
    run(&mut swap_bench("run --size 4096 --dir /no/such/folder")).failed(2, "/no/such/folder");
    run(&mut swap_bench("run --device cuda:0")).failed(2, "cannot use cuda:0");
    run(&mut swap_bench("run --device gpu")).failed(2, "auto, host or cuda:N");
}

#[test]
fn a_folder_in_ram_gets_a_warning() {
    let Ok(dir) = tempfile::tempdir_in("/dev/shm") else {
        return skip("/dev/shm is not writable");
    };
    let report = run(&mut host(&dir, "--size 64KiB --output json")).json();
    assert!(has_warning(&report, "ram_backed_folder"));
}

#[test]
fn no_swap_file_outlives_a_kill() {
    let dir = scratch();
    let mut child = host(&dir, "--size 1MiB --idle 1h").spawn().unwrap();
    let (descriptors, folder) = (
        format!("/proc/{}/fd", child.id()),
        dir.path().canonicalize().unwrap(),
    );
    wait_until(|| {
        let mut open = fs::read_dir(&descriptors).unwrap().flatten();
        open.any(|entry| fs::read_link(entry.path()).is_ok_and(|file| file.starts_with(&folder)))
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn a_closed_stdout_ends_quietly() {
    for format in ["table", "tsv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let dir = scratch();
        let ran =
            run(host(&dir, &format!("--size 4096 --output {format}")).stdout(Stdio::from(writer)));
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert!(!ran.stderr.contains("pipe"));
    }
}

#[test]
fn a_closed_stderr_changes_no_exit_code() {
    for (words, code) in [
        ("--size 8KiB", 0),
        ("--size 8KiB --plant flip", 1),
        ("--size 100TiB", 2),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let dir = scratch();
        let mut command = swap_bench(&format!("run --samples 1 {words} --dir"));
        assert_eq!(run(command.arg(dir.path()).stderr(writer)).code, Some(code));
    }
}

#[test]
fn alloc_measures_each_method_or_says_why_not() {
    let report = run(&mut swap_bench(
        "alloc --device host --size 1234557 --samples 2 --output json",
    ))
    .json();
    for method in ["mmap", "heap"] {
        for phase in ["allocate", "touch", "free"] {
            row(&report, &format!("alloc/{method}/1234557B"), phase);
        }
    }
    assert_eq!(
        report["context"]["not measured, alloc/device/1234557B"],
        "no GPU is in use for it"
    );
}

#[test]
fn alloc_takes_a_fixed_address() {
    let alloc = |address| {
        run(&mut swap_bench(&format!(
            "alloc --device host --size 1 --populate --samples 1 --output json --address {address}"
        )))
    };
    row(
        &alloc("0x2000000000").json(),
        "alloc/mmap/1B/populate",
        "allocate",
    );
    alloc("0x2000000001").failed(2, "not a multiple");
    alloc("0").failed(2, "other than 0");
}
