use tango_bench::{Benchmark, benchmark_fn, tango_benchmarks};
use work::{Job, chain, rung, sort};

fn define() -> Vec<Benchmark> {
    match Job::current() {
        Job::Costs => vec![
            benchmark_fn("chain_1", |b| b.iter(chain::<1, 0>)),
            benchmark_fn("chain_10", |b| b.iter(chain::<10, 0>)),
            benchmark_fn("chain_100", |b| b.iter(chain::<100, 0>)),
            benchmark_fn("sort", |b| b.iter(sort)),
        ],
        Job::Rung(index) => vec![benchmark_fn("chain", move |b| b.iter(rung(index)))],
        job => panic!("tango cannot do {job:?}"),
    }
}

tango_benchmarks!(define());
