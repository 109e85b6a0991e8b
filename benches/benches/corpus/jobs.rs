//! The jobs. Each repeats a piece of work `pieces` times, so its cost follows that dial closely.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::hint::black_box;

/// Returns something that depends on all of its work.
pub type Job = Box<dyn FnMut() -> u64>;
pub type MakeJob = fn(usize) -> Job;

pub const ALL: [(&str, MakeJob); 10] = [
    ("compute/sort", sort),
    ("compute/tree", tree),
    ("compute/allocate", allocate),
    ("compute/hash_map", hash_map),
    ("compute/parse", parse),
    ("compute/format", format),
    ("compute/vector", vector),
    ("compute/long", long),
    ("memory/l2", |pieces| chase(256 << 10, 40 * pieces)),
    ("memory/dram", |pieces| chase(128 << 20, 2 * pieces)),
];

/// The same numbers in every process.
pub fn numbers(count: usize) -> Vec<u64> {
    let mut state = 0x2545_F491_4F6C_DD1D_u64;
    let next = |_| {
        state = state
            .wrapping_mul(state | 1)
            .rotate_left(29)
            .wrapping_add(0x9E37_79B9);
        state
    };
    (0..count).map(next).collect()
}

fn repeated(pieces: usize, mut piece: impl FnMut() -> u64 + 'static) -> Job {
    Box::new(move || (0..pieces).fold(0, |sum, _| sum ^ black_box(piece())))
}

/// Branchy.
fn sort(pieces: usize) -> Job {
    let source = numbers(48);
    let mut scratch = source.clone();
    repeated(pieces, move || {
        scratch.copy_from_slice(black_box(&source));
        scratch.sort_unstable();
        scratch[7]
    })
}

/// Branchy, through pointers.
fn tree(pieces: usize) -> Job {
    let keys = numbers(500);
    let map: BTreeMap<u64, u64> = keys.iter().map(|&key| (key, key >> 8)).collect();
    repeated(pieces, move || {
        keys[..20].iter().map(|key| map[black_box(key)]).sum()
    })
}

fn allocate(pieces: usize) -> Job {
    repeated(pieces, || {
        let lists: Vec<Vec<u8>> = (1..10).map(|size| vec![1; black_box(24 * size)]).collect();
        black_box(&lists).len() as u64
    })
}

/// Each process has other hash keys, as in any program that uses the standard map.
fn hash_map(pieces: usize) -> Job {
    let keys: Vec<String> = numbers(1000)
        .iter()
        .map(|key| format!("key-{key:x}"))
        .collect();
    let map: HashMap<String, u64> = keys.iter().cloned().zip(0..).collect();
    let mut next = (0..keys.len()).cycle();
    repeated(pieces, move || {
        next.by_ref().take(10).map(|at| map[&keys[at]]).sum()
    })
}

fn parse(pieces: usize) -> Job {
    let line = "id=48213, price=19.75, count=12, ratio=0.0625, weight=1250.5";
    repeated(pieces, move || {
        let fields = black_box(line)
            .split(", ")
            .filter_map(|field| field.split_once('='));
        fields
            .filter_map(|(_, value)| value.parse::<f64>().ok())
            .sum::<f64>() as u64
    })
}

fn format(pieces: usize) -> Job {
    let mut text = String::new();
    repeated(pieces, move || {
        text.clear();
        let (name, count, share) = black_box(("total", 48_213, 0.372));
        write!(text, "{name:>8}: {count} ({share:.2})").expect("a string takes any text");
        text.len() as u64
    })
}

/// The compiler vectorises this.
fn vector(pieces: usize) -> Job {
    let values: Vec<i16> = numbers(4096).iter().map(|&value| value as i16).collect();
    repeated(pieces, move || {
        let (left, right) = black_box(&values).split_at(2048);
        let products = left
            .iter()
            .zip(right)
            .map(|(&a, &b)| i32::from(a) * i32::from(b));
        products.fold(0, i32::wrapping_add) as u64
    })
}

/// About 5 ms: counts the words of a text, and ranks them.
fn long(pieces: usize) -> Job {
    let text: String = numbers(700)
        .iter()
        .map(|word| format!("w{} ", word % 300))
        .collect();
    repeated(pieces, move || {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        for word in black_box(&text).split_whitespace() {
            *counts.entry(word).or_default() += 1;
        }
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by_key(|&(_, count)| count);
        ranked[0].1
    })
}

/// Dependent loads that wander over `bytes` of memory, a power of two.
pub fn chase(bytes: usize, loads: usize) -> Job {
    const WORDS_IN_LINE: usize = 16;
    let lines = bytes / 64;
    let mut next = vec![0_u32; lines * WORDS_IN_LINE];
    for line in 0..lines {
        // This visits every line before it repeats.
        next[line * WORDS_IN_LINE] = ((line * 69_069 + 12_345) % lines * WORDS_IN_LINE) as u32;
    }
    let mut at = 0;
    Box::new(move || {
        for _ in 0..loads {
            at = next[at as usize];
        }
        at.into()
    })
}
