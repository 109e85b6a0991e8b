//! Filling, copying and fetching memory on one CPU.
//!
//! One operation of each case:
//!
//! - `memset_fixed/N`, `memcpy_fixed/N`: a fill or copy of a length that the compiler knows, from
//!   32 B to 8 KiB, with 199, 200, 201 and 256
//! - `memset_variable/N`, `memcpy_variable/N`: the same lengths, unknown to it: a call to the C
//!   library
//! - `page_clear_hot`, `page_clear_cold`: zeroing the same page, and the next page of 256 MiB
//! - `pointer_chase/N`: a load that needs the one before, over 16 KiB to 256 MiB
//!
//! Fills and copies are aligned and stay in the first-level cache. The compiler writes out a short
//! fixed length with the target's baseline vectors, and calls the C library for a long one. The
//! chase runs over ordinary heap memory, so its larger steps include TLB misses, which cost more in
//! a guest.

use std::cell::Cell;
use std::hint::black_box;

use time_bench::{Bench, Error, LoopResult, Recorder, Report, Suite};

use crate::support::{check, page_size};

/// Well past the last-level cache of most CPUs.
const DRAM_BYTES: usize = 256 << 20;
const LONGEST: usize = 8192;
/// In place of a length: the compiler is not told it.
const VARIABLE: usize = 0;

type SizedLoop = fn(&mut Recorder, &mut Buffers) -> LoopResult;

/// A loop function compiled for each length. Compilers and C libraries change their method
/// somewhere near 200 bytes, and an odd length needs a tail.
macro_rules! each_length {
    ($function:ident) => {
        each_length!($function: 32 64 128 199 200 201 256 512 1024 2048 4096 8192)
    };
    ($function:ident: $($len:literal)*) => {
        [$(($len, $function::<$len> as SizedLoop)),*]
    };
}

pub fn register(suite: &mut Suite) {
    let sized: [(_, _, SizedLoop); 2] = [
        ("memset", each_length!(memset), memset::<VARIABLE>),
        ("memcpy", each_length!(memcpy), memcpy::<VARIABLE>),
    ];
    for (name, fixed, variable) in sized {
        let variable = fixed.map(|(len, _)| (len, variable));
        for (kind, loops) in [("fixed", fixed), ("variable", variable)] {
            for (len, function) in loops {
                let bench = Bench::new(format!("memory/{name}_{kind}"));
                suite.add(bench.step(len).bytes(len), |bench| {
                    let mut buffers = Buffers::new();
                    bench.run(|rec| function(rec, &mut buffers))
                });
            }
        }
    }
    for (name, bytes) in [("hot", page_size()), ("cold", DRAM_BYTES)] {
        let bench = Bench::new(format!("memory/page_clear_{name}"));
        suite.add(bench.bytes(page_size() as u64), |bench| {
            page_clear(&bench, bytes)
        });
    }
    for bytes in (14..=DRAM_BYTES.ilog2()).step_by(2).map(|log| 1 << log) {
        suite.add(Bench::new("memory/pointer_chase").step(bytes), |bench| {
            pointer_chase(&bench, bytes as usize)
        });
    }
}

/// The target starts half a page after the source, as a load stalls behind a store to the same
/// place in another page.
#[repr(C, align(4096))]
struct Buffers {
    source: [u8; LONGEST + 2048],
    target: [u8; LONGEST + 1],
}

impl Buffers {
    const STALE: u8 = 0xFF;

    fn new() -> Box<Self> {
        Box::new(Self {
            source: std::array::from_fn(|at| (at % 251) as u8),
            target: [Self::STALE; LONGEST + 1],
        })
    }

    fn check_target(&self, expected: &[u8]) -> LoopResult {
        let (written, rest) = self.target.split_at(expected.len());
        check("the bytes are right", written == expected, true)?;
        check("the byte after them", rest[0], Self::STALE)
    }
}

