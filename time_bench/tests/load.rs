//! Rates, think times, stamps, and more threads than CPUs.

mod common;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use common::{kinds, with_watchdog, work};
use time_bench::{Bench, CpuSet, ErrorKind, Recorder, Report, Stamp};

fn fixed(loops: u64, samples: usize) -> Bench {
    Bench::new("load").loops(loops).samples(samples).warm_up(1)
}

fn sleep_ms(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

#[test]
fn every_kind_of_loop_is_held_back_and_the_waits_are_in_no_cost() {
    type Loop = fn(&mut Recorder) -> time_bench::LoopResult;
    let loops: [Loop; 4] = [
        |rec| rec.iter(|| 1),
        |rec| rec.iter_chained(1, |x| x ^ 1),
        |rec| rec.iter_with(|| 1, |x| x),
        |rec| {
            rec.start();
            for _ in 0..rec.loops() {
                let stamp = rec.stamp();
                rec.record_since(stamp);
            }
            rec.stop(rec.loops());
            Ok(())
        },
    ];
    for function in loops {
        for bench in [
            fixed(10, 7).rate(5000.0),
            fixed(10, 7).think_time(Duration::from_micros(200)),
        ] {
            let began = Instant::now();
            let report = bench.run(function).unwrap();
            assert!(began.elapsed() >= 70 * Duration::from_micros(200));
            let row = &report.results()[0];
            assert!(
                row.records()
                    .iter()
                    .any(|record| record.idle_ns() > record.ns())
            );
            let latencies = row.latency_ns().map(|all| all.operations());
            assert_eq!(latencies, row.rate().map(|_| 70));
            assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
        }
    }
}

#[test]
fn a_stall_shows_in_the_operations_of_later_calls() {
    let mut calls = 0;
    let report = fixed(5, 20).rate(10_000.0).run(|rec| {
        rec.iter(|| {
            calls += 1;
            if calls == 10 {
                sleep_ms(20);
            }
        })
    });
    // The 95 that follow were all due within its first half.
    let latency = report.unwrap().results()[0].latency_ns().unwrap();
    assert!(latency.p50().unwrap() > 10e6, "{latency:?}");
}

#[test]
fn time_between_calls_leaves_no_backlog() {
    let report = fixed(20, 5).rate(10_000.0).run(|rec| {
        sleep_ms(20);
        rec.iter(|| 1)
    });
    let report = report.unwrap();
    // With a backlog, no operation would have been waited for.
    let idle_ns: f64 = report.results()[0]
        .records()
        .iter()
        .map(|r| r.idle_ns())
        .sum();
    assert!(idle_ns > 5e6, "{idle_ns}");
}

#[test]
fn a_rate_that_cannot_be_sustained_is_reported() {
    let report = fixed(4, 7)
        .rate(10_000.0)
        .run(|rec| rec.iter(|| sleep_ms(1)));
    let report = report.unwrap();
    assert!(kinds(&report).contains(&"overloaded"));
    assert!(
        report.results()[0]
            .overloaded_rate()
            .is_some_and(|rate| rate < 1100.0)
    );
}

#[test]
fn a_slow_receiver_is_an_overload_though_its_queue_never_fills() {
    let Some(cpus) = CpuSet::allowed().unwrap().first(2) else {
        return;
    };
    let report = with_watchdog(move || {
        let (sender, receiver) = mpsc::channel::<Stamp>();
        let receiver = Mutex::new(receiver);
        fixed(10, 7).rate(10_000.0).run_concurrent(&cpus, |rec| {
            rec.start();
            for _ in 0..rec.loops() {
                if rec.worker() == 0 {
                    sender.send(rec.stamp())?;
                } else {
                    let stamp = receiver.lock().unwrap().recv()?;
                    sleep_ms(2);
                    rec.record_since(stamp);
                }
            }
            rec.stop(rec.loops());
            Ok(())
        })
    });
    let report = report.unwrap();
    assert!(kinds(&report).contains(&"overloaded"), "{report}");
    let [sender, receiver] = [0, 1].map(|row| report.results()[row].latency_ns());
    assert_eq!(sender, None);
    assert!(receiver.unwrap().max() > 2e6);
}

#[test]
fn a_stamp_from_an_earlier_call_is_left_out() {
    let mut last = None;
    let report = fixed(1, 7).latency().run(|rec| {
        rec.start();
        let stamp = rec.stamp();
        for stamp in last.replace(stamp).into_iter().chain([stamp]) {
            rec.record_since(stamp);
        }
        rec.stop(1);
        Ok(())
    });
    let latency = report.unwrap().results()[0].latency_ns().unwrap();
    assert_eq!(latency.operations() + latency.preempted(), 7);
}

#[test]
fn a_loop_that_cannot_be_held_back_is_warned_of() {
    let report = fixed(10, 7)
        .think_time(Duration::from_micros(1))
        .run(|rec| {
            rec.start();
            rec.stop(10);
            Ok(())
        });
    assert!(kinds(&report.unwrap()).contains(&"no_latency"));
}

#[test]
fn a_load_that_makes_no_sense_is_refused() {
    let mut benches =
        Vec::from([0.0, -1.0, f64::NAN, f64::INFINITY].map(|rate| fixed(1, 1).rate(rate)));
    benches.push(fixed(1, 1).rate(1.0).think_time(Duration::from_nanos(1)));
    benches.extend([0, 1000].map(|threads| fixed(1, 1).threads_per_cpu(threads)));
    for bench in benches {
        assert_eq!(bench.run(work).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn each_of_several_threads_on_a_cpu_has_a_row_and_does_all_its_operations() {
    let cpus = CpuSet::allowed().unwrap();
    let cpus = cpus.first(2).unwrap_or(cpus);
    let (count, workers) = (AtomicU64::new(0), 3 * cpus.len());
    let run = || {
        let report = fixed(100, 3)
            .threads_per_cpu(3)
            .run_concurrent(&cpus, |rec| {
                assert_eq!(rec.workers(), workers);
                rec.iter(|| count.fetch_add(1, Relaxed))
            });
        report.unwrap()
    };
    let report = Report::pool([run(), run()]);
    assert_eq!(count.into_inner(), 2 * 400 * workers as u64);
    let seats = cpus.iter().flat_map(|cpu| [Some(cpu); 3]);
    assert!(report.results().iter().map(|row| row.cpu()).eq(seats));
    assert_eq!(report.concurrent()[0].workers(), workers);
    assert!(
        report
            .results()
            .iter()
            .all(|row| row.cycles_per_op().is_none())
    );
    assert!(report.to_string().contains(&format!("load ×{workers}")));
}
