//! Every public item and JSON key of the first release, used as an outside program would.
//!
//! Programs rely on all of it. Add to this file; never change or remove what it says.
#![allow(
    clippy::type_complexity,
    reason = "the signatures are spelled out on purpose"
)]

use std::alloc::System;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::process::{Command, ExitCode};
use std::time::Duration;

use serde_json::Value;
use time_bench::{
    Bench, Compare, Comparison, ConcurrentRun, Cost, Counter, CountingAllocator, CpuSet,
    CyclesSource, Error, ErrorKind, Estimate, Format, LoopResult, Machine, Record, Recorder,
    Report, RoleSummary, Row, Suite, Verdict, Warning, Worker,
};

type Measured = Result<Report, Error>;
type Figure = Option<Estimate>;

/// Checks that each function of a type has the signature given.
macro_rules! signatures {
    ($type:ty: $($($function:ident)+ = $signature:ty;)+) => {
        $($(const _: $signature = <$type>::$function;)+)+
    };
}

signatures! { Bench:
    loops step bytes elements = fn(Bench, u64) -> Bench;
    samples warm_up pin = fn(Bench, usize) -> Bench;
    time = fn(Bench, Duration) -> Bench;
    events allow = fn(Bench, &str) -> Bench;
    first_round_apart waits ignore = fn(Bench) -> Bench;
    compare = fn(&Bench) -> Compare<'static>;
}
signatures! { Recorder:
    loops step = fn(&Recorder) -> u64;
    worker workers cpu = fn(&Recorder) -> usize;
    cancelled = fn(&Recorder) -> bool;
    start pause resume meet = fn(&mut Recorder);
    stop set_bytes set_elements = fn(&mut Recorder, u64);
    phase = fn(&mut Recorder, &str);
    metric = fn(&mut Recorder, &str, f64);
    set_elapsed = fn(&mut Recorder, Duration);
}
signatures! { Worker:
    index workers cpu = fn(&Worker) -> usize;
    set_role = fn(&mut Worker, String);
}
signatures! { CpuSet:
    allowed = fn() -> Result<CpuSet, Error>;
    new = fn(Vec<usize>) -> Result<CpuSet, Error>;
    first = fn(&CpuSet, usize) -> Option<CpuSet>;
    len = fn(&CpuSet) -> usize;
    contains = fn(&CpuSet, usize) -> bool;
}
signatures! { Error:
    skipped failed usage = fn(String) -> Error;
    kind = fn(&Error) -> ErrorKind;
    exit_code = fn(&Error) -> u8;
    from = fn(std::io::Error) -> Error;
    from = fn(Box<dyn std::error::Error + Send + Sync>) -> Error;
}
signatures! { Report:
    new default = fn() -> Report;
    machine = fn(&Report) -> &Machine;
    results = fn(&Report) -> &[Row];
    concurrent = fn(&Report) -> &[ConcurrentRun];
    comparisons = fn(&Report) -> &[Comparison];
    added removed = fn(&Report) -> &[String];
    warnings = fn(&Report) -> &[Warning];
    append = fn(&mut Report, Report);
    warn = fn(&mut Report, Option<&str>, &str, String);
    set_context = fn(&mut Report, String, String);
    pool = fn(Vec<Report>) -> Report;
    between = fn(Report, Report) -> Measured;
    gate = fn(&mut Report, f64) -> Result<(), Error>;
    to_json = fn(&Report) -> String;
    from_json from_kernel_log = fn(&str) -> Measured;
    from_command = fn(&mut Command) -> Measured;
    save = fn(&Report, String) -> Result<(), Error>;
    check_save_path = fn(String) -> Result<(), Error>;
    load = fn(String) -> Measured;
    render = fn(&Report, Format) -> Result<String, Error>;
    print = fn(&Report, Format) -> Result<(), Error>;
}
signatures! { Row:
    name = fn(&Row) -> &str;
    step = fn(&Row) -> u64;
    cpu = fn(&Row) -> Option<usize>;
    role phase arm side = fn(&Row) -> Option<&str>;
    cpus = fn(&Row) -> Option<&CpuSet>;
    is_pairwise waits user_mode_only = fn(&Row) -> bool;
    ns_per_op tsc_per_op cycles_per_op gb_per_s elements_per_s ipc = fn(&Row) -> Figure;
    cycles_source = fn(&Row) -> Option<CyclesSource>;
    counter = fn(&Row, &str) -> Option<Counter>;
    metric = fn(&Row, &str) -> Figure;
    bytes elements = fn(&Row) -> Option<u64>;
    started_ms = fn(&Row) -> &[u64];
    first_round = fn(&Row) -> Option<&Record>;
    records = fn(&Row) -> &[Record];
}
signatures! { Record:
    process sample = fn(&Record) -> u32;
    ops pauses off_cpu_ns preemptions sleeps = fn(&Record) -> u64;
    ns = fn(&Record) -> f64;
    ticks cycle_ns start_ns stop_ns = fn(&Record) -> Option<f64>;
    wall_ns = fn(&Record) -> Option<u64>;
    migrated = fn(&Record) -> bool;
    counter metric = fn(&Record, &str) -> Option<f64>;
    counted_share = fn(&Record, &str) -> f64;
}
signatures! { Estimate:
    median low high mean = fn(&Estimate) -> f64;
}
signatures! { Counter:
    per_op = fn(&Counter) -> Estimate;
    counted_share = fn(&Counter) -> f64;
}
signatures! { ConcurrentRun:
    name = fn(&ConcurrentRun) -> &str;
    step = fn(&ConcurrentRun) -> u64;
    side = fn(&ConcurrentRun) -> Option<&str>;
    cpus = fn(&ConcurrentRun) -> &CpuSet;
    is_pairwise = fn(&ConcurrentRun) -> bool;
    ops_per_s gb_per_s start_skew_ns overlap = fn(&ConcurrentRun) -> Figure;
    speedup efficiency = fn(&ConcurrentRun) -> Option<f64>;
    roles = fn(&ConcurrentRun) -> &[RoleSummary];
}
signatures! { RoleSummary:
    role phase = fn(&RoleSummary) -> Option<&str>;
    workers = fn(&RoleSummary) -> usize;
    ns_per_op tsc_per_op cycles_per_op ops_per_s gb_per_s = fn(&RoleSummary) -> Figure;
    cycles_source = fn(&RoleSummary) -> Option<CyclesSource>;
}
signatures! { Comparison:
    name baseline candidate = fn(&Comparison) -> &str;
    step = fn(&Comparison) -> u64;
    role phase arm = fn(&Comparison) -> Option<&str>;
    workers = fn(&Comparison) -> Option<usize>;
    pair = fn(&Comparison) -> Option<&CpuSet>;
    change = fn(&Comparison) -> Figure;
    verdict = fn(&Comparison) -> Verdict;
    enough_data by_mean = fn(&Comparison) -> bool;
    clock_sensitivity = fn(&Comparison) -> Option<f64>;
    baseline_cost candidate_cost = fn(&Comparison) -> Cost;
}
signatures! { Cost:
    ns_per_op tsc_per_op cycles_per_op = fn(&Cost) -> Figure;
    cycles_source = fn(&Cost) -> Option<CyclesSource>;
    processes = fn(&Cost) -> usize;
}
signatures! { Machine:
    current = fn() -> Machine;
    cpu_model arch kernel hypervisor governor tick_source pmu_problem = fn(&Machine) -> Option<&str>;
    cpus = fn(&Machine) -> Option<usize>;
    cache_bytes = fn(&Machine) -> Option<&[u64]>;
    boost smt pmu = fn(&Machine) -> Option<bool>;
    tick_hz = fn(&Machine) -> Option<f64>;
}
signatures! { Warning:
    name = fn(&Warning) -> Option<&str>;
    step = fn(&Warning) -> u64;
    kind message = fn(&Warning) -> &str;
}

