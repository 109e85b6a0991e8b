//! divan's benchmarks are fixed when it is compiled, so the job is a filter.

use divan::{Bencher, Divan};
use work::{Job, chain, skew};

fn main() {
    let job = Job::current();
    let others = match job {
        Job::Costs => "rung|two_threads",
        Job::Rung(_) => "chain_|sort|two_threads",
        Job::Skew => "chain_|sort|rung",
        Job::Pair(_) => panic!("divan cannot do {job:?}"),
    };
    Divan::from_args().skip_regex(others).main();
    if job == Job::Skew {
        skew::print();
    }
}

#[divan::bench]
fn chain_1() {
    chain::<1, 0>();
}

#[divan::bench]
fn chain_10() {
    chain::<10, 0>();
}

#[divan::bench]
fn chain_100() {
    chain::<100, 0>();
}

#[divan::bench]
fn sort() {
    work::sort();
}

#[divan::bench]
fn rung(bencher: Bencher) {
    if let Job::Rung(index) = Job::current() {
        bencher.bench(work::rung(index));
    }
}

/// Each thread makes its inputs for a sample just before it meets the other.
#[divan::bench(threads = 2)]
fn two_threads(bencher: Bencher) {
    (bencher.with_inputs(skew::arm)).bench_values(|()| skew::operation());
}
