//! The patterns four words at a time, where the CPU has AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Kind, MULTIPLIER, Pattern, WORD};

const VECTOR: usize = size_of::<__m256i>();
const CACHE_LINE: usize = 64;
/// One core reads faster from several places at once: on Zen 3, a fifth faster from four than one.
const STREAMS: usize = 4;
/// The arithmetic keeps the CPU from running far enough ahead by itself.
const PREFETCH_AHEAD: usize = 512;

/// Fills as much of the front of `data` as it can, and returns how many bytes that is.
pub fn fill(pattern: Pattern, data: &mut [u8]) -> usize {
    // SAFETY: any bytes are a valid vector.
    let (unaligned, vectors, _) = unsafe { data.align_to_mut::<__m256i>() };
    if !unaligned.is_empty() || !is_x86_feature_detected!("avx2") {
        return 0;
    }
    // SAFETY: the CPU has AVX2.
    unsafe {
        match pattern.kind {
            Kind::Rand => stream::<true>(pattern, vectors),
            Kind::Seq => stream::<false>(pattern, vectors),
        }
    }
    size_of_val(vectors)
}

/// Checks as much of the front of `block` as it can. Returns how many bytes that is, or `None` if
/// one is wrong.
pub fn check(pattern: Pattern, start: usize, block: &[u8]) -> Option<usize> {
    if !is_x86_feature_detected!("avx2") {
        return Some(0);
    }
    let lines = block.as_chunks::<CACHE_LINE>().0;
    let lines = &lines[..lines.len() / STREAMS * STREAMS];
    // SAFETY: the CPU has AVX2.
    let matches = unsafe {
        match pattern.kind {
            Kind::Rand => compare::<true>(pattern, start, lines),
            Kind::Seq => compare::<false>(pattern, start, lines),
        }
    };
    matches.then_some(size_of_val(lines))
}

/// Streaming stores spare the read of each cache line that an ordinary store begins with.
#[target_feature(enable = "avx2")]
fn stream<const RAND: bool>(pattern: Pattern, vectors: &mut [__m256i]) {
    let mut words = Words::<RAND>::new(pattern, 0);
    for vector in vectors {
        // SAFETY: a reference is valid and aligned, and the fence below precedes any other access.
        unsafe { _mm256_stream_si256(vector, words.next()) };
    }
    // SAFETY: every x86-64 CPU has SSE. Older compilers count this call as unsafe.
    #[allow(unused_unsafe)]
    unsafe {
        _mm_sfence();
    }
}

/// The count of `lines` is a multiple of `STREAMS`.
#[target_feature(enable = "avx2")]
fn compare<const RAND: bool>(pattern: Pattern, start: usize, lines: &[[u8; CACHE_LINE]]) -> bool {
    let len = lines.len() / STREAMS;
    let mut streams: [_; STREAMS] = std::array::from_fn(|stream| {
        let first = stream * len;
        let words = Words::<RAND>::new(pattern, (start + first * CACHE_LINE) / WORD);
        (&lines[first..][..len], words)
    });
    let mut differences = _mm256_setzero_si256();
    for index in 0..len {
        for (lines, words) in &mut streams {
            let line = &lines[index];
            // SAFETY: a prefetch never faults. Older compilers count this call as unsafe.
            #[allow(unused_unsafe)]
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().wrapping_add(PREFETCH_AHEAD).cast());
            }
            for vector in line.as_chunks::<VECTOR>().0 {
                // SAFETY: the array is one vector long, and this load needs no alignment.
                let found = unsafe { _mm256_loadu_si256(vector.as_ptr().cast()) };
                differences = _mm256_or_si256(differences, _mm256_xor_si256(found, words.next()));
            }
        }
    }
    _mm256_testz_si256(differences, differences) == 1
}

/// `Pattern::word` for four consecutive indices.
struct Words<const RAND: bool> {
    counters: __m256i,
    step: __m256i,
}

impl<const RAND: bool> Words<RAND> {
    #[target_feature(enable = "avx2")]
    fn new(pattern: Pattern, first: usize) -> Self {
        let [a, b, c, d, next] = [0, 1, 2, 3, 4].map(|lane| pattern.counter(first + lane) as i64);
        Self {
            counters: _mm256_setr_epi64x(a, b, c, d),
            step: _mm256_set1_epi64x(next.wrapping_sub(a)),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn next(&mut self) -> __m256i {
        let mut words = self.counters;
        self.counters = _mm256_add_epi64(words, self.step);
        if RAND {
            let multiplier = _mm256_set1_epi64x(MULTIPLIER as i64);
            words = _mm256_xor_si256(words, _mm256_srli_epi64::<32>(words));
            words = _mm256_add_epi64(words, _mm256_mul_epu32(words, multiplier));
            words = _mm256_xor_si256(words, _mm256_srli_epi64::<32>(words));
            words = _mm256_max_epu8(words, _mm256_set1_epi8(1));
        }
        words
    }
}
