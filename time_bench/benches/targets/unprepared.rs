//! Arms whose order flips on new input, and tables that are in the caches or not.

use std::hint::{black_box, select_unpredictable};

use time_bench::{Bench, LoopResult, Recorder, Suite};

use crate::work::scrambled;

pub fn register(suite: &mut Suite) {
    suite.add(Bench::new("flip/filter"), |bench| {
        let bytes = Vec::from_iter(
            scrambled(2000).map(|number| (number.wrapping_mul(number.rotate_left(29)) >> 56) as u8),
        );
        let (first, second) = (&mut [0; 4096], &mut Vec::new());
        let old = bench.compare().arm("branchless", |rec| {
            rec.iter(|| keep_without_branch(black_box(&bytes), black_box(first)))
        });
        let new =
            |rec: &mut Recorder| rec.iter(|| keep_by_branch(black_box(&bytes), black_box(second)));
        old.arm("branchy", new).run()
    });
    suite.add(Bench::new("flip/search"), |bench| {
        let old = bench.compare().arm("branchless", replay_keys::<false>());
        old.arm("branchy", replay_keys::<true>()).run()
    });
    for (name, bytes, loads) in [
        ("chase/one_load", 256 << 10, 1),
        ("chase/small", 256 << 10, 32),
        ("chase/medium", 2 << 20, 32),
        ("chase/256MiB", 256 << 20, 32),
        ("chase/1GiB", 1 << 30, 32),
    ] {
        suite.add(Bench::new(name), move |bench| {
            bench.run(chase(bytes, loads))
        });
    }
}

fn keep_by_branch(bytes: &[u8], kept: &mut Vec<u8>) -> usize {
    kept.clear();
    kept.extend(bytes.iter().filter(|&&byte| byte >= 128));
    kept.len()
}

/// A slower way than need be, so that it loses to a trained predictor on every core.
fn keep_without_branch(bytes: &[u8], kept: &mut [u8; 4096]) -> usize {
    let mut count = 0;
    for &byte in bytes {
        kept[count] = byte;
        count = (count + usize::from(byte >= 128)).min(black_box(4095));
    }
    count
}

/// An operation is one binary search, for the next of 200 keys.
fn replay_keys<const BRANCHES: bool>() -> impl FnMut(&mut Recorder) -> LoopResult {
    let mut table = Vec::from_iter(scrambled(1024));
    let keys = table[..200].to_vec();
    table.sort_unstable();
    move |rec| {
        let mut keys = keys.iter().cycle();
        rec.iter(|| {
            let (key, mut place) = (keys.next().copied().unwrap_or(0), 0);
            for step in (0..10).rev().map(|power| 1 << power) {
                let is_beyond = table[(place + step) % 1024] <= key;
                if !BRANCHES {
                    place = black_box(select_unpredictable(is_beyond, place + step, place));
                } else if is_beyond {
                    place += step;
                    black_box(());
                }
            }
            place
        })
    }
}

/// An operation is some dependent loads, which wander over `bytes`.
fn chase(bytes: usize, loads: usize) -> impl FnMut(&mut Recorder) -> LoopResult {
    let lines = bytes / 64;
    let next = Vec::from_iter((0..lines).map(|line| [(line * 69_069 + 12_345) % lines; 8]));
    let mut at = 0;
    move |rec| {
        rec.iter(|| {
            for _ in 0..loads {
                at = next[at][0];
            }
            at
        })
    }
}
