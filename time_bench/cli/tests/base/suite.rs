//! The part of `stand_in.rs` that is the same in every test. `prebuilt.rs` compiles it once.

use std::env::{current_dir, current_exe, var};
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use time_bench::Bench;

/// Has one benchmark, whose times are made up so that no verdict depends on the machine.
#[unsafe(no_mangle)]
pub fn run_suite(name: &str, ns_per_op: u32, markers: [fn() -> u32; 4]) -> ExitCode {
    time_bench::main(|suite| {
        suite.add(Bench::new(name), |bench| {
            log(name, ns_per_op, markers);
            bench.run(|rec| {
                rec.start();
                rec.set_elapsed(Duration::from_nanos(rec.loops() * u64::from(ns_per_op)));
                rec.stop(rec.loops());
                Ok(())
            })
        });
    })
}

/// Adds a line on how this process was built and run.
fn log(name: &str, cost: u32, markers: [fn() -> u32; 4]) {
    let addresses = markers.map(|function| function as usize as isize);
    let (executable, folder) = (current_exe().unwrap(), current_dir().unwrap());
    let mut line = format!(
        "target={name}\tcost={cost}\texecutable={}\tfolder={}\tdata={}\tlayout={:?}\taligned={}",
        executable.display(),
        folder.display(),
        std::fs::read_to_string("data.txt").unwrap_or_default(),
        addresses.map(|address| address - addresses[0]),
        addresses.iter().all(|address| address % 64 == 0),
    );
    for name in ["CARGO_MANIFEST_DIR", "CARGO_PKG_VERSION", "FROM_CONFIG"] {
        line += &format!("\t{name}={}", var(name).unwrap_or_default());
    }
    line.push('\n');
    let mut options = std::fs::File::options();
    let log = options.append(true).open(var("STAND_IN_LOG").unwrap());
    log.unwrap().write_all(line.as_bytes()).unwrap();
}
