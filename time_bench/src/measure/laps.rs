//! The times of single operations, as a recorder keeps them.

use crate::model::Histogram;

/// More than this many are counted into a histogram in the middle of a call, to bound the memory.
pub(super) const MAX_PENDING: usize = 1 << 20;

/// A lap is the time of one operation.
#[derive(Debug, Default)]
pub(super) struct Laps {
    pub are_wanted: bool,
    pub opened_at: u64,
    /// What a lap with nothing in it reads, and how far such readings scatter.
    pub empty_ns: f64,
    pub floor_ns: f64,
}

/// The laps of one part of a call.
#[derive(Debug, Default)]
pub(super) struct LapLog {
    pub pending_ns: Vec<f64>,
    counted: Histogram,
}

impl LapLog {
    pub fn push(&mut self, ns: f64) {
        self.pending_ns.push(ns);
        if self.pending_ns.len() >= MAX_PENDING {
            self.count_pending();
        }
    }

    fn count_pending(&mut self) {
        let pending = Histogram::of(&self.pending_ns);
        self.counted = Histogram::sum([&self.counted, &pending]).unwrap_or_default();
        self.pending_ns.clear();
    }

    pub fn finish(mut self, laps: &Laps) -> Histogram {
        if !self.pending_ns.is_empty() {
            self.count_pending();
        }
        Histogram {
            floor_ns: laps.floor_ns,
            ..self.counted
        }
    }
}
