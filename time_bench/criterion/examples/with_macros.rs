//! One benchmark of each kind that criterion has, for the tests. It notes what it does in the file
//! that `LOG` names.

use std::cell::Cell;
use std::io::Write;
use std::time::Duration;

use criterion::async_executor::AsyncExecutor;
use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::*;
use time_bench_criterion as criterion;

fn log(line: &str) {
    if let Some(path) = std::env::var_os("LOG") {
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        writeln!(file.unwrap(), "{line}").unwrap();
    }
}

fn number_in(variable: &str) -> u64 {
    std::env::var(variable).map_or(0, |number| number.parse().unwrap())
}

fn work(rounds: u64) -> u64 {
    (0..rounds).map(black_box).sum()
}

fn nap(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

fn names(c: &mut Criterion) {
    log("outside");
    nap(number_in("SET_UP_MS"));
    let borrowed = vec![7_u8; 64];
    c.bench_function("plain", |b| {
        log("inside");
        b.iter(|| borrowed.clone())
    })
    .bench_function("plain", |b| b.iter(|| work(3)))
    .bench_with_input(BenchmarkId::new("input", "word"), &5, |b, &n| {
        b.iter(|| work(n))
    });

    let mut group = c.benchmark_group("sum");
    group
        .sample_size(10)
        .measurement_time(Duration::from_secs(2));
    group.sampling_mode(SamplingMode::Flat);
    group.plot_config(PlotConfiguration::default().summary_scale(AxisScale::Logarithmic));
    for size in [8, 64] {
        group.throughput(Throughput::Bytes(size as u64));
        group.bench_with_input(
            BenchmarkId::new("bytes", size),
            &borrowed[..size],
            |b, bytes| b.iter(|| work(bytes.len() as u64)),
        );
    }
    group.throughput(Throughput::Elements(3));
    group.bench_function(BenchmarkId::from_parameter(0), |b| b.iter(|| work(3)));
    group.finish();
}

/// Counts the values that are alive, and takes a millisecond to drop.
struct Dear<'a>(&'a Cell<u32>);

impl<'a> Dear<'a> {
    fn new(alive: &'a Cell<u32>, most: u32) -> Self {
        alive.set(alive.get() + 1);
        assert!(alive.get() <= most, "too many are alive");
        nap(1);
        Self(alive)
    }
}

impl Drop for Dear<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
        nap(1);
    }
}

fn loops(c: &mut Criterion) {
    let alive = &Cell::new(0);
    let up_to = |most| move || Dear::new(alive, most);
    let cheap = || {
        alive.set(alive.get() + 1);
        Dear(alive)
    };
    let mut group = c.benchmark_group("untimed");
    group.bench_function("one", |b| {
        b.iter_batched(up_to(1), |dear| dear, BatchSize::PerIteration)
    });
    group.bench_function("two", |b| {
        b.iter_batched_ref(up_to(2), |_| (), BatchSize::NumIterations(2))
    });
    group.bench_function("halves", |b| {
        b.iter_batched_ref(up_to(2), |_| (), BatchSize::NumBatches(2))
    });
    group.bench_function("setup", |b| b.iter_with_setup(up_to(1), |dear| dear));
    group.bench_function("large_drop", |b| b.iter_with_large_drop(cheap));
    group.bench_function("async", |b| {
        b.to_async(Tokio::new())
            .iter_batched(up_to(1), async |dear| dear, BatchSize::PerIteration)
    });
    group.bench_function("async_ref", |b| {
        b.to_async(Tokio::new()).iter_batched_ref(
            up_to(2),
            |_| async {},
            BatchSize::NumIterations(2),
        )
    });
    group.finish();

    let mut group = c.benchmark_group("timed");
    group.bench_function("drop", |b| b.iter(cheap));
    group.bench_function("input_drop", |b| {
        b.iter_batched(cheap, drop, BatchSize::SmallInput)
    });
    group.bench_function("last_loop", |b| {
        b.iter(|| work(1));
        b.iter(|| nap(1));
    });
    group.bench_function("await", |b| {
        b.to_async(Tokio::new())
            .iter(|| tokio::time::sleep(Duration::from_millis(1)))
    });
}

