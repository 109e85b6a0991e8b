//! The loops for futures, on tokio.

mod common;

use std::cell::Cell;
use std::time::Duration;

use common::{kinds, quick};
use time_bench::Bench;
use tokio::runtime::{Builder, Runtime};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

#[test]
fn every_operation_is_awaited_to_its_end() {
    let (runtime, ended) = (runtime(), Cell::new(0));
    let operation = async || {
        tokio::task::yield_now().await;
        ended.set(ended.get() + 1);
    };
    let bench = Bench::new("yield").loops(70_000).samples(2).warm_up(0);
    let report = bench.run(|rec| runtime.block_on(rec.iter_async(operation)));
    let report = report.unwrap();
    assert_eq!(ended.get(), 140_000);
    assert_eq!(report.results()[0].records()[1].ops(), 70_000);
}

#[test]
fn a_future_that_is_ready_has_the_figures_of_a_plain_loop() {
    let runtime = runtime();
    let operation = async || std::hint::black_box(2.0_f64).cbrt();
    let report = quick("ready").run(|rec| runtime.block_on(rec.iter_async(operation)));
    let plain = quick("plain").run(common::work).unwrap();
    let (row, plain) = (&report.as_ref().unwrap().results()[0], &plain.results()[0]);
    assert!(!row.waits());
    assert_eq!(
        row.cycles_per_op().is_some(),
        plain.cycles_per_op().is_some()
    );
}

#[test]
fn an_await_that_sleeps_is_handled_as_waits_is() {
    let runtime = runtime();
    let nap = || tokio::time::sleep(Duration::from_millis(1));
    let report = quick("nap").run(|rec| runtime.block_on(rec.iter_async(nap)));
    let report = report.unwrap();
    let row = &report.results()[0];
    assert!(row.waits() && row.cycles_per_op().is_none());
    assert!(row.ns_per_op().unwrap().median() >= 1e6);
    assert!(!kinds(&report).contains(&"slept"), "{report}");
}

#[test]
fn each_operation_gets_an_input_of_its_own() {
    let (runtime, made, seen) = (runtime(), Cell::new(0), Cell::new(0));
    let make = || made.replace(made.get() + 1);
    let check = |input: u64| assert_eq!(input, seen.replace(input + 1));
    let bench = Bench::new("inputs").loops(3000).samples(2).warm_up(0);
    let by_value = async |input: u64| check(input);
    (bench.run(|rec| runtime.block_on(rec.iter_async_with(make, by_value)))).unwrap();
    let by_reference = async |input: &mut u64| check(*input);
    (bench.run(|rec| runtime.block_on(rec.iter_async_with_ref(make, by_reference)))).unwrap();
    assert_eq!((made.get(), seen.get()), (12_000, 12_000));
}

#[test]
fn set_up_is_awaited_for_each_operation_and_is_not_timed() {
    let (runtime, mut made, seen) = (runtime(), 0, Cell::new(0));
    let check = async |number: u64| assert_eq!(seen.replace(number) + 1, number);
    let bench = Bench::new("connect").loops(5).samples(7).warm_up(0);
    let report = bench.run(|rec| {
        let connect = async || {
            tokio::time::sleep(Duration::from_millis(1)).await;
            made += 1;
            made
        };
        runtime.block_on(rec.iter_async_with_setup(connect, check))
    });
    assert_eq!((made, seen.get()), (35, 35));
    let report = report.unwrap();
    let row = &report.results()[0];
    let sleeping = row.records().iter().filter(|record| record.sleeps() > 0);
    assert!(sleeping.count() < 4 && !row.waits(), "{report}");
}
