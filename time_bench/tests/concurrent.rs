//! A worker on every allowed CPU.

mod common;

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use common::{with_watchdog, work};
use time_bench::{Bench, CpuSet, Error, ErrorKind, LoopResult, Recorder, Row};

fn fixed(name: &str) -> Bench {
    Bench::new(name).loops(100).samples(7).warm_up(1)
}

fn allowed() -> CpuSet {
    CpuSet::allowed().unwrap()
}

#[test]
fn each_cpu_gets_a_pinned_worker_and_a_row() {
    let cpus = allowed();
    let report = fixed("each").bytes(10).run_concurrent_with(
        &cpus,
        |worker| {
            assert_eq!(CpuSet::allowed()?, CpuSet::new([worker.cpu()])?);
            worker.set_role(["even", "odd"][worker.index() % 2]);
            Ok(Rc::new((worker.index(), worker.cpu(), worker.workers())))
        },
        |rec, own| {
            assert_eq!(**own, (rec.worker(), rec.cpu(), rec.workers()));
            work(rec)
        },
    );
    let report = report.unwrap();
    assert!(report.results().iter().filter_map(Row::cpu).eq(cpus.iter()));
    let run = &report.concurrent()[0];
    assert_eq!(run.roles().len(), cpus.len().min(2));
    assert_eq!(run.start_skew_ns().is_some(), cpus.len() > 1);
    let bytes_per_op = run.gb_per_s().unwrap().median() * 1e9 / run.ops_per_s().unwrap().median();
    assert!((bytes_per_op - 10.0).abs() < 1e-6);
    assert_eq!(allowed(), cpus);
}

#[test]
fn nobody_starts_or_leaves_a_meeting_before_all_have_come() {
    let (ready, finished) = (AtomicU64::new(0), AtomicU64::new(0));
    let report = fixed("together").run_concurrent_with(
        &allowed(),
        |_| Ok(0),
        |rec, arrivals| {
            *arrivals += rec.workers() as u64;
            ready.fetch_add(1, SeqCst);
            rec.start();
            assert_eq!(ready.load(SeqCst), *arrivals);
            finished.fetch_add(1, SeqCst);
            rec.meet();
            assert_eq!(finished.load(SeqCst), *arrivals);
            rec.stop(rec.loops());
            Ok(())
        },
    );
    report.unwrap();
    assert_eq!(finished.into_inner(), 8 * allowed().len() as u64);
}

/// Makes the last worker misbehave on its third call, while the others wait for it for ever.
fn with_a_bad_worker(misbehave: fn(&mut Recorder) -> LoopResult) -> Error {
    struct Alive<'a>(&'a AtomicUsize, u32);
    impl Drop for Alive<'_> {
        fn drop(&mut self) {
            self.0.fetch_sub(1, SeqCst);
        }
    }
    with_watchdog(move || {
        let alive = AtomicUsize::new(allowed().len());
        let outcome = fixed("team").run_concurrent_with(
            &allowed(),
            |_| Ok(Alive(&alive, 0)),
            |rec, Alive(_, calls)| {
                *calls += 1;
                if *calls < 3 {
                    return work(rec);
                } else if rec.worker() + 1 == rec.workers() {
                    return misbehave(rec);
                }
                rec.start();
                while !rec.cancelled() {
                    std::thread::yield_now();
                }
                Err("this follows from the other failure".into())
            },
        );
        assert_eq!(alive.into_inner(), 0, "every worker has ended");
        outcome.unwrap_err()
    })
}

