use work::{Job, chain, rung, skew, sort};
use zenbench::Suite;

fn main() {
    let job = Job::current();
    zenbench::postprocess_result(&zenbench::run(|suite| define(job, suite)));
    if job == Job::Skew {
        skew::print();
    }
}

fn define(job: Job, suite: &mut Suite) {
    suite.group("work", |group| match job {
        // In one group they take turns, which is zenbench's best way to get their ratios.
        Job::Costs => {
            group.bench("chain_1", |b| b.iter(chain::<1, 0>));
            group.bench("chain_10", |b| b.iter(chain::<10, 0>));
            group.bench("chain_100", |b| b.iter(chain::<100, 0>));
            group.bench("sort", |b| b.iter(sort));
        }
        Job::Pair(index) => {
            group.bench("old", move |b| b.iter(rung(index - 1)));
            group.bench("new", move |b| b.iter(rung(index)));
        }
        Job::Skew => {
            group.bench_parallel("skew", 2, |b, _| {
                skew::arm();
                b.iter(skew::operation);
            });
        }
        Job::Rung(_) => panic!("zenbench is given pairs"),
    });
}
