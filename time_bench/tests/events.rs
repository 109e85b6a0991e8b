//! perf events. The software ones go through the same code as the hardware ones.

mod common;

use std::hint::black_box;
use std::io::Write;

use common::{kinds, quick, work};
use time_bench::{CyclesSource, Machine};

/// Written past the test runner's capture, so that a skip does not look like a pass.
fn skip(test: &str, why: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {why}");
}

#[test]
fn page_faults_are_counted_in_the_phase_that_takes_them() {
    // Too large for the allocator to keep, so each call maps it afresh.
    const BYTES: usize = 64 << 20;
    let bench = quick("touch")
        .loops(1)
        .samples(3)
        .events("page-faults,task-clock");
    let report = bench.run(|rec| {
        let mut fresh = vec![0_u8; BYTES];
        rec.start();
        for phase in ["first", "again"] {
            rec.phase(phase);
            fresh
                .iter_mut()
                .step_by(BYTES / 16)
                .for_each(|byte| *black_box(byte) = 1);
        }
        rec.stop(1);
        Ok(())
    });
    let report = report.unwrap();
    if let Some(refusal) = report
        .warnings()
        .iter()
        .find(|w| w.kind() == "event_unavailable")
    {
        assert_eq!(report.results()[0].counter("page-faults"), None);
        return skip("software events", refusal);
    }
    let faults = |row: usize| report.results()[row].counter("page-faults").unwrap();
    assert!(
        (15.0..=20.0).contains(&faults(1).per_op().median()),
        "{report}"
    );
    assert_eq!(
        (faults(2).per_op().median(), faults(2).counted_share()),
        (0.0, 1.0)
    );
    assert!(
        report.results()[1]
            .counter("task-clock")
            .unwrap()
            .per_op()
            .median()
            > 0.0
    );
}

#[test]
fn an_event_is_either_counted_or_warned_of() {
    for event in ["branch-misses", "r00c0", "context-switches"] {
        let report = quick("work").events(event).run(work).unwrap();
        let counted = report.results()[0].counter(event).is_some();
        assert_ne!(
            counted,
            kinds(&report).contains(&"event_unavailable"),
            "{event}"
        );
    }
}

#[test]
fn the_pmu_counts_cycles_that_the_estimate_agrees_with() {
    if let Some(problem) = Machine::current().pmu_problem() {
        return skip("hardware events", problem);
    }
    let report = quick("work").samples(500).run(work).unwrap();
    let row = &report.results()[0];
    assert_eq!(row.cycles_source(), Some(CyclesSource::Pmu));
    assert!((0.05..10.0).contains(&row.ipc().unwrap().median()));

    let ratio = |r: &time_bench::Record| Some(r.counter("cycles")? * r.cycle_ns()? / r.ns());
    let mut ratios: Vec<f64> = row.records().iter().filter_map(ratio).collect();
    ratios.sort_by(f64::total_cmp);
    assert!(
        (0.8..1.25).contains(&ratios[ratios.len() / 2]),
        "{ratios:?}"
    );
}
