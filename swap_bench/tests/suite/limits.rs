//! Under a resource limit, a run gets a message and exit 2, and never a signal.

use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::common::*;

const MIB: u64 = 1 << 20;

fn limited(resource: Resource, limit: u64, words: &str) -> Ran {
    limited_in(&scratch(), resource, limit, words)
}

fn limited_in(dir: &tempfile::TempDir, resource: Resource, limit: u64, words: &str) -> Ran {
    let rounds = if words.contains("--soak") {
        ""
    } else {
        "--samples 1"
    };
    let mut command = swap_bench(&format!("{words} --device host {rounds}"));
    let limit = Rlimit {
        current: Some(limit),
        maximum: Some(limit),
    };
    #[allow(unsafe_code)]
    // SAFETY: setrlimit is one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(move || Ok(setrlimit(resource, limit)?));
    }
    run(command.current_dir(dir.path()))
}

#[test]
fn a_file_size_limit() {
    limited(Resource::Fsize, 4096, "run --size 1MiB --dir .").failed(2, "ulimit -f");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_and_no_other() {
    if !runner().is_empty() {
        return skip("so small a limit would bind the emulator");
    }
    for flag in ["--write-gold", "--write-graph", "--save"] {
        let dir = scratch();
        fs::write(dir.path().join("out"), "old").unwrap();
        let words = format!("sssp grid:9x9 --threads 1 {flag} out");
        limited_in(&dir, Resource::Fsize, 100, &words).exited(2, "File too large");
        assert_eq!(fs::read(dir.path().join("out")).unwrap(), b"old", "{flag}");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1, "{flag}");
    }
}

#[test]
fn a_soak_that_fills_its_log_leaves_whole_lines_and_counts_every_round() {
    if !runner().is_empty() {
        return skip("so small a limit would bind the emulator");
    }
    let dir = scratch();
    let log = dir.path().join("log");
    fs::write(&log, "{\"round\":7}\n").unwrap();
    let words = "sssp grid:9x9 --threads 1 --soak 1h --log log --output json";
    let ran = limited_in(&dir, Resource::Fsize, 1000, words);
    ran.exited(2, "cannot write the log");

    assert!(fs::read_to_string(&log).unwrap().ends_with("}\n"));
    let lines = log_lines(&log);
    assert!(lines.len() > 1 && lines[0]["round"] == 7);
    let totals: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    // The earlier line stands in for the round that could not be logged.
    assert_eq!(totals["rounds"], lines.len());
}

#[test]
fn an_address_space_limit() {
    if !runner().is_empty() {
        return skip("the limit would bind the emulator");
    }
    for words in [
        "run --size 1GiB --dir .",
        "alloc --size 1GiB",
        "sssp grid:10000x10000 --threads 1",
    ] {
        limited(Resource::As, 512 * MIB, words).failed(2, "left under the address space limit");
    }
    let ran = limited(Resource::As, 512 * MIB, "run --size 1MiB --dir .");
    assert_eq!(ran.code, Some(0), "{ran:?}");
}

/// Nothing asks about this limit beforehand, so the allocation itself fails.
#[test]
fn a_data_limit() {
    if !runner().is_empty() {
        return skip("the limit would bind the emulator");
    }
    limited(Resource::Data, 16 * MIB, "sssp grid:1000x1000 --threads 1")
        .failed(2, "an allocation failed");
    limited(
        Resource::Data,
        16 * MIB,
        "run --size 32MiB --dir . --alloc heap,mmap",
    )
    .failed(2, "heap: out of memory; mmap: ");
}
