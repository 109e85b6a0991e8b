//! Concurrent arms whose difference is known, and latencies whose tail is.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::*};

use time_bench::{Bench, CpuSet, Error, Report, Suite};

pub fn register(suite: &mut Suite) {
    suite.add(Bench::new("arms/same_atomic"), |bench| {
        let counter = AtomicU64::new(0);
        let add = || counter.fetch_add(1, Relaxed);
        compare(&bench, add, || counter.fetch_add(1, Relaxed))
    });
    suite.add(Bench::new("arms/same_mutex"), |bench| {
        let lock = Mutex::new(0_u64);
        let add = || *lock.lock().unwrap() += 1;
        compare(&bench, add, || *lock.lock().unwrap() += 1)
    });
    suite.add(Bench::new("arms/same_queue"), |bench| {
        let (lock, queue) = (TicketLock::default(), Mutex::new(VecDeque::from([1; 64])));
        let pass_on = || lock.with(|| queue.lock().unwrap().rotate_left(1));
        compare(&bench, pass_on, pass_on)
    });
    suite.add(Bench::new("arms/spin_lock+5%"), |bench| {
        let lock = &TicketLock::default();
        let holding = |steps| move || lock.with(|| busy(3, steps));
        compare(&bench, holding(200), holding(210))
    });
    suite.add(Bench::new("arms/mutex+10%"), |bench| {
        let lock = &Mutex::new(0);
        let holding = |steps| move || lock.lock().map(|mut value| *value = busy(3, steps)).is_ok();
        compare(&bench, holding(200), holding(220))
    });
    for (name, steps) in [
        ("latency/fast", [300; 2]),
        ("latency/slow", [6000; 2]),
        ("latency/mixed", [300, 6000]),
    ] {
        suite.add(Bench::new(name), |bench| {
            // Each call needs the last one's value. Or calls would overlap, and cost less than they last.
            let (mut calls, mut value) = (0, 3);
            bench.run(|rec| {
                rec.iter(|| {
                    calls = (calls + 1) % 50;
                    value = busy(value, steps[usize::from(calls == 0)]);
                })
            })
        });
    }
}

fn compare<A, B>(
    bench: &Bench,
    old: impl Fn() -> A + Sync,
    new: impl Fn() -> B + Sync,
) -> Result<Report, Error> {
    let cpus = CpuSet::allowed()?.first(2);
    bench
        .compare_concurrent(&cpus.ok_or(Error::skipped("needs 2 CPUs"))?)
        .arm("old", |rec| rec.iter(&old))
        .arm("new", |rec| rec.iter(&new))
        .run()
}

#[inline(never)]
pub fn busy(first: u64, steps: u64) -> u64 {
    let mut value = black_box(first);
    for _ in 0..black_box(steps) {
        value = value.wrapping_mul(value) ^ 5;
    }
    black_box(value)
}

#[derive(Default)]
struct TicketLock {
    next: AtomicU64,
    serving: AtomicU64,
}

impl TicketLock {
    fn with<R>(&self, work: impl FnOnce() -> R) -> R {
        let ticket = self.next.fetch_add(1, Relaxed);
        #[expect(
            clippy::missing_spin_loop,
            reason = "a hypervisor takes the CPU from a pausing guest"
        )]
        while self.serving.load(Acquire) != ticket {}
        let result = work();
        self.serving.store(ticket + 1, Release);
        result
    }
}
