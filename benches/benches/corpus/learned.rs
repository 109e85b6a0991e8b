//! Jobs on a list of 1000 numbers, most of which branch on them. Each comes twice: on one list that
//! the CPU learns by heart, and on more lists than it can learn.

use std::collections::{BTreeSet, BinaryHeap};
use std::hint::black_box;

use crate::jobs::{Job, MakeJob, numbers};

const FRESH_LISTS: usize = 256;

macro_rules! both_ways {
    ($($job:ident),*) => {
        [$(
            (concat!("learned/", stringify!($job)), |_| $job(1)),
            (concat!("fresh/", stringify!($job)), |_| $job(FRESH_LISTS)),
        )*]
    };
}

pub const ALL: [(&str, MakeJob); 22] = both_ways!(
    filter,
    varints,
    set,
    parse,
    sort,
    heap,
    search,
    escape,
    plain_hash,
    plain_sum,
    plain_filter
);

/// Has `work` go round `count` inputs, each made of a list.
fn round<T: 'static>(
    count: usize,
    prepare: fn(&[u64]) -> T,
    mut work: impl FnMut(&T) -> u64 + 'static,
) -> Job {
    let (inputs, mut at) = (
        Vec::from_iter(numbers(1000 * count).chunks(1000).map(prepare)),
        0,
    );
    Box::new(move || {
        at = if at + 1 == count { 0 } else { at + 1 };
        work(black_box(&inputs[at]))
    })
}

fn bytes(list: &[u64]) -> Vec<u8> {
    let two = |number: &u64| [(number >> 24) as u8, (number >> 40) as u8];
    list.iter().flat_map(two).collect()
}

fn words(list: &[u64]) -> Vec<u32> {
    list.iter().map(|number| (number >> 20) as u32).collect()
}

fn filter(lists: usize) -> Job {
    let mut kept = Vec::new();
    round(lists, bytes, move |bytes| {
        kept.clear();
        kept.extend(bytes.iter().copied().filter(|&byte| byte >= 128));
        black_box(&kept).len() as u64
    })
}

/// The same with no branch.
fn plain_filter(lists: usize) -> Job {
    let mut kept = [0; 2048];
    round(lists, bytes, move |bytes| {
        let mut count = 0;
        for &byte in bytes {
            kept[count % 2048] = byte;
            count += usize::from(byte >= 128);
        }
        black_box(&kept[..count]).len() as u64
    })
}

fn varints(lists: usize) -> Job {
    round(lists, bytes, |bytes| {
        let (mut sum, mut value, mut shift) = (0, 0_u64, 0);
        for &byte in bytes {
            value |= u64::from(byte & 127).wrapping_shl(shift);
            shift += 7;
            if byte < 128 {
                (sum, value, shift) = (sum ^ black_box(value), 0, 0);
            }
        }
        sum
    })
}

fn set(lists: usize) -> Job {
    round(lists, words, |words| {
        let mut set = BTreeSet::new();
        words.iter().filter(|&&word| set.insert(word)).count() as u64
    })
}

fn parse(lists: usize) -> Job {
    let text = |list: &[u64]| {
        let shown = list
            .iter()
            .map(|number| format!("{} ", number >> (36 + (number >> 8) % 28)));
        String::from_iter(shown)
    };
    round(lists, text, |text| {
        text.split(' ')
            .filter_map(|word| word.parse::<u64>().ok())
            .sum()
    })
}

fn sort(lists: usize) -> Job {
    let mut scratch = vec![0; 1000];
    round(lists, words, move |words| {
        scratch.copy_from_slice(words);
        scratch.sort_unstable();
        scratch[7].into()
    })
}

fn heap(lists: usize) -> Job {
    let mut heap = BinaryHeap::new();
    round(lists, words, move |words| {
        heap.clear();
        words.iter().for_each(|&word| heap.push(word));
        heap.pop().unwrap_or_default().into()
    })
}

fn search(lists: usize) -> Job {
    let known = BTreeSet::from_iter(words(&numbers(500)));
    round(lists, words, move |words| {
        words[..200]
            .iter()
            .filter(|word| known.contains(word))
            .count() as u64
    })
}

fn escape(lists: usize) -> Job {
    let mut escaped = Vec::new();
    round(lists, bytes, move |bytes| {
        escaped.clear();
        escaped.extend(bytes.escape_ascii());
        black_box(&escaped).len() as u64
    })
}

fn plain_hash(lists: usize) -> Job {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    round(lists, bytes, move |bytes| bytes.iter().fold(1, step))
}

/// Vector code, which any pause slows for a moment.
fn plain_sum(lists: usize) -> Job {
    let sum = |words: &[u32]| words.iter().map(|&word| u64::from(word)).sum::<u64>();
    round(lists, words, move |words| {
        (0..20).map(|_| sum(black_box(words))).sum()
    })
}
