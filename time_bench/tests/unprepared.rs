//! Trials on an untrained or a cold CPU. What they should cost is for the benchmarks to check.

use std::hint::black_box;
use std::time::Duration;

use time_bench::{Bench, Report};

fn trials(report: &Report, kind: &str) -> usize {
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    let trials = json["results"][0][format!("{kind}_trials")].as_array();
    trials.map_or(0, Vec::len)
}

#[test]
fn a_default_run_makes_untrained_trials_and_keeps_them() {
    let bench = Bench::new("parse");
    let report = bench.run(|rec| rec.iter(|| black_box("1234").parse::<u32>()));
    let report = report.unwrap();
    assert_eq!(
        [trials(&report, "untrained"), trials(&report, "cold")],
        [16, 0]
    );
    assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
}

#[test]
fn whoever_counts_the_calls_gets_no_more() {
    let mut calls = 0;
    let report = Bench::new("counted")
        .loops(1)
        .warm_up(0)
        .samples(9)
        .run(|rec| {
            calls += 1;
            rec.iter(|| black_box(1))
        });
    assert_eq!((calls, trials(&report.unwrap(), "untrained")), (9, 0));
}

#[test]
fn a_cold_cost_is_that_of_the_last_calls_and_has_its_column() {
    let mut calls = 0;
    let bench = Bench::new("device").loops(2).warm_up(0).samples(9).cold();
    let report = bench.run(|rec| {
        calls += 1;
        rec.start();
        rec.set_elapsed(Duration::from_nanos(if calls > 9 { 1400 } else { 200 }));
        rec.stop(rec.loops());
        Ok(())
    });
    let report = report.unwrap();
    assert_eq!(
        report.results()[0].cold_ns_per_op().unwrap().median(),
        700.0
    );
    assert!(report.to_string().contains("700.0 ns"), "{report}");
}
