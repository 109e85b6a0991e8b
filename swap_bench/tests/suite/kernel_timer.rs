//! `KernelTimer`, by the stand-in's made-up clock. That clock charges each launch 2 µs on the
//! device, and 5 µs more if the device had to wait for the host. So these tests check what is
//! queued in what order, and the sums made of it. They say nothing of a card's accuracy.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use swap_bench::{Kernel, KernelTimer};
use time_bench::{Bench, ErrorKind, Report, Verdict};

use crate::common::stand_in;

/// The stand-in's memset takes 2 µs, and 1 ns more for every 100 bytes.
const TEN_MICROSECONDS: usize = 1_000_000;

struct Rig {
    timer: KernelTimer,
    memory: u64,
    stream: Arc<CudaStream>,
}

impl Rig {
    fn new() -> Self {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        Self {
            // SAFETY: the stream is dropped after the timer.
            timer: unsafe { KernelTimer::on_stream(stream.cu_stream().cast()) }.unwrap(),
            // SAFETY: the bytes are only ever written.
            memory: unsafe { result::malloc_sync(2 * TEN_MICROSECONDS) }.unwrap(),
            stream,
        }
    }

    fn launch(&self, len: usize) -> Result<(), DriverError> {
        // SAFETY: no test asks for more than was allocated.
        unsafe { result::memset_d8_async(self.memory, 0, len, self.stream.cu_stream()) }
    }

    fn kernel(&self, len: usize) -> Kernel<'_> {
        Kernel::new(move || self.launch(len))
    }

    fn run(&self, kernel: Kernel) -> Report {
        self.timer.run(&bench(), kernel).unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the timer has waited for all work on it.
        unsafe { result::free_sync(self.memory) }.unwrap();
    }
}

fn bench() -> Bench {
    Bench::new("kernel").loops(2).samples(7).warm_up(0)
}

fn microseconds(report: &Report) -> f64 {
    report.results()[0].ns_per_op().unwrap().median() / 1e3
}

fn metric(report: &Report, name: &str) -> f64 {
    report.results()[0].metric(name).unwrap().median()
}

fn warnings(report: &Report) -> Vec<&str> {
    let kinds = report.warnings().iter().map(|warning| warning.kind());
    kinds.filter(|&kind| kind != "debug_build").collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!(
        (found / expected - 1.0).abs() < 0.03,
        "{found} is not {expected}"
    );
}

#[test]
fn a_launch_reads_its_own_time_plus_the_floor_alone_or_in_a_batch() {
    stand_in::run_with(&[], || {
        let rig = Rig::new();
        let kernel = || rig.kernel(TEN_MICROSECONDS).bytes(6_000_000);
        for report in [rig.run(kernel()), rig.run(kernel().batch(10))] {
            assert_near(metric(&report, "floor_us"), 2.0);
            assert_near(microseconds(&report), 12.0);
            assert_near(report.results()[0].gb_per_s().unwrap().median(), 500.0);
            assert_near(metric(&report, "share_of_peak"), 0.5);
            assert_near(metric(&report, "sm_mhz"), 1000.0);
            assert_eq!(report.results()[0].cycles_per_op(), None);
            assert_eq!(warnings(&report), [""; 0]);
        }
    });
}

#[test]
fn only_cold_samples_find_the_cache_flushed() {
    // A memset then takes no time for its bytes if the last one was of the same memory.
    stand_in::run_with(&[("STAND_IN_CACHES", "1")], || {
        let rig = Rig::new();
        assert_near(microseconds(&rig.run(rig.kernel(TEN_MICROSECONDS))), 12.0);
        assert_near(
            microseconds(&rig.run(rig.kernel(TEN_MICROSECONDS).batch(4))),
            2.0,
        );
    });
}

#[test]
fn work_that_waits_for_the_gpu_ends_and_is_flagged() {
    stand_in::run_with(&[], || {
        let rig = Rig::new();
        let waits = || {
            rig.launch(TEN_MICROSECONDS)
                .and_then(|()| rig.stream.synchronize())
        };
        let report = rig.run(Kernel::new(waits));
        assert_eq!(warnings(&report), ["launch_included"]);
        assert_near(microseconds(&report), 17.0);
    });
}