const _: [CountingAllocator<System>; 2] =
    [CountingAllocator::system(), CountingAllocator::new(System)];
const _: fn(fn(&mut Suite)) -> ExitCode = time_bench::main;
const _: (fn(), fn() -> bool) = (time_bench::catch_interrupts, time_bench::interrupted);
const _: [ErrorKind; 4] = [
    ErrorKind::Failed,
    ErrorKind::Usage,
    ErrorKind::Skipped,
    ErrorKind::Interrupted,
];
const _: [CyclesSource; 2] = [CyclesSource::Pmu, CyclesSource::Estimated];
const _: fn(&mut Suite) = |suite| {
    let local = 7;
    suite.bench("closure", || local + 1);
    suite.add(Bench::new(String::from("loop")), |bench: Bench| {
        bench.run(work)
    });
};

fn is_data<T: Clone + Debug + PartialEq + Send + Sync + 'static>() {}
fn is_word<T: Copy + Debug + Eq + Send + Sync>() {}
fn is_key<T: Eq + Hash + Display>() {}
fn is_error<T: std::error::Error + Send + Sync + 'static>() {}
fn is_shareable<T: Clone + Debug + Send + Sync>() {}

/// Compiling this is the check.
#[expect(dead_code)]
fn traits() {
    is_data::<(Report, Row, Record, Estimate, Counter, Machine)>();
    is_data::<(
        ConcurrentRun,
        RoleSummary,
        Comparison,
        Cost,
        Warning,
        CpuSet,
    )>();
    is_word::<(Format, Verdict, CyclesSource, ErrorKind)>();
    is_key::<CpuSet>();
    is_key::<Warning>();
    is_error::<Error>();
    is_shareable::<Bench>();
}

