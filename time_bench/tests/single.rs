//! One loop function on one thread.

mod common;

use std::cell::Cell;
use std::error::Error as _;
use std::time::Duration;

use common::{kinds, quick, spin, work};
use time_bench::{Bench, CpuSet, CyclesSource, ErrorKind, LoopResult, Recorder, Row};

const MS: Duration = Duration::from_millis(1);

fn once(name: &str) -> Bench {
    Bench::new(name).loops(1).samples(1).warm_up(0)
}

#[test]
fn a_default_run_has_every_clock_that_the_machine_has() {
    let report = quick("work")
        .step(3)
        .bytes(8)
        .elements(2)
        .run(work)
        .unwrap();
    let (row, machine) = (&report.results()[0], report.machine());
    let ns = row.ns_per_op().unwrap();
    assert!(0.0 < ns.low() && ns.low() <= ns.median() && ns.median() <= ns.high());
    assert_eq!(row.gb_per_s().unwrap().median(), 8.0 / ns.median());
    assert_eq!(row.elements_per_s().unwrap().median(), 2e9 / ns.median());
    assert_eq!(row.tsc_per_op().is_some(), machine.tick_source().is_some());
    assert!(row.cycles_per_op().is_some() && row.records().len() >= 7);
    if machine.pmu() == Some(false) {
        assert_eq!(
            (row.cycles_source(), row.ipc()),
            (Some(CyclesSource::Estimated), None)
        );
        assert!(machine.pmu_problem().is_some());
    }
    assert_eq!((row.name(), row.step()), ("work", 3));
    assert_eq!(
        kinds(&report).contains(&"debug_build"),
        cfg!(debug_assertions)
    );
}

#[test]
fn fixed_counts_pass_32_bits() {
    let loops = (1 << 32) + 5;
    let report = Bench::new("many")
        .waits()
        .loops(loops)
        .samples(2)
        .warm_up(0)
        .run(|rec| {
            rec.start();
            spin(10 * MS);
            rec.stop(rec.loops());
            Ok(())
        });
    let row = report.unwrap().results()[0].clone();
    assert_eq!(
        row.records().iter().map(|r| r.ops()).collect::<Vec<_>>(),
        [loops; 2]
    );
    assert!(row.ns_per_op().unwrap().median() >= 9.9e6 / loops as f64);
}

#[test]
fn iter_calls_the_closure_exactly_as_often_as_it_says() {
    for loops in [1, 65_536, 65_537, 200_000] {
        let mut calls = 0;
        let report = once("count")
            .loops(loops)
            .run(|rec| rec.iter(|| calls += 1))
            .unwrap();
        assert_eq!(
            (calls, report.results()[0].records()[0].ops()),
            (loops, loops)
        );
    }
}

#[test]
fn each_result_of_a_chain_is_the_next_input() {
    let mut calls = 0;
    let mut link = |input: Box<u64>| {
        assert_eq!(*input, calls);
        calls += 1;
        Box::new(calls)
    };
    let bench = once("chain").loops(70_000);
    let report = bench.run(|rec| rec.iter_chained(Box::new(0), &mut link));
    let ops = report.unwrap().results()[0].records()[0].ops();
    assert_eq!((calls, ops), (70_000, 70_000));
}

#[test]
fn each_operation_gets_a_fresh_input() {
    let (made, used) = (Cell::new(0_u64), Cell::new(0));
    let make = || made.replace(made.get() + 1);
    let check = |input| assert_eq!(input, used.replace(used.get() + 1));
    let bench = once("fresh").loops(5000);
    bench.run(|rec| rec.iter_with(make, check)).unwrap();
    bench
        .run(|rec| rec.iter_with_ref(make, |input| check(*input)))
        .unwrap();
    assert_eq!((made.get(), used.get()), (10_000, 10_000));
}