#[test]
fn one_hold_that_expires_is_taken_again() {
    stand_in::run_with(&[], || {
        let (rig, calls) = (Rig::new(), Cell::new(0));
        let report = rig.run(Kernel::new(|| {
            if calls.replace(calls.get() + 1) == 4 {
                rig.stream.synchronize()?;
            }
            rig.launch(TEN_MICROSECONDS)
        }));
        assert_eq!(warnings(&report), [""; 0]);
        // One to load the kernel, two for each sample, and the one that was thrown away.
        assert_eq!(calls.get(), 1 + 2 * 7 + 1);
        assert_near(report.results()[0].ns_per_op().unwrap().mean(), 12e3);
    });
}

#[test]
fn a_low_and_steady_clock_is_no_cause_for_doubt() {
    stand_in::run_with(&[("STAND_IN_MHZ", "600")], || {
        let rig = Rig::new();
        let report = rig.run(rig.kernel(TEN_MICROSECONDS));
        assert_eq!(warnings(&report), [""; 0]);
        assert_near(metric(&report, "sm_mhz"), 600.0);
        assert!(report.results()[0].metric("gpu_throttled").is_none());
    });
}

#[test]
fn a_clock_that_falls_or_rises_between_samples_is_flagged() {
    stand_in::run_with(&[], || {
        for (before, after, marked_samples) in [("1000", "750", 4), ("750", "1000", 0)] {
            let (rig, mut calls) = (Rig::new(), 0);
            let report = rig.run(Kernel::new(|| {
                // One call loads the kernel, and then each sample has two.
                calls += 1;
                let mhz = if calls <= 1 + 2 * 3 { before } else { after };
                // SAFETY: the process runs this test alone, and the stand-in reads on this thread.
                unsafe { std::env::set_var("STAND_IN_MHZ", mhz) };
                rig.launch(TEN_MICROSECONDS)
            }));
            assert_eq!(warnings(&report), ["gpu_throttled"]);
            let text = report.to_json();
            assert!(text.contains("between 750 and 1000 MHz"), "{text}");
            let samples = report.results()[0].records().iter();
            let marked = samples.filter(|sample| sample.metric("gpu_throttled").is_some());
            assert_eq!(marked.count(), marked_samples);
        }
    });
}

#[test]
fn work_on_another_stream_is_flagged() {
    stand_in::run_with(&[], || {
        let (rig, other) = (Rig::new(), Rig::new());
        let report = rig.run(other.kernel(TEN_MICROSECONDS));
        other.stream.synchronize().unwrap();
        assert!(warnings(&report).contains(&"near_floor"), "{report}");
    });
}

#[test]
fn an_integrated_gpu_gets_no_share_of_a_peak_that_is_unknown() {
    stand_in::run_with(&[("STAND_IN_INTEGRATED", "1")], || {
        let rig = Rig::new();
        let report = rig.run(rig.kernel(TEN_MICROSECONDS).bytes(1));
        let row = &report.results()[0];
        assert!(row.gb_per_s().is_some() && row.metric("share_of_peak").is_none());
    });
}

#[test]
fn kernels_in_turns_get_verdicts() {
    stand_in::run_with(&[], || {
        let rig = Rig::new();
        let arms = [
            ("old", 1_000_000),
            ("dearer", 1_012_000),
            ("same", 1_000_000),
        ];
        let arms = arms.map(|(name, len)| (name, rig.kernel(len)));
        let report = rig.timer.compare(&bench().samples(60), arms).unwrap();
        let [dearer, same] = [0, 1].map(|place| report.comparisons()[place].verdict());
        assert_eq!(dearer, Verdict::Slower, "{report}");
        assert!(
            !matches!(same, Verdict::Slower | Verdict::Faster),
            "{report}"
        );
    });
}

#[test]
fn a_launch_that_fails_or_panics_fails_the_run_and_spares_the_timer() {
    stand_in::run_with(&[], || {
        let rig = Rig::new();
        for panics in [false, true] {
            let mut calls = 0;
            let failing = Kernel::new(|| {
                calls += 1;
                match calls {
                    ..3 => Ok(()),
                    _ if panics => std::panic::resume_unwind(Box::new("bad launch")),
                    _ => Err("bad launch"),
                }
            });
            let error = rig.timer.run(&bench(), failing).unwrap_err();
            assert!(error.to_string().contains("bad launch"), "{error}");
        }
        let empty = rig.timer.run(&bench(), rig.kernel(1).batch(0));
        assert_eq!(empty.unwrap_err().kind(), ErrorKind::Usage);
        assert_near(microseconds(&rig.run(rig.kernel(TEN_MICROSECONDS))), 12.0);
    });
}