fn work(rec: &mut Recorder) -> LoopResult {
    rec.iter(|| std::hint::black_box(2.0_f64).cbrt())
}

#[test]
fn every_runner_takes_plain_closures() -> Result<(), Error> {
    let bench = Bench::new("frozen").loops(10).samples(2).warm_up(0);
    let cpus: CpuSet = CpuSet::allowed()?.first(1).unwrap().to_string().parse()?;
    let mut calls = 0;
    let reports = [
        bench.run(|rec| rec.iter(|| calls += 1))?,
        bench.run(|rec| rec.iter_with(String::new, |text| text + "!"))?,
        bench.run(|rec| rec.iter_with_ref(String::new, |text| text.push('!')))?,
        bench.run_steps([1, 2], work)?,
        bench.run_concurrent(&cpus, work)?,
        bench.run_concurrent_with(
            &cpus,
            |_| Ok("5".parse::<u8>()?),
            |rec, _: &mut u8| work(rec),
        )?,
        bench.run_scaling(&cpus, work)?,
        bench.run_scaling_with(&cpus, |worker| Ok(worker.cpu()), |rec, _| work(rec))?,
        bench
            .compare()
            .arm("old", work)
            .arm(String::from("new"), |rec| work(rec))
            .run()?,
    ];
    assert_eq!(
        (reports.map(|report| report.results().len()), calls),
        ([1, 1, 1, 2, 1, 1, 1, 1, 2], 20)
    );
    bench.run(|rec| rec.iter_chained(3_u64, |x| x.wrapping_mul(x)))?;
    let alone = bench.run_pairs_with(&cpus, |_| Ok(()), |rec, ()| work(rec));
    assert_eq!(
        (alone.unwrap_err().kind(), cpus.iter().count()),
        (ErrorKind::Skipped, 1)
    );
    Ok(())
}

#[test]
fn words_keep_their_spelling() {
    use Format::{Bencher, Benchstat, Csv, Html, Json, Kernel, Markdown, Table};
    let formats = [Table, Json, Csv, Markdown, Kernel, Bencher, Benchstat, Html];
    let names = formats.map(|format| format.to_string());
    assert_eq!(
        names.join(" "),
        "table json csv markdown kernel bencher benchstat html"
    );
    assert_eq!(("csv".parse().ok(), Format::default()), (Some(Csv), Table));
    let verdicts = [
        Verdict::Slower,
        Verdict::Faster,
        Verdict::Same,
        Verdict::Unresolved,
    ];
    assert_eq!(
        verdicts.map(|verdict| verdict.to_string()).join(" "),
        "slower faster same unresolved"
    );
}