#[test]
fn one_bad_worker_ends_the_run_and_is_named() {
    type Misbehaviour = fn(&mut Recorder) -> LoopResult;
    let cases: [(Misbehaviour, &str); 6] = [
        (|_| panic!("early"), "panicked: early"),
        (|rec| rec.iter(|| panic!("late")), "panicked: late"),
        (|_| Err("no disk".into()), "no disk"),
        (|_| Ok(()), "never called start()"),
        (|rec| work(rec).and_then(|()| work(rec)), "called twice"),
        (
            |rec| {
                rec.start();
                Ok(())
            },
            "never called stop()",
        ),
    ];
    let place = format!("team: CPU {}: ", allowed().iter().last().unwrap());
    for (misbehave, expected) in cases {
        let message = with_a_bad_worker(misbehave).to_string();
        assert!(
            message.starts_with(&place) && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn a_failure_cuts_short_a_long_loop_of_slow_operations() {
    let done = with_watchdog(|| {
        let done = AtomicU64::new(0);
        let outcome = fixed("slow")
            .loops(60_000)
            .run_concurrent(&allowed(), |rec| {
                if rec.worker() > 0 {
                    return rec.iter(|| {
                        std::thread::sleep(std::time::Duration::from_millis(1));
                        done.fetch_add(1, SeqCst)
                    });
                }
                rec.start();
                Err("no disk".into())
            });
        assert!(outcome.is_err());
        done.into_inner()
    });
    assert!(done < 60_000);
}

#[test]
fn a_failed_set_up_ends_the_run() {
    for panics in [false, true] {
        let outcome = with_watchdog(move || {
            let set_up = |worker: &mut time_bench::Worker| match worker.index() {
                0 if panics => panic!("no memory"),
                0 => Err("no memory".into()),
                _ => Ok(()),
            };
            fixed("team").run_concurrent_with(&allowed(), set_up, |rec, ()| work(rec))
        });
        let message = outcome.unwrap_err().to_string();
        assert!(
            message.starts_with("team: CPU ") && message.ends_with("no memory"),
            "{message}"
        );
    }
}

#[test]
fn a_cpu_outside_the_mask_is_refused_with_the_allowed_set() {
    let cpus = allowed();
    let first = cpus.first(1).unwrap();
    let outside = CpuSet::new([cpus.iter().nth(1).unwrap_or(1023)]).unwrap();
    // The kernel would allow this: only the mask of the calling thread forbids it.
    let nested = fixed("outer").run_concurrent(&first, |_| {
        Ok(fixed("inner").run_concurrent(&outside, work).map(drop)?)
    });
    let error = nested.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert!(
        error
            .to_string()
            .ends_with(&format!("the allowed CPUs are {first}")),
        "{error}"
    );
}

#[test]
fn scaling_gives_each_cpu_count_a_speedup() {
    let cpus = allowed();
    let report = fixed("scale").run_scaling(&cpus, work).unwrap();
    let runs = report.concurrent();
    assert_eq!(
        (runs[0].cpus().len(), runs.last().unwrap().cpus()),
        (1, &cpus)
    );
    assert_eq!(runs[0].speedup(), (cpus.len() > 1).then_some(1.0));
}

#[test]
fn pairs_cover_the_set_or_are_skipped() {
    let pairs =
        |cpus: &CpuSet| fixed("pairs").run_pairs_with(cpus, |_| Ok(()), |rec, ()| work(rec));
    assert_eq!(
        pairs(&allowed().first(1).unwrap()).unwrap_err().kind(),
        ErrorKind::Skipped
    );
    if let Some(cpus) = allowed().first(3).or(allowed().first(2)) {
        let report = pairs(&cpus).unwrap();
        assert_eq!(report.concurrent().len(), cpus.len() * (cpus.len() - 1) / 2);
        assert!(report.concurrent().iter().all(|run| run.is_pairwise()));
    }
}

#[test]
fn arms_take_turns_on_the_same_workers_with_their_state() {
    let (cpus, set_ups, order) = (
        allowed(),
        AtomicUsize::new(0),
        std::sync::Mutex::new(Vec::new()),
    );
    let arm = |ns: u64| {
        let order = &order;
        move |rec: &mut Recorder, own: &mut Rc<std::thread::ThreadId>| {
            assert_eq!(**own, std::thread::current().id());
            if rec.worker() == 0 {
                order.lock().unwrap().push(ns);
            }
            rec.start();
            rec.set_elapsed(std::time::Duration::from_secs(ns));
            rec.stop(rec.loops());
            Ok(())
        }
    };
    let arms = fixed("arms")
        .samples(24)
        .compare_concurrent_with(&cpus, |worker| {
            set_ups.fetch_add(1, SeqCst);
            worker.set_role(["even", "odd"][worker.index() % 2]);
            Ok(Rc::new(std::thread::current().id()))
        });
    let report = arms
        .arm_with("a", arm(100))
        .arm_with("b", arm(105))
        .run()
        .unwrap();

    assert_eq!(set_ups.into_inner(), cpus.len());
    let order = order.into_inner().unwrap();
    assert!(order.chunks(2).all(|round| round[0] != round[1]));
    let [comparison] = report.comparisons() else {
        panic!("one verdict, on the total")
    };
    assert_eq!(comparison.verdict(), time_bench::Verdict::Slower);
    assert!((comparison.change().unwrap().median() - 0.05).abs() < 1e-3);
    let names = report.concurrent().iter().map(|run| run.arm().unwrap());
    assert_eq!(Vec::from_iter(names), ["a", "b"]);
    assert_eq!(report.concurrent()[1].roles().len(), cpus.len().min(2));
    assert_eq!(
        time_bench::Report::from_json(&report.to_json()).unwrap(),
        report
    );
}

#[test]
fn arms_get_a_verdict_at_each_count_of_workers_and_an_error_names_its_arm() {
    let cpus = allowed();
    let arms = || fixed("arms").compare_concurrent(&cpus).arm("a", work);
    let report = arms().arm("b", work).run_scaling().unwrap();
    let counts = Vec::from_iter(report.comparisons().iter().map(|c| c.workers().unwrap()));
    assert_eq!((counts[0], counts[counts.len() - 1]), (1, cpus.len()));
    assert_eq!(report.concurrent().len(), 2 * counts.len());
    for alone in &report.concurrent()[..2] {
        assert_eq!(alone.speedup(), (cpus.len() > 1).then_some(1.0));
    }
    let failed = arms().arm("b", |_| Err("broken".into())).run();
    assert!(failed.unwrap_err().to_string().ends_with("arm b: broken"));
    assert_eq!(arms().run().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(
        arms().arm("a", work).run().unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn workers_start_each_batch_together_unless_one_has_no_batches() {
    const BATCH: u64 = 2048;
    with_watchdog(|| {
        let bench = fixed("batches").loops(3 * BATCH).samples(1).warm_up(0);
        let made = AtomicU64::new(0);
        let in_step = bench.run_concurrent(&allowed(), |rec| {
            let (workers, is_slow, mut own) = (rec.workers() as u64, rec.worker() == 0, 0);
            let make = || {
                if is_slow && own % BATCH == 0 {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
                made.fetch_add(1, SeqCst);
                own += 1;
                own.div_ceil(BATCH)
            };
            rec.iter_with(make, |batch| {
                assert!(made.load(SeqCst) >= batch * BATCH * workers)
            })
        });
        in_step.unwrap();
        let mixed = bench.run_concurrent(&allowed(), |rec| match rec.worker() {
            0 => rec.iter_with(|| 1, |one| one),
            _ => work(rec),
        });
        mixed.unwrap();
    });
}

#[cfg(any(target_os = "macos", all(unix, feature = "internal-portable")))]
#[test]
fn where_threads_cannot_be_pinned_workers_run_and_say_so() {
    let report = fixed("loose").run_concurrent(&allowed(), work).unwrap();
    assert_eq!(report.results().len(), allowed().len());
    assert_eq!(
        report.results()[0]
            .disturbances()
            .contains(&"not_pinned".into()),
        allowed().len() > 1
    );
    assert!(!report.results()[0].records()[0].counts_switches());
    let pairs = fixed("pairs").run_pairs_with(&allowed(), |_| Ok(()), |rec, ()| work(rec));
    assert_eq!(pairs.unwrap_err().kind(), ErrorKind::Skipped);
}

#[test]
fn a_slow_worker_is_timed_until_the_first_is_done_and_still_does_all_its_operations() {
    const LOOPS: u64 = 5000;
    let Some(cpus) = allowed().first(2) else {
        return;
    };
    // Whether each of the two makes inputs in batches.
    for batches in [[false; 2], [false, true], [true; 2]] {
        let cpus = cpus.clone();
        let report = with_watchdog(move || {
            let (is_done, received) = (AtomicU64::new(0), AtomicU64::new(0));
            let bench = fixed("uneven").loops(LOOPS).samples(1).warm_up(0);
            let report = bench.run_concurrent(&cpus, |rec| {
                let (is_slow, mut made) = (rec.worker() == 1, 0..);
                let operation = |item: Option<u64>| {
                    if is_slow {
                        assert_eq!(item, Some(received.fetch_add(1, SeqCst)));
                    }
                    // Between batches the two meet, so there it can only lag behind.
                    if is_slow && batches[0] && item.is_some_and(|item| item % 64 == 0) {
                        std::thread::sleep(std::time::Duration::from_millis(2));
                    }
                    while is_slow && !batches[0] && is_done.load(SeqCst) == 0 {
                        std::thread::yield_now();
                    }
                };
                match batches[rec.worker()] {
                    true => rec.iter_with(|| made.next(), operation)?,
                    false => rec.iter(|| operation(made.next()))?,
                }
                is_done.store(1, SeqCst);
                Ok(())
            });
            assert_eq!(received.into_inner(), LOOPS);
            report.unwrap()
        });
        let [quick, slow] = [0, 1].map(|row| report.results()[row].records()[0].ops());
        let most = if batches[0] { LOOPS - 1 } else { 64 };
        assert!(
            quick > slow && (1..=most).contains(&slow),
            "{batches:?}: {quick} {slow}"
        );
        assert!(!common::kinds(&report).contains(&"fewer_ops"));
    }
}

#[test]
fn a_producer_and_a_consumer_that_block_never_deadlock_and_are_not_added_up() {
    let Some(cpus) = allowed().first(2) else {
        return;
    };
    for room in [0, 16, 1000] {
        let cpus = cpus.clone();
        let report = with_watchdog(move || {
            let (sender, receiver) = std::sync::mpsc::sync_channel(room);
            let receiver = std::sync::Mutex::new(receiver);
            let set_up = |worker: &mut time_bench::Worker| {
                worker.set_role(["send", "receive"][worker.index()]);
                Ok(())
            };
            let report =
                fixed("channel").run_concurrent_with(&cpus, set_up, |rec, ()| match rec.worker() {
                    0 => rec.iter(|| sender.send(1)),
                    _ => rec.iter(|| receiver.lock().unwrap().recv()),
                });
            assert!(receiver.lock().unwrap().try_recv().is_err());
            report.unwrap()
        });
        let run = &report.concurrent()[0];
        for role in run.roles() {
            assert!(
                run.ops_per_s().unwrap().median() <= 1.001 * role.ops_per_s().unwrap().median()
            );
        }
    }
}

#[test]
fn a_warning_of_a_sweep_is_marked_on_its_own_row_alone() {
    let Some(cpus) = allowed().first(2) else {
        return;
    };
    let report = fixed("sweep").run_scaling(&cpus, |rec| {
        rec.start();
        rec.stop(rec.loops() / rec.workers() as u64);
        Ok(())
    });
    let report = report.unwrap();
    let mut fewer = report.warnings().iter().filter(|w| w.kind() == "fewer_ops");
    assert_eq!(fewer.next().unwrap().workers(), Some(2));
    let text = report.to_string();
    let line = |part: &str| text.lines().find(|line| line.contains(part)).unwrap();
    let number = line("fewer_ops in sweep ×2")
        .split(['[', ']'])
        .nth(1)
        .unwrap();
    let is_marked = |row| line(row).split(['[', ',', ']']).any(|mark| mark == number);
    assert!(!is_marked("sweep ×1") && is_marked("sweep ×2"), "{text}");
}
