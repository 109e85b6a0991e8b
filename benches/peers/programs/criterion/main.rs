use criterion::{Criterion, criterion_group, criterion_main};
use work::{Job, chain, rung, sort};

fn define(c: &mut Criterion) {
    match Job::current() {
        Job::Costs => c
            .bench_function("chain_1", |b| b.iter(chain::<1, 0>))
            .bench_function("chain_10", |b| b.iter(chain::<10, 0>))
            .bench_function("chain_100", |b| b.iter(chain::<100, 0>))
            .bench_function("sort", |b| b.iter(sort)),
        Job::Rung(index) => c.bench_function("chain", |b| b.iter(rung(index))),
        job => panic!("criterion cannot do {job:?}"),
    };
}

criterion_group!(benches, define);
criterion_main!(benches);
