//! Jobs with a cost that only a long run pays. With the dial at 100 each has little of it, and at
//! 120 each costs about a fifth more in all, while its usual operation stays as it was.

use std::collections::HashSet;
use std::hint::black_box;
use std::time::Instant;

use crate::jobs::{Job, MakeJob, chase};

pub const ALL: [(&str, MakeJob); 6] = [
    ("long_run/rehash", rehash),
    ("long_run/flush", flush),
    ("long_run/checkpoint", checkpoint),
    ("long_run/limiter", limiter),
    ("long_run/queue", queue),
    ("long_run/table", table),
];

/// Four cycles a step, on most cores.
fn work(steps: u64) -> u64 {
    black_box((0..black_box(steps)).fold(black_box(3_u64), |x, i| x.wrapping_mul(x) ^ i))
}

/// What the dial adds to `steps`.
fn extra(dial: usize, steps: u64) -> u64 {
    steps * (dial as u64).saturating_sub(100) / 100
}

/// Does `usual` steps, and every `period` calls as many more as `rare` has.
fn now_and_then(usual: u64, period: u64, rare: u64) -> Job {
    let mut calls = 0;
    Box::new(move || {
        calls += 1;
        work(usual + if calls % period == 0 { rare } else { 0 })
    })
}

/// A set that grows to half a million keys, and then starts afresh. The dial makes moving a key dearer.
fn rehash(dial: usize) -> Job {
    let (mut set, mut key) = (HashSet::new(), 0_u64);
    Box::new(move || {
        if set.len() == 500_000 {
            set = HashSet::new();
        } else if set.len() == set.capacity() {
            work(extra(dial, 230) * set.len() as u64);
        }
        key += 1;
        u64::from(set.insert(key)) + work(200)
    })
}

/// A buffer that is written out about five times a second.
fn flush(dial: usize) -> Job {
    now_and_then(100, 1_000_000, 10_000_000 + extra(dial, 110_000_000))
}

/// An operation of over 10 ms, of which every 16th takes a checkpoint.
fn checkpoint(dial: usize) -> Job {
    now_and_then(10_000_000, 16, extra(dial, 160_000_000))
}

/// Lets calls through at one in `gap_ns`, after a burst of `burst` at any rate.
fn paced(gap_ns: u64, burst: u64) -> Job {
    let (began, mut due) = (Instant::now(), 0);
    Box::new(move || {
        let now = || began.elapsed().as_nanos() as u64;
        due = now().max(due) + gap_ns;
        while due > now() + burst * gap_ns {}
        work(300)
    })
}

/// A token bucket, which refills in any pause.
fn limiter(dial: usize) -> Job {
    paced(10 * dial as u64, 1000)
}

/// A queue of 40,000 items that a device drains at a fixed rate. It takes tens of milliseconds to fill.
fn queue(dial: usize) -> Job {
    paced(10 * dial as u64, 40_000)
}

/// A table that fits the second-level cache at 100, and at any higher dial does not.
fn table(dial: usize) -> Job {
    chase(if dial > 100 { 4 << 20 } else { 256 << 10 }, 16)
}
