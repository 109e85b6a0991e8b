//! What a run's warnings need to know besides its records.

use super::codec::encoded;

encoded! {
    /// What the recorder knows of a run, beyond its records.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Conditions {
        /// Whether the bytes or elements of an operation differed between samples.
        pub amounts_vary: bool,
        /// The cost of an empty start/stop pair, or one step of the clock if that is more.
        pub timer_ns: f64,
        /// What an operation of an empty loop costs.
        pub floor_ns: f64,
        /// The least that making a batch of inputs took, and whether the thread slept in each.
        #[encoded(sparse)]
        pub set_up_ns: Option<f64>,
        #[encoded(sparse)]
        pub set_up_sleeps: bool,
        /// Cycles that an add took beside the samples: 1 on an undisturbed core.
        pub add_cycles: Option<f64>,
        /// Whether the process has a thread that is kept to one CPU of several.
        pub confines_threads: bool,
        /// Whether the thread was to be pinned, on a system that cannot do it.
        pub is_unpinned: bool,
        pub opened_events: Vec<String>,
        pub unavailable_events: Vec<String>,
        /// Whether workers share a core, though they need not.
        pub shares_cores: bool,
        /// Whether single operations were to be timed.
        pub times_singly: bool,
        /// The operations a second that got done, where that fell short of the rate.
        #[encoded(sparse)]
        pub overloaded_rate: Option<f64>,
    }
}

encoded! {
    /// How a cost failed to hold steady.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Drift {
        /// The last samples cost this many times the first.
        Rises(f64) as "rises",
        /// It was still falling when the time for warming up ran out.
        Falls as "falls",
        /// The first calls cost this many times the samples.
        Collapsed(f64) as "collapsed",
    }
}
