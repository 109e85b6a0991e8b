//! A benchmark binary whose `main` does things before it hands over. `CASE` picks which.

use std::fs::{self, File};
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

fn log(line: &str) {
    let path = std::env::var("LOG").unwrap();
    let file = File::options().create(true).append(true).open(path);
    let line = format!("{line}\n");
    file.unwrap().write_all(line.as_bytes()).unwrap();
}

fn measure(ns_per_op: u64) -> ExitCode {
    time_bench::main(|suite| {
        suite.add(time_bench::Bench::new("op"), |bench| {
            bench.run(|rec| {
                rec.start();
                rec.set_elapsed(Duration::from_nanos(rec.loops() * ns_per_op));
                rec.stop(rec.loops());
                Ok(())
            })
        });
    })
}

#[allow(unsafe_code)]
fn move_up_and_clean() -> ExitCode {
    let seen = std::env::var("SEEN").unwrap_or_default();
    let folder = std::env::current_dir().unwrap();
    log(&format!("{} {seen}", folder.display()));
    // SAFETY: no other thread reads the environment.
    unsafe { std::env::set_var("SEEN", "before") };
    std::env::set_current_dir("..").unwrap();
    let _ = fs::remove_dir_all("scratch");
    measure(100)
}

fn main() -> ExitCode {
    match std::env::var("CASE").unwrap().as_str() {
        "folder" => move_up_and_clean(),
        other => panic!("no case {other}"),
    }
}
