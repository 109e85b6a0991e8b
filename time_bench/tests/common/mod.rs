//! What the tests of the runners share.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::hint::black_box;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};
use time_bench::{Bench, LoopResult, Recorder, Report, Warning};

pub fn quick(name: &str) -> Bench {
    Bench::new(name).time(Duration::from_millis(2))
}

pub fn work(rec: &mut Recorder) -> LoopResult {
    rec.iter(|| black_box(2.0_f64).cbrt())
}

pub fn spin(duration: Duration) {
    let began = Instant::now();
    while began.elapsed() < duration {}
}

pub fn kinds(report: &Report) -> Vec<&str> {
    report.warnings().iter().map(Warning::kind).collect()
}

/// Turns a hang into a failure.
pub fn with_watchdog<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(test()));
    receiver
        .recv_timeout(Duration::from_secs(300))
        .expect("the test hung or panicked")
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
