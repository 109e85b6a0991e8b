//! A benchmark binary for the command's tests, with every awkward habit that a suite can have.
//!
//! Called by the name `new`, it is the changed build. Most of its times are made
//! up, so that no verdict depends on the machine.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Seek, SeekFrom, Write};
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::fs::FlockOperation;
use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder, Report, Suite};

fn main() -> ExitCode {
    print!("text with no newline");
    if std::env::var_os("SERVES").is_some() {
        serve_on_a_thread();
    }
    time_bench::main(|suite| {
        if let Ok(ms) = std::env::var("START_UP_MS") {
            std::thread::sleep(Duration::from_millis(ms.parse().unwrap()));
        }
        kinds(suite);
        long_runs(suite);
        gaps(suite);
        clashes(suite);
        endings(suite);
        if std::env::var_os("HANGS").is_some() {
            hangs(suite);
        }
    })
}

/// A copy that has lost its name has the side's added to the end of its file.
fn side() -> &'static str {
    static SIDE: LazyLock<&str> = LazyLock::new(|| {
        let (mut file, mut end) = (File::open("/proc/self/exe").unwrap(), [0; 3]);
        file.seek(SeekFrom::End(-3)).unwrap();
        file.read_exact(&mut end).unwrap();
        let is_new = end == *b"new" || std::env::args().next().unwrap().ends_with("new");
        if is_new { "new" } else { "old" }
    });
    &SIDE
}

fn by_side<T>(old: T, new: T) -> T {
    if side() == "new" { new } else { old }
}

fn costing(ns_per_op: u64) -> impl Fn(&mut Recorder) -> LoopResult {
    move |rec| {
        rec.start();
        rec.set_elapsed(Duration::from_nanos(rec.loops() * ns_per_op));
        rec.stop(rec.loops());
        Ok(())
    }
}

fn plain(bench: Bench) -> Result<Report, Error> {
    bench.run(costing(by_side(1000, 1030)))
}

fn log(file: &str, line: impl std::fmt::Display) {
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Stands for a server whose port only one live process gets. Any other talks to that one's.
fn serve_on_a_thread() {
    let server = std::thread::spawn(|| {
        let port = File::create("port").unwrap();
        rustix::fs::flock(&port, FlockOperation::NonBlockingLockExclusive).unwrap();
        std::mem::forget(port);
    });
    while !server.is_finished() {
        std::thread::yield_now();
    }
}

/// Which process of its side this is to come here, from 1.
fn count_this_process() -> std::io::Result<u64> {
    log(&format!("{}.count", side()), "");
    Ok(fs::metadata(format!("{}.count", side()))?.len())
}

fn kinds(suite: &mut Suite) {
    suite.add(Bench::new("kind/plain"), |bench| {
        println!(r#"{{"format":"time_bench","version":1,"results":[]}}"#);
        plain(bench)
    });
    suite.add(Bench::new("kind/steps"), |bench| {
        bench.run_steps(by_side([1, 2, 3], [2, 3, 4]), |rec| {
            costing(by_side(100, 50 * rec.step()))(rec)
        })
    });
    suite.add(Bench::new("kind/arms"), |bench| {
        bench
            .compare()
            .arm("a", costing(100))
            .arm("b", costing(by_side(100, 90)))
            .run()
    });
    suite.add(Bench::new("kind/phases"), |bench| {
        bench.run(|rec| {
            rec.start();
            for (phase, ns) in [("read", 100), ("write", by_side(100, 200))] {
                rec.phase(phase);
                rec.set_elapsed(Duration::from_nanos(rec.loops() * ns));
            }
            rec.stop(rec.loops());
            Ok(())
        })
    });
    suite.add(Bench::new("kind/team"), |bench| {
        bench.run_concurrent(&CpuSet::allowed()?, costing(by_side(100, 110)))
    });
    suite.add(
        Bench::new("kind/batch").elements(by_side(100, 50)),
        |bench| bench.run(costing(by_side(1000, 750))),
    );
    suite.add(Bench::new("team_arms").latency(), |bench| {
        let arm = |ns: u64| {
            move |rec: &mut Recorder| {
                for op in 0..200 {
                    rec.record_latency(Duration::from_nanos(if op < 4 { 20 * ns } else { ns }));
                }
                costing(ns)(rec)
            }
        };
        let arms = bench.compare_concurrent(&CpuSet::allowed()?);
        (arms.arm("a", arm(1000)).arm("b", arm(by_side(1000, 1200)))).run()
    });
    suite.add(Bench::new("logs").loops(1).warm_up(0), |bench| {
        bench.run(|rec| {
            log("calls", format_args!("{} begins", std::process::id()));
            costing(1000)(rec)?;
            log("calls", format_args!("{} ends", std::process::id()));
            Ok(())
        })
    });
    suite.add(Bench::new("long").loops(1), |bench| {
        // A busy sibling thread hardly slows this, so it never looks like an operation that polls.
        let work = || (0..black_box(300_000)).for_each(|_| std::hint::spin_loop());
        bench.run(|rec| rec.iter(work))
    });
    suite.add(Bench::new("polls").loops(1), |bench| {
        let poll = || {
            let began = Instant::now();
            while began.elapsed() < Duration::from_millis(4) {}
        };
        bench.run(|rec| rec.iter(poll))
    });
    suite.add(Bench::new("sometimes"), |bench| {
        // Every fourth process of the new build is slow.
        let processes = count_this_process()?;
        bench.run(costing(by_side(
            1000,
            if processes % 4 == 0 { 2250 } else { 1000 },
        )))
    });
    suite.add(Bench::new("reads"), |bench| {
        let bytes = std::io::read_to_string(std::io::stdin())?.len();
        bench.run(costing(by_side(1000, 1000 + bytes as u64)))
    });
    suite.add(Bench::new("own_bench"), |bench| {
        drop(bench);
        plain(Bench::new("own_bench").time(Duration::from_millis(1)))
    });
    suite.add(Bench::new("rarely"), |bench| {
        let mut calls = 0;
        bench.run(|rec| {
            calls += 1;
            costing(by_side(1000, if calls % 100 == 0 { 100_000 } else { 1000 }))(rec)
        })
    });
}

/// An operation that takes `usual` nanoseconds, and every `period`th as long as `rare`.
fn now_and_then(usual: u64, period: u64, rare: u64) -> impl FnMut(&mut Recorder) -> LoopResult {
    let mut done = 0;
    move |rec| {
        let (before, loops) = (done / period, rec.loops());
        done += loops;
        let ns = loops * usual + (done / period - before) * (rare - usual);
        rec.start();
        rec.set_elapsed(Duration::from_nanos(ns));
        rec.stop(loops);
        Ok(())
    }
}

/// Each costs 1000 ns in the old build and 1250 in the new, which short turns do not show.
fn long_runs(suite: &mut Suite) {
    let flushes = || now_and_then(800, 100_000, 45_000_000);
    suite.add(Bench::new("in_all/flush"), |bench| match side() {
        "new" => bench.run(flushes()),
        _ => bench.run(costing(1000)),
    });
    suite.add(Bench::new("in_all/limiter"), |bench| {
        // Its burst lasts for longer than any turn.
        let mut burst = 20_000_u64;
        bench.run(|rec| {
            burst = burst.saturating_sub(rec.loops());
            costing(by_side(1000, if burst > 0 { 1000 } else { 1250 }))(rec)
        })
    });
    suite.add(Bench::new("in_arms"), |bench| {
        let arms = bench.compare().arm("steady", costing(1000));
        arms.arm("flushes", flushes()).run()
    });
}

fn gaps(suite: &mut Suite) {
    suite.add(Bench::new(format!("pid/{}", std::process::id())), plain);
    suite.add(Bench::new("skips"), |bench| {
        by_side(Ok(()), Err(Error::skipped("no device")))?;
        bench.run_steps([1, 2], costing(100))
    });
    if by_side(true, false) {
        suite.add(Bench::new("gone"), plain);
    }
    suite.add(Bench::new("ignored").ignore(), plain);
}

fn clashes(suite: &mut Suite) {
    suite.add(Bench::new("clash/fails"), |bench| {
        let _only = File::create_new("only")?;
        let report = plain(bench);
        fs::remove_file("only")?;
        report
    });
    suite.add(Bench::new("clash/blocks"), |bench| {
        while File::create_new("lock").is_err() && !time_bench::interrupted() {
            std::thread::sleep(Duration::from_millis(5));
        }
        let report = plain(bench);
        let _ = fs::remove_file("lock");
        report
    });
    suite.add(Bench::new("clash/spins"), |bench| {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop();
                }
            });
            let report = plain(bench);
            is_done.store(true, Relaxed);
            report
        })
    });
}

