//! Names that are hard on other tools, for the tests. Its times are made up.
//!
//! An operation takes `NS` nanoseconds, and 1000 in a build that was kept as a baseline.

use std::time::Duration;

use criterion::{Bencher, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use time_bench_criterion as criterion;

fn work(b: &mut Bencher) {
    let executable = std::env::current_exe().unwrap();
    let is_kept = executable.to_string_lossy().contains('@');
    let ns = std::env::var("NS").ok().filter(|_| !is_kept);
    let ns: u64 = ns.map_or(1000, |ns| ns.parse().expect("it is asked to fail"));
    b.iter_custom(|loops| Duration::from_nanos(ns * loops));
}

fn names(c: &mut Criterion) {
    if std::env::var_os("OTHER_TARGET").is_some() {
        c.bench_function("a:b", work);
        return;
    }
    for name in ["sum 20 (cold)", "a/b", "a?b", "twice", "twice", ".."] {
        c.bench_function(name, work);
    }
    for end in ["one", "two"] {
        c.bench_function(&format!("{} {end}", "long".repeat(25)), work);
    }
    c.bench_with_input(BenchmarkId::new("alone", 7), &(), |b, ()| work(b));
    let mut group = c.benchmark_group("copy \"x\"");
    group.throughput(Throughput::Bytes(64));
    group.bench_function(BenchmarkId::new("fast", 64), work);
}

fn elsewhere(c: &mut Criterion) {
    c.bench_function("elsewhere", work);
}

criterion_group!(usual, names);
criterion_group! {
    name = own_folder;
    config = Criterion::default().output_directory("figures".as_ref());
    targets = elsewhere
}
criterion_main!(usual, own_folder);
