use time_bench::{Bench, CpuSet, Error};
use work::{Job, chain, rung, skew, sort};

fn main() -> std::process::ExitCode {
    time_bench::main(|suite| match Job::current() {
        Job::Costs => {
            suite.bench("chain_1", chain::<1, 0>);
            suite.bench("chain_10", chain::<10, 0>);
            suite.bench("chain_100", chain::<100, 0>);
            suite.bench("sort", sort);
        }
        Job::Rung(index) => suite.bench("chain", rung(index)),
        Job::Pair(index) => suite.add(Bench::new("chain"), |bench| {
            let (old, new) = (rung(index - 1), rung(index));
            (bench.compare())
                .arm("old", |rec| rec.iter(old))
                .arm("new", |rec| rec.iter(new))
                .run()
        }),
        Job::Skew => suite.add(Bench::new("skew"), |bench| {
            let two = CpuSet::allowed()?.first(2);
            let two = two.ok_or_else(|| Error::skipped("needs 2 CPUs"))?;
            let report = bench.run_concurrent(&two, |rec| {
                skew::arm();
                rec.iter(skew::operation)
            });
            report.inspect(|_| skew::print())
        }),
    })
}
