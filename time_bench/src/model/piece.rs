//! About a millisecond of a stretch, in which a loop function ran alone and without a break.

use super::Record;
use super::codec::encoded;

encoded! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Piece {
        pub ops: u64,
        pub ns: f64,
        /// Of that time, what other tasks took.
        #[encoded(sparse)]
        pub stolen_ns: f64,
        /// Besides that time, the waits of a paced loop.
        #[encoded(sparse)]
        pub idle_ns: f64,
        #[encoded(sparse)]
        pub core_width: Option<f64>,
    }
}

impl Piece {
    pub fn of(record: &Record) -> Self {
        Self {
            ops: record.ops,
            ns: record.ns,
            stolen_ns: record.stolen_ns(),
            idle_ns: record.idle_ns,
            core_width: record.core_width.filter(|_| !record.has_helpers()),
        }
    }

    pub fn add(&mut self, later: &Self) {
        self.ops = self.ops.saturating_add(later.ops);
        self.ns += later.ns;
        self.stolen_ns += later.stolen_ns;
        self.idle_ns += later.idle_ns;
        self.core_width = (self.core_width.zip(later.core_width)).map(|(a, b)| a.min(b));
    }
}
