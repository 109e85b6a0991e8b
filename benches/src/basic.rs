//! Calls, atomics, locks and fences on one CPU, with nobody to contend with.
//!
//! One operation of each case:
//!
//! - `empty_loop`: a pass of the loop
//! - `call`, `indirect_call`: a call that is not inlined, and one through a pointer
//! - `thread_local`: an increment of a `const` thread-local
//! - `atomic_inc`, `compare_exchange`: an atomic add, and an exchange that succeeds
//! - `spinlock`, `mutex`: lock, increment and unlock: the `spin` crate's lock, and the standard one
//! - `fence_acq_rel`, `fence_seq_cst`: a store and a fence; the first fence is no instruction on
//!   x86-64

use std::cell::Cell;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use spin::mutex::SpinMutex;
use time_bench::{Bench, LoopResult, Recorder, Suite};

use crate::support::check;

pub fn register(suite: &mut Suite) {
    let mut add = |bench, function: fn(&mut Recorder) -> LoopResult| {
        suite.add(bench, |bench| bench.run(function));
    };
    let case = |name| Bench::new(format!("basic/{name}"));
    add(case("empty_loop").allow("at_floor"), |rec| rec.iter(|| ()));
    add(case("call"), |rec| calls(rec, successor));
    add(case("indirect_call"), |rec| {
        calls(rec, black_box(successor as fn(u64) -> u64))
    });
    // Cores that forward a store at no cost do this within the loop's own cycle.
    add(case("thread_local").allow("at_floor"), thread_local);
    add(case("atomic_inc"), atomic_inc);
    add(case("compare_exchange"), compare_exchange);
    add(case("spinlock"), spinlock);
    add(case("mutex"), mutex);
    // On x86-64 this fence is no instruction at all.
    add(case("fence_acq_rel").allow("at_floor"), |rec| {
        store_and_fence(rec, || fence(AcqRel))
    });
    add(case("fence_seq_cst"), |rec| {
        store_and_fence(rec, || fence(SeqCst))
    });
}

#[inline(never)]
fn successor(count: u64) -> u64 {
    count + 1
}

fn calls(rec: &mut Recorder, function: impl Fn(u64) -> u64) -> LoopResult {
    let mut count = 0;
    rec.iter(|| count = function(count))?;
    check("calls", count, rec.loops())
}

fn thread_local(rec: &mut Recorder) -> LoopResult {
    thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
    COUNT.set(0);
    // Once its address is out, the compiler may not keep the count in a register.
    COUNT.with(|count| _ = black_box(count));
    rec.iter(|| COUNT.set(COUNT.get() + 1))?;
    check("increments", COUNT.get(), rec.loops())
}

fn atomic_inc(rec: &mut Recorder) -> LoopResult {
    let count = AtomicU64::new(0);
    let count = black_box(&count);
    rec.iter(|| _ = count.fetch_add(1, Relaxed))?;
    check("increments", count.load(Relaxed), rec.loops())
}

fn compare_exchange(rec: &mut Recorder) -> LoopResult {
    let count = AtomicU64::new(0);
    let (count, mut expected) = (black_box(&count), 0);
    rec.iter(|| {
        _ = count.compare_exchange(expected, expected + 1, AcqRel, Acquire);
        expected += 1;
    })?;
    check("exchanges", count.load(Relaxed), rec.loops())
}

fn spinlock(rec: &mut Recorder) -> LoopResult {
    let count = SpinMutex::<u64>::new(0);
    let count = black_box(&count);
    rec.iter(|| *count.lock() += 1)?;
    check("increments", *count.lock(), rec.loops())
}

fn mutex(rec: &mut Recorder) -> LoopResult {
    let count = Mutex::new(0);
    let count = black_box(&count);
    rec.iter(|| *count.lock().unwrap() += 1)?;
    check("increments", *count.lock().unwrap(), rec.loops())
}

/// A fence costs least with no store to wait for, which is never so where one is needed.
fn store_and_fence(rec: &mut Recorder, fence: impl Fn()) -> LoopResult {
    let last = AtomicU64::new(0);
    let (last, mut count) = (black_box(&last), 0);
    rec.iter(|| {
        count += 1;
        last.store(count, Relaxed);
        fence();
    })?;
    check("stores", last.load(Relaxed), rec.loops())
}