fn endings(suite: &mut Suite) {
    suite.add(Bench::new("end/exits"), |bench| {
        if by_side(false, true) {
            std::process::exit(0);
        }
        plain(bench)
    });
    // The first process of each build runs alone, so the second is in a pair.
    suite.add(Bench::new("paired/crashes").loops(1), |bench| {
        let crashes = by_side(false, count_this_process()? == 2);
        let work = || match crashes {
            true => std::process::abort(),
            false => (0..black_box(300_000)).for_each(|_| std::hint::spin_loop()),
        };
        bench.run(|rec| rec.iter(work))
    });
    suite.add(Bench::new("paired/hangs"), |bench| {
        match by_side(false, count_this_process()? == 2) {
            true => bench.run(|_| spin_for_ever()),
            false => plain(bench),
        }
    });
    suite.add(Bench::new("end/leaves"), |bench| {
        // It holds stdout until the test has seen the command end.
        let waits = "while [ -e hold ]; do sleep 0.1; done";
        let _left = Command::new("sh")
            .args(["-c", waits])
            .stderr(Stdio::null())
            .spawn()?;
        plain(bench)
    });
    suite.add(Bench::new("end/hangs"), |_| {
        fs::write("hanging.draft", std::process::id().to_string())?;
        fs::rename("hanging.draft", "hanging")?;
        loop {
            std::thread::sleep(Duration::from_secs(1));
        }
    });
}

fn spin_for_ever() -> ! {
    loop {
        std::thread::yield_now();
    }
}

fn hangs(suite: &mut Suite) {
    suite.add(Bench::new("hang/before"), plain);
    suite.add(Bench::new("hang/in_new"), |bench| match side() {
        "new" => bench.run(|_| spin_for_ever()),
        _ => plain(bench),
    });
    for (name, failing) in [("hang/leader_fails", 0), ("hang/follower_fails", 1)] {
        suite.add(Bench::new(name), |bench| {
            let cpus = CpuSet::allowed()?.first(2);
            bench.run_concurrent(&cpus.ok_or(Error::skipped("needs 2 CPUs"))?, |rec| {
                println!("noise");
                rec.start();
                // Both are past the start by now, so nothing unwinds the other.
                std::thread::sleep(Duration::from_millis(300));
                match rec.worker() == failing {
                    true => Err("the first error".into()),
                    false => spin_for_ever(),
                }
            })
        });
    }
    suite.add(Bench::new("hang/after"), plain);
    suite.add(Bench::new("race"), |bench| {
        log("processes", "");
        match fs::metadata("processes")?.len() {
            8 => Err(Error::failed("wrong data")),
            _ => plain(bench),
        }
    });
}
