//! A shared cache line as it is saved, under `shared_lines`.

use serde::{Deserialize, Serialize};

use super::lines::Kind;

/// The lines that the workers of one run share, in one arm.
pub struct Sharing {
    pub label: String,
    /// Worst first.
    pub lines: Vec<SharedLine>,
    pub extent: Extent,
}

/// Which of a run's shared lines are given.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// An operation was too long to step to its end.
    Start,
    /// Those that the old build does not have.
    Change,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedLine {
    /// These four say which run it is of.
    pub name: String,
    pub step: u64,
    pub arm: Option<String>,
    pub workers: usize,
    pub kind: Kind,
    /// The static that is written most there.
    pub variable: Option<String>,
    /// Over the operations of all workers.
    pub writes_per_op: Option<f64>,
    /// How many more lines the same code writes in the same way.
    pub similar_lines: usize,
    pub writes_per_op_with_similar: Option<f64>,
    /// Writes and then reads, each with the most frequent first.
    pub accesses: Vec<Access>,
}

/// What one line of code did to adjacent bytes, on one worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub worker: usize,
    pub role: Option<String>,
    pub offset: u32,
    pub bytes: u32,
    pub writes: bool,
    /// Over that worker's operations.
    pub per_op: Option<f64>,
    pub variable: Option<String>,
    pub function: String,
    pub source: Option<String>,
    /// The text of that line.
    pub code: Option<String>,
    /// The function of a dependency, or of the standard library, that makes the access.
    pub inside: Option<String>,
    pub inside_source: Option<String>,
}

impl Access {
    /// A bit for each of its bytes.
    pub fn mask(&self) -> u64 {
        let ones = u64::MAX.checked_shr(64_u32.saturating_sub(self.bytes));
        (ones.and_then(|ones| ones.checked_shl(self.offset))).unwrap_or(0)
    }
}

/// A bit for each byte that is written, or else for each that is read.
pub fn mask_of<'a>(accesses: impl Iterator<Item = &'a Access>, writes: bool) -> u64 {
    let wanted = accesses.filter(|access| access.writes == writes);
    wanted.fold(0, |all, access| all | access.mask())
}

/// The offset and the length of each run of set bits.
pub fn runs_in(mut mask: u64) -> Vec<(u32, u32)> {
    let mut runs = Vec::new();
    while mask != 0 {
        let offset = mask.trailing_zeros();
        let length = (mask >> offset).trailing_ones();
        runs.push((offset, length));
        mask &= u64::MAX.checked_shl(offset + length).unwrap_or(0);
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_bytes_and_masks_agree() {
        assert_eq!(runs_in(0xf000_0000_0000_ff01), [(0, 1), (8, 8), (60, 4)]);
        assert_eq!(runs_in(u64::MAX), [(0, 64)]);
        let access = |offset, bytes| Access {
            offset,
            bytes,
            ..Access::default()
        };
        assert_eq!(access(8, 8).mask(), 0xff00);
        assert_eq!(access(0, 64).mask(), u64::MAX);
        assert_eq!(access(99, 0).mask(), 0);
    }
}
