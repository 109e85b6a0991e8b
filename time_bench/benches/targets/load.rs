//! Rates, think times and shared CPUs, whose effects are known.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder, Suite};

use crate::contended::busy;

pub fn register(suite: &mut Suite) {
    suite.add(Bench::new("load/stall").rate(100_000.0), |bench| {
        let mut calls = 0;
        bench.run(|rec| {
            rec.iter(|| {
                calls += 1;
                if calls % 1000 == 0 {
                    let began = Instant::now();
                    while began.elapsed() < Duration::from_millis(2) {}
                }
            })
        })
    });
    for ns in [100, 200, 1000, 10_000] {
        let bench = Bench::new("load/think").step(ns);
        suite.add(bench.think_time(Duration::from_nanos(ns)), |bench| {
            bench.run(time_the_gaps)
        });
    }
    for threads in [1, 4] {
        let bench = Bench::new("load/locks").step(threads);
        suite.add(bench.threads_per_cpu(threads as usize), |bench| {
            let (mutex, spin) = (Mutex::new(0), SpinLock::default());
            bench
                .compare_concurrent(&two_cpus()?)
                .arm("mutex", |rec| {
                    rec.iter(|| *mutex.lock().unwrap() = busy(3, 50))
                })
                .arm("spin", |rec| rec.iter(|| spin.with(|| busy(3, 50))))
                .run()
        });
    }
    suite.add(Bench::new("load/ring"), |bench| {
        // A copy of this program with such a name stands for a build that has lost the padding.
        let is_packed = std::env::args()
            .next()
            .is_some_and(|name| name.ends_with("@packed"));
        let ring = Ring::new(is_packed);
        bench.run_concurrent_with(
            &two_cpus()?,
            |worker| {
                worker.set_role(["push", "pop"][worker.index()]);
                Ok(())
            },
            |rec, ()| match rec.worker() {
                0 => rec.iter(|| ring.push()),
                _ => rec.iter(|| ring.pop()),
            },
        )
    });
}

fn two_cpus() -> Result<CpuSet, Error> {
    CpuSet::allowed()?
        .first(2)
        .ok_or(Error::skipped("needs 2 CPUs"))
}

/// The metric is the time from one empty operation to the next, by a clock of its own.
fn time_the_gaps(rec: &mut Recorder) -> LoopResult {
    let (loops, mut done, mut ends) = (rec.loops(), 0, Vec::with_capacity(2));
    rec.iter(|| {
        done += 1;
        if done == 1 || done == loops {
            ends.push(Instant::now());
        }
    })?;
    if let [first, last] = ends[..] {
        rec.metric(
            "gap_ns",
            (last - first).as_nanos() as f64 / (loops - 1) as f64,
        );
    }
    Ok(())
}

#[derive(Default)]
#[repr(align(128))]
struct SpinLock(AtomicBool);

impl SpinLock {
    fn with<R>(&self, work: impl FnOnce() -> R) -> R {
        while self.0.swap(true, Acquire) {
            while self.0.load(Relaxed) {
                std::hint::spin_loop();
            }
        }
        let result = work();
        self.0.store(false, Release);
        result
    }
}

const SLOTS: u64 = 1024;

/// One producer's queue to one consumer.
#[repr(C, align(128))]
struct Ring {
    /// The consumer's is the first, and the producer's is its neighbour or two cache lines on.
    ends: [End; 16],
    slots: [AtomicU64; SLOTS as usize],
    producer_at: usize,
}

#[derive(Default)]
#[repr(C)]
struct End {
    index: AtomicU64,
    /// The other end's index, as it was last read.
    seen: AtomicU64,
}

impl End {
    /// Waits for as long as the other end's index is `blocking`.
    fn wait_for(&self, other: &Self, blocking: u64) {
        while self.seen.load(Relaxed) == blocking {
            self.seen.store(other.index.load(Acquire), Relaxed);
            std::hint::spin_loop();
        }
    }
}

impl Ring {
    fn new(is_packed: bool) -> Self {
        Self {
            ends: Default::default(),
            slots: [const { AtomicU64::new(0) }; SLOTS as usize],
            producer_at: if is_packed { 1 } else { 8 },
        }
    }

    fn push(&self) {
        let own = &self.ends[self.producer_at];
        let tail = own.index.load(Relaxed);
        own.wait_for(&self.ends[0], tail.wrapping_sub(SLOTS));
        self.slots[(tail % SLOTS) as usize].store(tail, Relaxed);
        own.index.store(tail + 1, Release);
    }

    fn pop(&self) -> u64 {
        let own = &self.ends[0];
        let head = own.index.load(Relaxed);
        own.wait_for(&self.ends[self.producer_at], head);
        let item = self.slots[(head % SLOTS) as usize].load(Relaxed);
        own.index.store(head + 1, Release);
        item
    }
}