#[test]
fn a_fresh_run_has_every_json_key() -> Result<(), Error> {
    let bench = Bench::new("keys").samples(2).warm_up(0);
    let mut report = bench.run_concurrent(&CpuSet::allowed()?.first(1).unwrap(), |rec| {
        rec.metric("retries", 1.0);
        work(rec)
    })?;
    report.append(bench.compare().arm("a", work).arm("b", work).run()?);
    report.set_context("device", "host");

    let row = &report.results()[0];
    let _: Vec<(&str, Counter)> = row.counters().collect();
    assert!(
        row.metrics()
            .eq([("retries", row.metric("retries").unwrap())])
    );
    assert!(row.settings().any(|setting| setting == ("samples", "2")));
    assert!(report.context().eq([("device", "host")]) && report.to_string().contains("keys"));

    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    let costs = "ns_per_op tsc_per_op cycles_per_op cycles_source";
    for (object, keys) in [
        (
            "",
            "format version machine context results concurrent comparisons added removed warnings",
        ),
        (
            "/machine",
            "cpu_model arch cpus kernel hypervisor governor boost smt tick_source tick_hz",
        ),
        ("/machine", "pmu pmu_problem"),
        ("/machine", "cache_bytes"),
        (
            "/results/0",
            "name step cpu role phase arm side cpus gb_per_s elements_per_s ipc counters",
        ),
        (
            "/results/0",
            "metrics bytes elements settings started_ms first_round records",
        ),
        ("/results/0", costs),
        ("/results/0/ns_per_op", "median low high mean"),
        (
            "/results/0/records/0",
            "sample ops ns wall_ns start_ns stop_ns metrics",
        ),
        (
            "/concurrent/0",
            "name step side cpus ops_per_s gb_per_s start_skew_ns overlap speedup",
        ),
        ("/concurrent/0", "efficiency roles"),
        (
            "/concurrent/0/roles/0",
            "role phase workers ops_per_s gb_per_s",
        ),
        ("/concurrent/0/roles/0", costs),
        (
            "/comparisons/0",
            "name step role phase arm workers pair baseline candidate change verdict",
        ),
        (
            "/comparisons/0",
            "enough_data clock_sensitivity baseline_cost candidate_cost",
        ),
        ("/comparisons/0/baseline_cost", "processes"),
        ("/comparisons/0/baseline_cost", costs),
        ("/warnings/0", "name step kind message"),
    ] {
        for key in keys.split(' ') {
            assert!(
                json.pointer(&format!("{object}/{key}")).is_some(),
                "{object}/{key}"
            );
        }
    }
    Ok(())
}

#[test]
fn counts_of_instructions_are_still_read() -> Result<(), Error> {
    use time_bench::InstructionsSource;

    for (name, source) in [
        ("pmu", InstructionsSource::Pmu),
        ("stepped", InstructionsSource::Stepped),
    ] {
        let report = Report::from_json(&format!(
            r#"{{"format": "time_bench", "version": 1, "results": [{{"name": "parse",
                "instructions_per_op": {{"median": 412, "low": 412, "high": 412, "mean": 412}},
                "instructions_source": "{name}"}}]}}"#
        ))?;
        let row: &Row = &report.results()[0];
        let count: Option<Estimate> = row.instructions_per_op();
        assert_eq!(count.map(|count| count.mean()), Some(412.0));
        assert_eq!(row.instructions_source(), Some(source));
        assert_eq!(Report::from_json(&report.to_json())?, report);
    }
    Ok(())
}

#[test]
fn concurrent_arms_and_latencies_keep_their_calls_and_keys() -> Result<(), Error> {
    use std::time::Duration;
    use time_bench::{CompareConcurrent, Latency, TailChange};

    let by_hand = |rec: &mut Recorder| {
        rec.start();
        for _ in 0..rec.loops() {
            let _: bool = rec.time_one(|| true);
            rec.record_latency(Duration::from_micros(1));
        }
        let _: bool = rec.wants_latency();
        rec.stop(rec.loops());
        Ok(())
    };
    let bench = Bench::new("tails").loops(1000).samples(2).latency();
    let bench = bench.warm_up_time(Duration::ZERO);
    let cpus: CpuSet = CpuSet::allowed()?.one_per_core();
    let plain: CompareConcurrent = bench.compare_concurrent(&cpus);
    plain.arm("a", by_hand).arm("b", by_hand).run_scaling()?;
    let arms: CompareConcurrent<u8> = bench.compare_concurrent_with(&cpus, |_| Ok(0));
    let arms = arms.arm_with("a", |rec, _| by_hand(rec));
    let report = arms.arm("b", by_hand).run()?;

    let (row, run) = (&report.results()[0], &report.concurrent()[0]);
    let _: [Option<f64>; 3] = [row.asleep_share(), row.calm_share(), run.sleeps_per_op()];
    let _: (Option<&str>, Option<Estimate>) = (run.arm(), run.fairness());
    let _: Option<f64> = row.records()[0].core_width();
    let _: Option<Latency> = run.roles()[0].latency_ns();
    let of: Latency = row.latency_ns().unwrap();
    let _: [Option<f64>; 5] = [of.p50(), of.p90(), of.p99(), of.p999(), of.preempted_max()];
    let _: ([f64; 2], [u64; 2]) = ([of.max(), of.floor()], [of.operations(), of.preempted()]);
    let _: Option<&str> = report.comparisons()[0].per();
    let tail: &TailChange = &report.comparisons()[0].p99()[0];
    let _: (Option<&str>, f64, f64) = (tail.role(), tail.baseline_ns(), tail.candidate_ns());
    let _: (Option<Estimate>, Verdict) = (tail.change(), tail.verdict());

    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    for (object, keys) in [
        (
            "/results/0/latency_ns",
            "p50 p90 p99 p999 max floor operations preempted preempted_max",
        ),
        (
            "/concurrent/0",
            "arm fairness sleeps_per_op roles/0/latency_ns",
        ),
        (
            "/comparisons/0/p99/0",
            "role baseline_ns candidate_ns change verdict",
        ),
    ] {
        for key in keys.split(' ') {
            assert!(json.pointer(&format!("{object}/{key}")).is_some(), "{key}");
        }
    }
    Ok(())
}

