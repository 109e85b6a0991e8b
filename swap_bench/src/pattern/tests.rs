use std::collections::HashSet;

use super::*;
use crate::memory::tests::allocate;

const KINDS: [Kind; 2] = [Kind::Rand, Kind::Seq];

fn filled(pattern: Pattern, len: usize) -> Vec<u8> {
    let mut data = vec![0; len];
    pattern.fill(&mut data);
    data
}

#[test]
fn the_fast_paths_agree_with_the_definition_at_any_length_and_alignment() {
    let mut memory = allocate(2 * BLOCK);
    for pattern in KINDS.map(|kind| Pattern::new(kind, 7, 3)) {
        for len in (0..70).chain([255, 256, 257, 4095, BLOCK + 549]) {
            for skew in [0, 1, 8] {
                memory.fill(0xee);
                let (data, beyond) = memory[skew..].split_at_mut(len);
                pattern.fill(data);
                assert_eq!(pattern.mismatches(0, data).next(), None);
                let mut blocks = (0..).step_by(BLOCK).zip(data.chunks(BLOCK));
                assert!(blocks.all(|(start, block)| pattern.matches(start, block)));
                assert_eq!(pattern.verify(0, data), None);
                assert_eq!(beyond[0], 0xee);
            }
        }
    }
}

#[test]
fn a_flipped_bit_is_found_wherever_it_is() {
    // Every byte of what the fast path splits up and leaves over, then each side of a block's end.
    for (len, offsets) in [(619, 0..619), (BLOCK + 299, BLOCK - 1..BLOCK + 1)] {
        for pattern in KINDS.map(|kind| Pattern::new(kind, 1, 1)) {
            let mut data = filled(pattern, len);
            for offset in offsets.clone() {
                data[offset] ^= 1 << (offset % 8);
                let zero_bytes = u64::from(data[offset] == 0);
                let damage = Damage {
                    wrong_bytes: 1,
                    zero_bytes,
                    first_offset: offset,
                };
                assert_eq!(pattern.verify(0, &data), Some(damage));
                data[offset] ^= 1 << (offset % 8);
            }
        }
    }
}

#[test]
fn random_bytes_are_never_zero_and_otherwise_even() {
    let mut counts = [0u32; 256];
    for byte in filled(Pattern::new(Kind::Rand, 0, 0), 256 * 4096) {
        counts[usize::from(byte)] += 1;
    }
    assert_eq!(counts[0], 0);
    // Five standard deviations.
    assert!(
        counts[2..].iter().all(|count| count.abs_diff(4096) < 320),
        "{counts:?}"
    );
}

#[test]
fn no_word_repeats_across_seeds_rounds_and_offsets() {
    for kind in KINDS {
        let mut seen = HashSet::new();
        for (seed, round) in (0..8).flat_map(|seed| (0..8).map(move |round| (seed, round))) {
            let pattern = Pattern::new(kind, seed, round);
            // The later ranges are where a 32-bit offset or word index would wrap.
            for index in [0, 1 << 29, 1 << 32]
                .into_iter()
                .flat_map(|base| base..base + 64)
            {
                assert!(
                    seen.insert(pattern.word(index)),
                    "{kind:?} {seed} {round} {index}"
                );
            }
        }
    }
}

#[test]
fn offsets_beyond_4_gib_are_checked_as_themselves() {
    let (pattern, start) = (Pattern::new(Kind::Rand, 0, 0), 1 << 35);
    let mut data = vec![0; 4096];
    pattern.fill_from(start, &mut data);
    assert!(pattern.matches(start, &data));
    assert!(pattern.verify(0, &data).is_some());
}

#[test]
fn seq_counts() {
    let data = filled(Pattern::new(Kind::Seq, 0, 0), 3 * WORD);
    let low_halves = data
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word) as u32);
    assert!(low_halves.eq([0, 1, 2]));
}
