//! A benchmark binary whose `main` does things before it hands over. `CASE` picks which.

use std::fs::{self, File};
use std::io::{Write, stdin};
use std::process::ExitCode;
use std::time::Duration;

use time_bench::{Bench, Error, LoopResult, Recorder, Report};

fn log(line: &str) {
    let path = std::env::var("LOG").unwrap();
    let file = File::options().create(true).append(true).open(path);
    let line = format!("{line}\n");
    file.unwrap().write_all(line.as_bytes()).unwrap();
}

fn costing(ns_per_op: u64) -> impl Fn(&mut Recorder) -> LoopResult {
    move |rec| {
        rec.start();
        rec.set_elapsed(Duration::from_nanos(rec.loops() * ns_per_op));
        rec.stop(rec.loops());
        Ok(())
    }
}

fn measure(run: impl FnOnce(Bench) -> Result<Report, Error>) -> ExitCode {
    time_bench::main(|suite| suite.add(Bench::new("op"), run))
}

fn measure_cost(ns_per_op: u64) -> ExitCode {
    measure(|bench| bench.run(costing(ns_per_op)))
}

/// Which process this is, from 1.
fn count_this_process() -> usize {
    log("");
    fs::read(std::env::var("LOG").unwrap()).unwrap().len()
}

fn write_slowly() -> ExitCode {
    log("begins");
    std::thread::sleep(Duration::from_millis(1100));
    log("ends");
    measure_cost(100)
}

/// Stands for a server whose port only the first process gets.
fn serve_on_a_thread() -> ExitCode {
    let server = std::thread::spawn(|| File::create_new("port").unwrap());
    while !server.is_finished() {
        std::thread::yield_now();
    }
    measure_cost(100)
}

/// Goes wrong in the way that `HOW` names, in the process that `WHICH` does.
fn fail_once() -> ExitCode {
    let is_this = count_this_process().to_string() == std::env::var("WHICH").unwrap();
    let how = std::env::var("HOW").ok().filter(|_| is_this);
    let does = |what| how.as_deref() == Some(what);
    let code = measure(|bench| {
        assert!(!does("set-up"));
        let report = bench.run(costing(if does("slow") { 3000 } else { 100 }));
        let _ = std::thread::scope(|scope| scope.spawn(|| assert!(!does("thread"))).join());
        match does("data") {
            true => Err(Error::failed("wrong data")),
            false => report,
        }
    });
    if does("clean-up") {
        std::process::abort();
    }
    code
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
    measure_cost(100)
}

fn main() -> ExitCode {
    match std::env::var("CASE").unwrap().as_str() {
        "folder" => move_up_and_clean(),
        "input" => measure_cost(100 + std::io::read_to_string(stdin()).unwrap().len() as u64),
        "no input" => measure_cost(100),
        "fixture" => write_slowly(),
        "server" => serve_on_a_thread(),
        "fails once" => fail_once(),
        other => panic!("no case {other}"),
    }
}
