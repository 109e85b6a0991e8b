//! Where a benchmark's instructions and time went, as bare addresses. The command names them.

use super::codec::encoded;

encoded! {
    /// The addresses that one row of a benchmark ran.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Profile {
        /// The text of `/proc/self/maps`, which says what file each address belongs to.
        pub maps: String,
        /// Weighted in instructions per operation. Empty if they were not counted.
        pub instructions: Vec<Site>,
        /// Weighted in snapshots of the stack. Empty if time was not profiled.
        pub time: Vec<Site>,
        /// Only of a worker that has fellows, and only in the row of the whole.
        pub trace: Option<WorkerTrace>,
    }
}

encoded! {
    /// What one worker ran in a call that all were stepped through. The command decodes it into
    /// accesses to memory.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct WorkerTrace {
        /// Its index in the team.
        pub worker: usize,
        /// `None` if the stepping ended before the call did.
        pub ops: Option<u64>,
        /// They have no weights.
        pub sites: Vec<Site>,
        /// For each instruction: the index of its site, shifted left by 16 bits that say which of
        /// the general registers have changed, and then the new values of those. All start as 0.
        pub steps: Vec<u64>,
    }
}

encoded! {
    /// An instruction, as reached through one chain of calls. A list of them forms a tree.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Site {
        /// The index of the call that led here, which is always lower than this site's own.
        pub caller: Option<usize>,
        /// An address within the instruction.
        pub address: u64,
        /// What the instruction itself cost, without anything that it called.
        pub weight: f64,
    }
}