#[test]
fn long_runs_and_unprepared_costs() {
    use time_bench::UntrainedChange;

    let _: fn(Bench) -> Bench = Bench::cold;
    let _: fn(&Row) -> Option<u64> = Row::stretch_operations;
    let _: [fn(&Row) -> Figure; 2] = [Row::untrained_ns_per_op, Row::cold_ns_per_op];
    let _: fn(&Comparison) -> Option<UntrainedChange> = Comparison::untrained;
    let _: fn(&UntrainedChange) -> f64 = UntrainedChange::baseline_ns;
    let _: fn(&UntrainedChange) -> Estimate = UntrainedChange::change;
    let _: fn(&UntrainedChange) -> Verdict = UntrainedChange::verdict;

    let bench = Bench::new("cold").time(Duration::from_millis(1)).cold();
    let report = bench.run(|rec| rec.iter(std::thread::yield_now)).unwrap();
    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    for key in ["stretch_operations", "cold_ns_per_op/median"] {
        assert!(
            json.pointer(&format!("/results/0/{key}")).is_some(),
            "{key}"
        );
    }
}

signatures! { Bench:
    rate = fn(Bench, f64) -> Bench;
    think_time = fn(Bench, Duration) -> Bench;
    threads_per_cpu = fn(Bench, usize) -> Bench;
}
signatures! { Recorder:
    stamp = fn(&mut Recorder) -> time_bench::Stamp;
    record_since = fn(&mut Recorder, time_bench::Stamp);
}
signatures! { Row:
    rate overloaded_rate = fn(&Row) -> Option<f64>;
}
signatures! { Report:
    ranking = fn(&Report) -> &[Comparison];
}

#[test]
fn async_loops_take_closures_and_async_functions() -> Result<(), Error> {
    use std::task::{Context, Poll, Waker};

    fn at_once(future: impl Future<Output = LoopResult>) -> LoopResult {
        match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => Err("nothing here waits".into()),
        }
    }
    async fn connect() -> String {
        "text".into()
    }

    let bench = Bench::new("frozen").loops(10).samples(2).warm_up(0);
    let bytes = std::cell::Cell::new(0);
    let reports = [
        bench.run(|rec| at_once(rec.iter_async(connect)))?,
        bench.run(|rec| at_once(rec.iter_async_with(String::new, |text| async { text })))?,
        bench.run(|rec| at_once(rec.iter_async_with_ref(String::new, async |text| text.len())))?,
        bench.run(|rec| {
            at_once(
                rec.iter_async_with_setup(connect, async |text| {
                    bytes.set(bytes.get() + text.len())
                }),
            )
        })?,
        bench.run(|rec| {
            at_once(rec.iter_async_with_setup(|| async { 7_u8 }, |n| async move { n.pow(2) }))
        })?,
    ];
    assert_eq!(
        (reports.map(|report| report.results().len()), bytes.get()),
        ([1; 5], 80)
    );
    Ok(())
}