#[test]
fn inputs_that_are_slow_to_make_and_to_use_are_made_one_at_a_time() {
    let slow = || spin(Duration::from_micros(200));
    for loops in [8, 100] {
        let bench = once("large").loops(loops);
        let report = bench.run(|rec| rec.iter_with(slow, |()| slow())).unwrap();
        assert_eq!(report.results()[0].records()[0].pauses(), loops - 1);
    }
    let arms = (Bench::new("arms").loops(8).samples(20).compare())
        .arm("small", |rec| rec.iter_with(|| (), |()| ()))
        .arm("large", |rec| rec.iter_with(slow, |()| slow()));
    let report = arms.run().unwrap();
    assert_eq!(report.results()[1].records()[0].pauses(), 7);
}

/// Sleeps are counted, so this shows what was inside the timer without asking how long it took.
#[test]
fn making_inputs_dropping_results_and_pausing_are_untimed() {
    struct Sleepy;
    impl Drop for Sleepy {
        fn drop(&mut self) {
            std::thread::sleep(MS);
        }
    }
    let make = || {
        std::thread::sleep(MS);
        Sleepy
    };
    let sleeps = |function: &dyn Fn(&mut Recorder) -> LoopResult| {
        let report = once("sleeps").loops(3).samples(5).run(function).unwrap();
        report.results()[0]
            .records()
            .iter()
            .map(|r| r.sleeps())
            .min()
            .unwrap()
    };
    assert_eq!(sleeps(&|rec| rec.iter_with(make, |input| input)), 0);
    assert_eq!(sleeps(&|rec| rec.iter_with_ref(make, |_| Sleepy)), 0);
    let paused = |rec: &mut Recorder| {
        rec.start();
        rec.pause();
        drop(Sleepy);
        rec.resume();
        rec.stop(3);
        Ok(())
    };
    assert_eq!(sleeps(&paused), 0);
    assert!(sleeps(&|rec| rec.iter(|| Sleepy)) >= 1);
}

#[test]
fn phases_add_up_and_keep_their_own_figures() {
    let report = once("swap").bytes(1000).run(|rec| {
        rec.start();
        for _ in 0..2 {
            rec.phase("out");
            spin(MS);
            rec.metric("retries", 2.0);
            rec.phase("in");
            rec.set_bytes(0);
            spin(2 * MS);
        }
        rec.stop(1);
        rec.metric("errors", 0.0);
        Ok(())
    });
    let report = report.unwrap();
    let [whole, out, back] = report.results() else {
        panic!("three rows")
    };
    let ns = |row: &Row| row.ns_per_op().unwrap().median();
    assert!(ns(out) >= 1.98e6 && ns(back) >= 3.96e6 && ns(whole) >= 0.99 * (ns(out) + ns(back)));
    assert_eq!((out.bytes(), back.gb_per_s()), (Some(1000), None));
    assert_eq!(
        (
            out.metric("retries").unwrap().median(),
            back.metric("retries")
        ),
        (2.0, None)
    );
    assert_eq!(whole.metric("errors").unwrap().mean(), 0.0);
}

#[test]
fn calls_that_differ_get_no_false_rate() {
    let mut calls = 0;
    let report = once("odd").samples(4).run(|rec| {
        calls += 1;
        rec.set_bytes(calls);
        rec.start();
        if calls == 2 {
            rec.phase("flush");
        }
        spin(MS);
        rec.stop(1);
        Ok(())
    });
    let report = report.unwrap();
    assert_eq!(report.results()[0].gb_per_s(), None);
    assert!(kinds(&report).contains(&"varying_amount"));
    assert!(report.to_string().contains("occurs in 1 of 4"), "{report}");
}

#[test]
fn another_clocks_time_comes_without_ticks_or_cycles() {
    let report = once("kernel").run(|rec| {
        rec.phase("fill");
        rec.start();
        rec.set_elapsed(2 * MS);
        rec.set_elapsed(MS);
        rec.stop(1);
        Ok(())
    });
    let report = report.unwrap();
    assert_eq!(report.results().len(), 2);
    for row in report.results() {
        assert_eq!(row.ns_per_op().unwrap().median(), 3e6);
        assert_eq!((row.tsc_per_op(), row.cycles_per_op()), (None, None));
    }
}