/// Their times are made up, so that tests know them exactly.
fn custom(c: &mut Criterion) {
    let time =
        |fixed_ns: u64, each_ns: u64, loops| Duration::from_nanos(fixed_ns + each_ns * loops);
    // A copy that is kept as a baseline runs under its original's name, but from its own file.
    let is_copy = std::env::current_exe()
        .unwrap()
        .to_string_lossy()
        .contains('@');
    let each_ns = if is_copy { 1000 } else { 1100 };
    let mut group = c.benchmark_group("custom");
    group.bench_function("changed", |b| {
        b.iter_custom(|loops| time(0, each_ns, loops))
    });
    group.bench_function("threads", |b| {
        b.iter_custom(|loops| time(100_000, 50, loops))
    });
    group.bench_function("process", |b| {
        b.iter_custom(|loops| time(9_000_000, 50, loops))
    });
    group.bench_function("async", |b| {
        b.to_async(Tokio::new())
            .iter_custom(async |loops| time(0, 70, loops))
    });
}

struct Tokio(tokio::runtime::Runtime);

impl Tokio {
    fn new() -> Self {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        Self(builder.enable_time().build().unwrap())
    }
}

impl AsyncExecutor for Tokio {
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }
}

fn of_version_0_3(c: &mut Criterion) {
    let sized = ParameterizedBenchmark::new("a", |b, &n| b.iter(|| work(n)), [2, 4]);
    c.bench(
        "old/sized",
        sized
            .throughput(|&n| Throughput::Elements(n))
            .sample_size(10),
    );
    let two = Benchmark::new("a", |b| b.iter(|| 1)).with_function("b", |b| b.iter(|| 2));
    c.bench("old/two", two);
    c.bench_functions(
        "old/fun",
        vec![Fun::new("a", |b, &n| b.iter(|| work(n)))],
        2,
    );
    c.bench_function_over_inputs("old/over", |b, text| b.iter(|| text.len()), ["x"]);
}

/// Each process meets these in another order.
fn shuffled(c: &mut Criterion) {
    if number_in("SHUFFLED") > 0 {
        for n in std::collections::HashSet::<u64>::from_iter(1..=6) {
            c.bench_function(&format!("shuffled/{n}"), |b| b.iter(|| work(n)));
        }
    }
}

fn broken(c: &mut Criterion) {
    if number_in("BROKEN") > 0 {
        c.bench_function("bad/no_loop", |_| {});
        c.bench_function("bad/panic", |b| b.iter(|| panic!("no such key")));
        c.bench_function("bad/batch", |b| {
            b.iter_batched(|| 1, |n| n, BatchSize::NumBatches(0))
        });
        panic!("no data file");
    }
}

struct Joules;

impl Measurement for Joules {
    type Intermediate = ();
    type Value = f64;

    fn start(&self) {}
    fn end(&self, (): ()) -> f64 {
        1.0
    }
    fn add(&self, first: &f64, second: &f64) -> f64 {
        first + second
    }
    fn zero(&self) -> f64 {
        0.0
    }
    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }
    fn formatter(&self) -> &dyn ValueFormatter {
        WallTime.formatter()
    }
}

fn energy<M: Measurement>(c: &mut Criterion<M>) {
    c.bench_function("joules", |b| b.iter(|| work(1)));
    log("end");
}

criterion_group!(
    first,
    names,
    loops,
    custom,
    shuffled,
    broken,
    of_version_0_3,
);
criterion_group! {
    name = second;
    config = Criterion::default().with_measurement(Joules).with_profiler("of another crate");
    targets = energy
}
criterion_main!(first, second);
