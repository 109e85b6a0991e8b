//! Which cache lines workers share, and whether they need to.
//!
//! Only counts are used. The order in which stepped workers touched a line says little about the
//! order at full speed, and would depend on what else the machine is doing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const LINE_BYTES: u64 = 64;

/// A part of a line's traffic decides its kind if it is at least one in this many.
pub const DECIDING_PART: u64 = 4;

/// What one instruction of one worker did to some bytes of a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    pub worker: usize,
    /// An index into that worker's sites.
    pub site: usize,
    /// A bit for each byte. They are adjacent.
    pub bytes: u64,
    pub writes: bool,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Variables that could lie apart.
    False,
    /// The workers need the same bytes.
    #[default]
    True,
}

#[derive(Debug)]
pub struct Line {
    pub address: u64,
    pub kind: Kind,
    pub touches: Vec<Touch>,
    pub writes: u64,
    /// How often a write can have taken the line from another worker.
    pub contested: u64,
}

/// The lines that one worker writes and another touches, the most contested first.
pub fn shared(touches: Vec<(u64, Touch)>) -> Vec<Line> {
    let mut by_line: BTreeMap<u64, Vec<Touch>> = BTreeMap::new();
    for (line, touch) in touches {
        by_line.entry(line).or_default().push(touch);
    }
    by_line.retain(|_, all| all.iter().any(|touch| touch.worker != all[0].worker));
    let mut lines = Vec::new();
    for (line, mut touches) in by_line {
        let contested = clashes(&touches, Others::Touch, Bytes::Any);
        if contested > 0 {
            touches.sort_by_key(|touch| (touch.worker, touch.bytes, touch.site));
            lines.push(Line {
                address: line * LINE_BYTES,
                kind: kind_of(&touches, contested),
                writes: touches.iter().filter(|t| t.writes).map(|t| t.count).sum(),
                touches,
                contested,
            });
        }
    }
    lines.sort_by_key(|line| std::cmp::Reverse(line.contested));
    lines
}

/// Workers that each write bytes of their own share falsely even if they also read each other's, as
/// with the two indices of a ring buffer. With one writer, it depends on what the others read.
fn kind_of(touches: &[Touch], contested: u64) -> Kind {
    let among_writers = clashes(touches, Others::Write, Bytes::Any);
    let (needed, all) = match DECIDING_PART * among_writers >= contested {
        true => (clashes(touches, Others::Write, Bytes::Same), among_writers),
        false => (clashes(touches, Others::Touch, Bytes::Same), contested),
    };
    match DECIDING_PART * needed >= all {
        true => Kind::True,
        false => Kind::False,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Others {
    Write,
    Touch,
}

#[derive(Clone, Copy, PartialEq)]
enum Bytes {
    Any,
    Same,
}

/// The most writes that can have followed what `others` do to those `bytes`. A worker that writes
/// a line a thousand times takes it only once from another that reads it once.
fn clashes(touches: &[Touch], others: Others, bytes: Bytes) -> u64 {
    let mut writers = Vec::from_iter(touches.iter().filter(|t| t.writes).map(|t| t.worker));
    writers.sort_unstable();
    writers.dedup();
    let mut sum = 0;
    for writer in writers {
        let own = touches.iter().filter(|t| t.worker == writer && t.writes);
        let theirs = (touches.iter())
            .filter(|t| t.worker != writer && (t.writes || others == Others::Touch));
        let common = match bytes {
            Bytes::Any => u64::MAX,
            Bytes::Same => union(own.clone()) & union(theirs.clone()),
        };
        let is_common = |touch: &&Touch| touch.bytes & common != 0;
        sum += visits(own.filter(is_common)).min(visits(theirs.filter(is_common)));
    }
    sum
}

/// The touches of the busiest byte. Filling a line piece by piece is one visit, and not many.
fn visits<'a>(touches: impl Iterator<Item = &'a Touch>) -> u64 {
    let mut by_byte = [0; LINE_BYTES as usize];
    for touch in touches {
        let bytes = touch.bytes.trailing_zeros()..u64::BITS - touch.bytes.leading_zeros();
        for byte in bytes {
            by_byte[byte as usize] += touch.count;
        }
    }
    by_byte.into_iter().max().unwrap_or(0)
}

fn union<'a>(touches: impl Iterator<Item = &'a Touch>) -> u64 {
    touches.fold(0, |bytes, touch| bytes | touch.bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const READS: bool = false;
    const WRITES: bool = true;

    /// Each is a worker, what it does, to which word of the line, and how often.
    fn judged(touches: &[(usize, bool, u32, u64)]) -> Option<(Kind, u64)> {
        let touch = |&(worker, writes, word, count): &(usize, bool, u32, u64)| Touch {
            worker,
            site: 0,
            bytes: 0xff << (8 * word),
            writes,
            count,
        };
        let lines = shared(touches.iter().map(|one| (0, touch(one))).collect());
        lines.first().map(|line| (line.kind, line.contested))
    }

    #[test]
    fn a_line_is_shared_only_if_one_writes_and_another_touches() {
        assert_eq!(judged(&[(0, READS, 0, 99), (1, READS, 0, 99)]), None);
        assert_eq!(judged(&[(0, WRITES, 0, 99), (0, READS, 1, 99)]), None);
        let read_once = judged(&[(0, WRITES, 0, 99), (1, READS, 1, 1)]);
        assert_eq!(read_once, Some((Kind::False, 1)));
    }

    #[test]
    fn with_one_writer_the_kind_is_what_the_others_mostly_read() {
        let reading = |same| judged(&[(0, WRITES, 0, 99), (1, READS, 1, 99), (1, READS, 0, same)]);
        assert_eq!(reading(99), Some((Kind::True, 99)));
        assert_eq!(reading(2), Some((Kind::False, 99)));
    }

    #[test]
    fn the_indices_of_a_ring_are_shared_falsely_however_long_a_worker_spins() {
        for spins in [0, 99, 9999] {
            let [head, tail] = [0, 1];
            let ring = [
                (0, WRITES, tail, 99),
                (0, READS, head, 99),
                (1, WRITES, head, 99),
                (1, READS, tail, spins),
            ];
            assert_eq!(judged(&ring).unwrap().0, Kind::False);
        }
    }

    #[test]
    fn a_lock_is_shared_truly_whatever_it_guards() {
        let own_fields = [
            (0, WRITES, 0, 200),
            (1, WRITES, 0, 200),
            (0, WRITES, 1, 300),
            (1, WRITES, 2, 300),
        ];
        assert_eq!(judged(&own_fields), Some((Kind::True, 600)));
    }
}