// The target goes through `black_box` after every pass. Once, before the loop, is not enough: the
// compiler knows that a closure's `&mut` is its alone, and moves a repeated fill out of the loop.
fn memset<const LEN: usize>(rec: &mut Recorder, buffers: &mut Buffers) -> LoopResult {
    let len = rec.step() as usize;
    let target = &mut buffers.target[..len];
    target.fill(Buffers::STALE);
    rec.iter(|| {
        let len = if LEN == VARIABLE { target.len() } else { LEN };
        target[..len].fill(0);
        black_box(target.as_mut_ptr());
    })?;
    buffers.check_target(&[0; LONGEST][..len])
}

fn memcpy<const LEN: usize>(rec: &mut Recorder, buffers: &mut Buffers) -> LoopResult {
    let len = rec.step() as usize;
    let (source, target) = (&mut buffers.source[..len], &mut buffers.target[..len]);
    target.fill(Buffers::STALE);
    // Or a short source could be loaded once, into registers.
    let source = &*black_box(source);
    rec.iter(|| {
        let len = if LEN == VARIABLE { target.len() } else { LEN };
        target[..len].copy_from_slice(&source[..len]);
        black_box(target.as_mut_ptr());
    })?;
    buffers.check_target(&buffers.source[..len])
}

fn no_memory(bytes: usize) -> Error {
    Error::skipped(format!("cannot allocate {} KiB", bytes >> 10))
}

/// Zeroes the pages of `bytes` of memory in turn, round and round.
fn page_clear(bench: &Bench, bytes: usize) -> Result<Report, Error> {
    let page = page_size();
    let mut memory = memmap2::MmapMut::map_anon(bytes).map_err(|_| no_memory(bytes))?;
    // Written once, so that no page fault is timed.
    memory.fill(1);
    let mut at = 0;
    bench.run(|rec| {
        let memory = &mut memory[..];
        let last_byte = at + page - 1;
        memory[last_byte] = 1;
        rec.iter(|| {
            memory[at..at + page].fill(0);
            black_box(memory.as_mut_ptr());
            at = if at + page == bytes { 0 } else { at + page };
        })?;
        check("the last byte of a page", memory[last_byte], 0)
    })
}

#[derive(Default)]
#[repr(align(64))]
struct Node<'a>(Cell<Option<&'a Node<'a>>>);

/// The node after `index`, of `count`, a power of two. This linear congruential generator visits
/// them all in one cycle, with strides that no prefetcher follows.
fn successor(index: usize, count: usize) -> usize {
    index.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1) & (count - 1)
}

/// Loads that each need the one before, through every cache line of `bytes` of memory.
fn pointer_chase(bench: &Bench, bytes: usize) -> Result<Report, Error> {
    let count = bytes / size_of::<Node>();
    let mut nodes = Vec::new();
    (nodes.try_reserve_exact(count)).map_err(|_| no_memory(bytes))?;
    nodes.resize_with(count, Node::default);
    for (index, node) in nodes.iter().enumerate() {
        node.0.set(Some(&nodes[successor(index, count)]));
    }
    let mut index = 0;
    bench.run(|rec| {
        let mut node = &nodes[index];
        rec.iter(|| node = node.0.get().expect("every node is linked"))?;
        if rec.cancelled() {
            return Ok(());
        }
        index = (0..rec.loops()).fold(index, |index, _| successor(index, count));
        check(
            "the node reached",
            &raw const *node,
            &raw const nodes[index],
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chase_visits_every_node_before_it_repeats() {
        for count in [256, 1 << 16] {
            let walk = std::iter::successors(Some(0), |&index| Some(successor(index, count)));
            assert_eq!(walk.skip(1).position(|index| index == 0), Some(count - 1));
        }
    }

    #[test]
    fn a_short_or_long_write_is_caught() {
        let mut buffers = Buffers::new();
        buffers.target[..200].fill(0);
        let passes = [199, 200, 201].map(|len| buffers.check_target(&vec![0; len]).is_ok());
        assert_eq!(passes, [false, true, false]);
    }
}
