//! Under a resource limit, a run gets a message and exit 2, and never a signal.

mod common;

use std::os::unix::process::CommandExt;

use common::*;
use rustix::process::{Resource, Rlimit, setrlimit};

const MIB: u64 = 1 << 20;

fn limited(resource: Resource, limit: u64, words: &str) -> Ran {
    let dir = scratch();
    let mut command = swap_bench(&format!("{words} --device host --samples 1"));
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
    if !runner().is_empty() {
        return eprintln!("skipped: so small a limit would bind the emulator");
    }
    for flag in ["--write-gold", "--write-graph", "--save"] {
        limited(
            Resource::Fsize,
            100,
            &format!("sssp grid:9x9 --threads 1 {flag} out"),
        )
        .exited(2, "File too large");
    }
}

#[test]
fn an_address_space_limit() {
    if !runner().is_empty() {
        return eprintln!("skipped: the limit would bind the emulator");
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
        return eprintln!("skipped: the limit would bind the emulator");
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
