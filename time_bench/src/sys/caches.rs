//! Drives a benchmark's data and code out of the caches.

use std::hint::black_box;

use super::{arch, memory};
use crate::model::{Error, Machine};

/// A cache that sees a stream keeps some of its old lines, so the stream must be well over its size.
const CACHE_SIZES: u64 = 4;
/// For where the sizes are unknown, or a virtual machine is told of only a part.
const LEAST_BYTES: u64 = 256 << 20;
const WORDS_A_LINE: usize = 8;

/// Memory that takes the place of whatever the caches and the TLB hold.
#[derive(Debug)]
pub(crate) struct Evictor(Vec<u64>);

impl Evictor {
    pub fn new() -> Result<Self, Error> {
        let machine = Machine::current();
        let largest = machine.cache_bytes().and_then(|sizes| sizes.iter().max());
        let bytes = LEAST_BYTES.max(CACHE_SIZES * largest.unwrap_or(&0));
        if memory::available_bytes().is_some_and(|available| available < 2 * bytes) {
            let needed = bytes >> 19;
            return Err(Error::usage(format!(
                "a cold cost needs {needed} MiB of free memory"
            )));
        }
        // Pages of zeros would all be one page.
        Ok(Self(vec![1; bytes as usize / size_of::<u64>()]))
    }

    pub fn evict(&self) {
        let (words, mut at) = (black_box(&self.0[..]), 0);
        // Adding the word keeps each load alive.
        let mut sum = 0;
        while at < words.len() {
            sum += words[at];
            at += WORDS_A_LINE;
        }
        black_box(sum);
        arch::long_code();
    }
}