#[test]
fn the_first_round_is_kept_out_of_the_estimates() {
    let mut times = [900, 5, 7, 7].into_iter();
    let report = once("cold")
        .samples(2)
        .warm_up(2)
        .first_round_apart()
        .run(|rec| {
            rec.start();
            rec.set_elapsed(times.next().unwrap() * MS);
            rec.stop(1);
            Ok(())
        });
    let row = report.unwrap().results()[0].clone();
    assert_eq!(
        (
            row.first_round().unwrap().ns(),
            row.ns_per_op().unwrap().mean()
        ),
        (900e6, 7e6)
    );
}

#[test]
fn a_sleeping_thread_gets_no_estimated_cycles() {
    let nap = |rec: &mut Recorder| rec.iter(|| std::thread::sleep(MS));
    let report = once("nap").samples(7).run(nap).unwrap();
    assert_ne!(
        report.results()[0].cycles_source(),
        Some(CyclesSource::Estimated)
    );
    assert_eq!(
        kinds(&report).contains(&"slept"),
        report.results()[0].cycles_per_op().is_none()
    );

    let declared = once("nap").samples(7).waits().run(nap).unwrap();
    assert_eq!(declared.results()[0].cycles_per_op(), None);
    assert!(!kinds(&declared).contains(&"slept"));
}

#[test]
fn missing_work_is_warned_of_unless_allowed() {
    let claims = |ops: fn(u64) -> u64| {
        move |rec: &mut Recorder| {
            rec.start();
            rec.stop(ops(rec.loops()));
            Ok(())
        }
    };
    let nothing = quick("nothing").run(claims(|loops| loops)).unwrap();
    assert!(kinds(&nothing).contains(&"optimised_away"), "{nothing}");
    assert_eq!(nothing.results()[0].ns_per_op(), None);

    let half = quick("half").loops(10);
    assert!(kinds(&half.run(claims(|loops| loops / 2)).unwrap()).contains(&"fewer_ops"));
    assert!(
        !kinds(
            &half
                .allow("fewer_ops")
                .run(claims(|loops| loops / 2))
                .unwrap()
        )
        .contains(&"fewer_ops")
    );
}

#[test]
fn misuse_fails_the_run_and_says_what_it_was() {
    type Misuse = fn(&mut Recorder);
    let cases: [(Misuse, &str); 9] = [
        (|_| {}, "never called start"),
        (|rec| rec.start(), "never called stop"),
        (|rec| rec.stop(1), "before start"),
        (
            |rec| (0..2).for_each(|_| drop(work(rec))),
            "start() was called twice",
        ),
        (|rec| rec.pause(), "not running"),
        (|rec| rec.resume(), "without pause"),
        (|rec| rec.metric("ratio", f64::NAN), "is NaN"),
        (
            |rec| (0..999).for_each(|n| rec.phase(&n.to_string())),
            "256 phases",
        ),
        (|_| panic!("out of {}", "luck"), "panicked: out of luck"),
    ];
    for (misuse, expected) in cases {
        let outcome = quick("broken").run(|rec| {
            misuse(rec);
            Ok(())
        });
        let error = outcome.unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("broken: CPU ") && message.contains(expected),
            "{message}"
        );
        assert_eq!(error.exit_code(), 1);
    }
}

#[test]
fn the_loop_functions_error_can_be_had_back() {
    let error = quick("parse")
        .run(|_| Ok("x".parse::<u8>().map(drop)?))
        .unwrap_err();
    assert!(error.source().unwrap().is::<std::num::ParseIntError>());
}

#[test]
fn impossible_settings_are_refused() {
    let bench = quick("odd");
    for bench in [
        bench.clone().loops(0),
        bench.clone().samples(0),
        bench.clone().events("?"),
        bench.pin(1023),
    ] {
        assert_eq!(bench.run(work).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn pinning_lasts_only_for_the_run() {
    let allowed = CpuSet::allowed().unwrap();
    let cpu = allowed.iter().last().unwrap();
    let failing = quick("pinned")
        .pin(cpu)
        .run(|_| Err(CpuSet::allowed()?.to_string().into()));
    assert_eq!(
        failing.unwrap_err().source().unwrap().to_string(),
        cpu.to_string()
    );
    assert_eq!(CpuSet::allowed().unwrap(), allowed);
}
