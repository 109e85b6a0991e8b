//! Subjects for `scripts/check-targets`, which measures time_bench itself.

mod contended;
mod load;
mod unprepared;
mod work;

use std::collections::HashMap;
use std::process::ExitCode;

use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder, Suite};
use work::{crc_chain, look_up, rare_slow_path, scrambled, sort, xor_chain};

type Loop = fn(&mut Recorder) -> LoopResult;

fn main() -> ExitCode {
    time_bench::main(|suite| {
        accuracy(suite);
        in_one_process(suite);
        contended::register(suite);
        load::register(suite);
        unprepared::register(suite);
    })
}

/// Each chain's step is its cost in cycles.
fn accuracy(suite: &mut Suite) {
    let chains: [(&str, u64, Loop); 6] = [
        ("chain/crc32", 3, crc_chain::<1>),
        ("chain/crc32", 30, crc_chain::<10>),
        ("chain/crc32", 300, crc_chain::<100>),
        ("chain/xor", 3, xor_chain::<3>),
        ("chain/xor", 30, xor_chain::<30>),
        ("chain/xor", 300, xor_chain::<300>),
    ];
    for (name, cycles, chain) in chains {
        suite.add(Bench::new(name).step(cycles), |bench| bench.run(chain));
    }
    for period in [4096, 65_536] {
        let bench = Bench::new("slow_path").step(period);
        suite.add(bench, |bench| bench.run(rare_slow_path(period)));
    }
    suite.add(Bench::new("start_gap"), |bench| {
        let cpus = CpuSet::allowed()?.first(2);
        bench.run_concurrent(
            &cpus.ok_or(Error::skipped("needs 2 CPUs"))?,
            crc_chain::<10>,
        )
    });
}

/// Each arm is a closure of its own, so "the same code" is two copies of it, as users write it.
fn in_one_process(suite: &mut Suite) {
    let pairs: [(&str, Loop, Loop); 3] = [
        ("paired/crc32+0.5%", crc_chain::<200>, crc_chain::<201>),
        ("paired/xor+0.5%", xor_chain::<200>, xor_chain::<201>),
        ("paired/same_chain", xor_chain::<200>, xor_chain::<200>),
    ];
    for (name, old, new) in pairs {
        suite.add(Bench::new(name), |bench| {
            bench.compare().arm("old", old).arm("new", new).run()
        });
    }
    suite.add(Bench::new("paired/same_map"), |bench| {
        let map: HashMap<u64, u64> = (0..).zip(scrambled(1024)).collect();
        let old = bench.compare().arm("old", |rec| look_up(rec, &map));
        old.arm("new", |rec| look_up(rec, &map)).run()
    });
    suite.add(Bench::new("paired/same_sort"), |bench| {
        let numbers: Vec<u64> = scrambled(200).collect();
        let old = bench.compare().arm("old", |rec| sort(rec, &numbers));
        old.arm("new", |rec| sort(rec, &numbers)).run()
    });
}
