//! Percentiles of single operations.

mod common;

use std::future::ready;
use std::time::Duration;

use common::{kinds, quick, spin, work};
use time_bench::{Bench, CpuSet, Format, Latency, LoopResult, Recorder, Report, Verdict};

fn fixed(loops: u64, samples: usize) -> Bench {
    let bench = Bench::new("tail").loops(loops).samples(samples);
    bench.warm_up(0).latency()
}

fn timed(latency: Option<Latency>) -> u64 {
    latency.map_or(0, |of| of.operations() + of.preempted())
}

/// One operation in 50 takes `slow_ns`, and the others 64 ns.
fn made_up(slow_ns: u64) -> impl Fn(&mut Recorder) -> LoopResult + Sync {
    move |rec| {
        for op in 0..rec.loops() {
            rec.record_latency(Duration::from_nanos(if op % 50 == 0 {
                slow_ns
            } else {
                64
            }));
        }
        rec.start();
        rec.set_elapsed(Duration::from_micros(rec.loops()));
        rec.stop(rec.loops());
        Ok(())
    }
}

#[test]
fn latencies_come_from_samples_of_their_own_after_the_others() {
    let mut calls = Vec::new();
    let report = fixed(100, 3).run(|rec| {
        calls.push(rec.wants_latency());
        work(rec)
    });
    assert_eq!(calls, [false, false, false, true, true, true]);
    let report = report.unwrap();
    let row = &report.results()[0];
    assert_eq!((row.records().len(), timed(row.latency_ns())), (3, 300));
    assert_eq!(row.latency_ns().unwrap().p99(), None);
    assert_eq!(
        quick("off").run(work).unwrap().results()[0].latency_ns(),
        None
    );
}

#[test]
fn every_loop_times_each_operation_and_keeps_the_order_of_its_inputs() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    for kind in 0..7 {
        let (mut made, mut used) = (0.., 0..);
        let mut make = || made.next().unwrap();
        let mut check = |input: u32| {
            assert_eq!(Some(input), used.next());
            input
        };
        let report = fixed(5000, 1).run(|rec| match kind {
            0 => rec.iter(|| check(make())),
            1 => rec.iter_with(&mut make, &mut check),
            2 => rec.iter_with_ref(&mut make, |input| check(*input)),
            3 => runtime.block_on(rec.iter_async(|| ready(check(make())))),
            4 => runtime.block_on(rec.iter_async_with(&mut make, |n| ready(check(n)))),
            5 => rec.iter_chained(0, |_| check(make())),
            _ => runtime.block_on(rec.iter_async_with_ref(&mut make, async |n| check(*n))),
        });
        assert_eq!(timed(report.unwrap().results()[0].latency_ns()), 5000);
        assert_eq!(used.next(), Some(10_000));
    }
}

#[test]
fn a_slow_path_is_in_the_tail() {
    let mut count = 0;
    let report = fixed(500, 4).run(|rec| {
        rec.iter(|| {
            count += 1;
            if count % 20 == 0 {
                spin(Duration::from_micros(20));
            }
        })
    });
    let latency = report.unwrap().results()[0].latency_ns().unwrap();
    assert!(latency.p99() > Some(19_000.0), "{latency:?}");
    assert!(latency.p50() < latency.p99() && latency.floor() > 0.0);
}

#[test]
fn a_roles_percentiles_are_of_all_its_workers_operations() {
    let cpus = CpuSet::allowed().unwrap();
    let report = fixed(1000, 2).run_concurrent(&cpus, |rec| match rec.worker() {
        0 => made_up(1 << 20)(rec),
        _ => made_up(1 << 10)(rec),
    });
    let report = report.unwrap();
    let role = report.concurrent()[0].roles()[0].latency_ns().unwrap();
    let p99 = if cpus.len() == 1 { 1 << 20 } else { 1 << 10 };
    assert_eq!(role.operations(), 2000 * cpus.len() as u64);
    assert_eq!(
        (role.p99(), role.max()),
        (Some(f64::from(p99)), f64::from(1 << 20))
    );
}

#[test]
fn arms_of_equal_cost_can_differ_in_their_tails() {
    let arms = fixed(1000, 32).compare().arm("even", made_up(65_536));
    let report = arms.arm("spiky", made_up(131_072)).run().unwrap();
    let comparison = &report.comparisons()[0];
    let tail = &comparison.p99()[0];
    assert_eq!(
        (comparison.verdict(), tail.verdict()),
        (Verdict::Same, Verdict::Slower)
    );
    assert_eq!(tail.change().unwrap().median(), 1.0);
    let table = report.to_string();
    for words in ["closed loop", "Change in p99", "spiky has the longer p99"] {
        assert!(table.contains(words), "{words}: {table}");
    }
    let csv = report.render(Format::Csv).unwrap();
    assert!(
        csv.contains("p99_verdict") && csv.contains(",131072,"),
        "{csv}"
    );
    #[cfg(feature = "html")]
    assert!(report.render(Format::Html).unwrap().contains(">p99.9<"));

    let reopened = Report::from_json(&report.to_json()).unwrap();
    assert_eq!(reopened, report);
    let pooled = Report::pool([reopened, report]);
    assert_eq!(timed(pooled.results()[0].latency_ns()), 64_000);
}

#[test]
fn a_loop_that_times_no_operations_says_so() {
    let report = fixed(1, 1).run(|rec| {
        rec.start();
        rec.stop(1);
        Ok(())
    });
    let report = report.unwrap();
    assert_eq!(report.results()[0].latency_ns(), None);
    assert!(kinds(&report).contains(&"no_latency"));
}
