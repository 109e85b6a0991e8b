//! A benchmark binary with groups, and with steps and arms that its closures make.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Duration;

use time_bench::{Bench, CpuSet, LoopResult, Recorder, Suite};

fn work(rec: &mut Recorder) -> LoopResult {
    rec.iter(|| black_box(2.0_f64).cbrt())
}

fn settings(suite: &mut Suite) {
    suite.group(Bench::new("outer").bytes(4).samples(9), |suite| {
        suite.bench("plain", || black_box(1));
        suite.add(Bench::new("own").bytes(8).loops(3), |bench| bench.run(work));
        let inner = Bench::new("inner").time(Duration::from_millis(1));
        suite.group(inner, |suite| suite.bench("timed", || black_box(1)));
        suite.group(Bench::new("slow").ignore(), |suite| {
            suite.bench("left_out", || black_box(1));
        });
    });
    suite.add(Bench::new("outside").samples(7), |bench| bench.run(work));
}

fn parts(suite: &mut Suite) {
    suite.add(Bench::new("mem/zero"), |bench| {
        bench.run_steps([8, 64, 640], work)
    });
    suite.add(Bench::new("find"), |bench| {
        let arms = bench.compare().arm("linear", work).arm("binary", work);
        arms.arm("hashed", work).run()
    });
    suite.add(Bench::new("lock"), |bench| {
        bench.run_scaling(&CpuSet::allowed()?, work)
    });
    for step in [0, 64] {
        suite.add(Bench::new("copy").step(step), |bench| {
            let report = bench.run(work)?;
            assert_eq!(report.results().len(), 1);
            Ok(report)
        });
    }
}

fn main() -> ExitCode {
    time_bench::main(|suite| {
        suite.group(Bench::new("").loops(50), |suite| {
            settings(suite);
            parts(suite);
        });
    })
}
