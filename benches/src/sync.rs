//! Atomics and locks on every CPU at once: one for all, against one each.
//!
//! The first six come as `_shared`, one for all CPUs, and as `_per_cpu`. All need two CPUs or more.
//!
//! One operation of each case:
//!
//! - `atomic_read`, `atomic_add`: a load, and an atomic add
//! - `spinlock`, `mutex`: lock, increment and unlock
//! - `rwlock_read`, `rwlock_write`: the same with the standard `RwLock`; a reader only reads
//! - `atomic_with_writers/N`, `rwlock_with_writers/N`: a write on the first 1 to 4 CPUs, and a read
//!   on all the others
//! - `false_sharing`, `padded`: a plain increment of a CPU's own word: eight words to a cache line,
//!   or one
//!
//! An unfair lock shows as unequal rows. Where threads sleep, the cycles are those on the CPU.
//! These cases also take `--latency`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};

use crossbeam_utils::CachePadded;
use spin::mutex::SpinMutex;
use time_bench::{Bench, Error, LoopResult, Recorder, Report, Suite};

use crate::support::{at_least, check};

pub fn register(suite: &mut Suite) {
    let case = |name: &str| Bench::new(format!("sync/{name}"));
    for (layout, name) in [(Layout::Shared, "shared"), (Layout::PerCpu, "per_cpu")] {
        let case = |operation| case(&format!("{operation}_{name}"));
        // A load that hits the cache hides behind the loop itself.
        suite.add(case("atomic_read").allow("at_floor"), |bench| {
            reads::<AtomicU64>(&bench, layout)
        });
        suite.add(case("atomic_add"), |bench| {
            adds::<AtomicU64>(&bench, layout)
        });
        suite.add(case("spinlock"), |bench| {
            adds::<SpinMutex<u64>>(&bench, layout)
        });
        suite.add(case("mutex"), |bench| adds::<Mutex<u64>>(&bench, layout));
        suite.add(case("rwlock_read"), |bench| {
            reads::<RwLock<u64>>(&bench, layout)
        });
        suite.add(case("rwlock_write"), |bench| {
            adds::<RwLock<u64>>(&bench, layout)
        });
    }
    for writers in 1..=4 {
        suite.add(case("atomic_with_writers").step(writers), |bench| {
            readers_and_writers::<AtomicU64>(&bench, writers as usize)
        });
    }
    for writers in 1..=4 {
        suite.add(case("rwlock_with_writers").step(writers), |bench| {
            readers_and_writers::<RwLock<u64>>(&bench, writers as usize)
        });
    }
    suite.add(case("false_sharing"), |bench| neighbours(&bench, 8));
    suite.add(case("padded").allow("at_floor"), |bench| {
        neighbours(&bench, 1)
    });
}

#[derive(Clone, Copy)]
enum Layout {
    Shared,
    PerCpu,
}

trait Counter: Default + Sync {
    fn add(&self);
    fn read(&self) -> u64;
}

impl Counter for AtomicU64 {
    #[inline(always)]
    fn add(&self) {
        self.fetch_add(1, Relaxed);
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        self.load(Relaxed)
    }
}

impl Counter for SpinMutex<u64> {
    #[inline(always)]
    fn add(&self) {
        *self.lock() += 1;
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        *self.lock()
    }
}

impl Counter for Mutex<u64> {
    #[inline(always)]
    fn add(&self) {
        *self.lock().unwrap() += 1;
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        *self.lock().unwrap()
    }
}

impl Counter for RwLock<u64> {
    #[inline(always)]
    fn add(&self) {
        *self.write().unwrap() += 1;
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        *RwLock::read(self).unwrap()
    }
}

/// A counter on cache lines of its own, and what it should hold.
#[derive(Default)]
struct Audited<C> {
    counter: CachePadded<C>,
    adds: AtomicU64,
}

impl<C: Counter> Audited<C> {
    fn many(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self::default()).collect()
    }

    /// Every worker calls this after a sample, with the adds that it did.
    fn audit(&self, rec: &mut Recorder, adds: u64) -> LoopResult {
        self.adds.fetch_add(adds, Relaxed);
        rec.meet();
        check("adds", self.counter.read(), self.adds.load(Relaxed))
    }
}

impl Layout {
    fn index(self, rec: &Recorder) -> usize {
        match self {
            Self::Shared => 0,
            Self::PerCpu => rec.worker(),
        }
    }
}

fn adds<C: Counter>(bench: &Bench, layout: Layout) -> Result<Report, Error> {
    let cpus = at_least(2)?;
    let counters = Audited::<C>::many(cpus.len());
    bench.run_concurrent(&cpus, |rec| {
        let own = &counters[layout.index(rec)];
        rec.iter(|| own.counter.add())?;
        own.audit(rec, rec.loops())
    })
}

fn reads<C: Counter>(bench: &Bench, layout: Layout) -> Result<Report, Error> {
    let cpus = at_least(2)?;
    let counters = Audited::<C>::many(cpus.len());
    counters.iter().for_each(|each| each.counter.add());
    bench.run_concurrent(&cpus, |rec| {
        let (counter, mut sum) = (&counters[layout.index(rec)].counter, 0);
        rec.iter(|| sum += counter.read())?;
        check("sum of the ones read", sum, rec.loops())
    })
}

/// The first CPUs write one counter, and all the others read it.
fn readers_and_writers<C: Counter>(bench: &Bench, writers: usize) -> Result<Report, Error> {
    let cpus = at_least(writers + 1)?;
    let shared = Audited::<C>::default();
    bench.run_concurrent_with(
        &cpus,
        |worker| {
            let writes = worker.index() < writers;
            worker.set_role(if writes { "write" } else { "read" });
            Ok(writes)
        },
        |rec, &mut writes| {
            if writes {
                rec.iter(|| shared.counter.add())?;
                return shared.audit(rec, rec.loops());
            }
            let (before, mut last) = (shared.counter.read(), 0);
            rec.iter(|| last = shared.counter.read())?;
            shared.audit(rec, 0)?;
            let was_held = (before..=shared.counter.read()).contains(&last);
            check("the value read was written", was_held, true)
        },
    )
}

/// Each CPU counts in a word of its own, with plain loads and stores, `per_line` words to a line.
fn neighbours(bench: &Bench, per_line: usize) -> Result<Report, Error> {
    let cpus = at_least(2)?;
    let lines: Vec<CachePadded<[AtomicU64; 8]>> = cpus.iter().map(|_| Default::default()).collect();
    bench.run_concurrent(&cpus, |rec| {
        let word = &lines[rec.worker() / per_line][rec.worker() % per_line];
        word.store(0, Relaxed);
        rec.iter(|| word.store(word.load(Relaxed) + 1, Relaxed))?;
        check("adds", word.load(Relaxed), rec.loops())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Forgetful;

    impl Counter for Forgetful {
        fn add(&self) {}

        fn read(&self) -> u64 {
            0
        }
    }

    #[test]
    fn a_counter_that_loses_adds_fails_every_case() {
        if at_least(2).is_err() {
            return crate::support::skip_test("needs 2 CPUs");
        }
        let bench = Bench::new("lossy").loops(3).samples(1).warm_up(0);
        for outcome in [
            adds::<Forgetful>(&bench, Layout::Shared),
            adds::<Forgetful>(&bench, Layout::PerCpu),
            reads::<Forgetful>(&bench, Layout::Shared),
            readers_and_writers::<Forgetful>(&bench, 1),
        ] {
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains("found 0, expected"), "{message}");
        }
    }
}
