//! What the scheduler asks of whatever takes samples.

use crate::model::Error;
use crate::model::codec::encoded;

/// Takes samples when asked, and keeps them. It never decides when, or how many.
pub(crate) trait Sampler {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error>;

    /// Forgets the first `samples`, which turned out to be warm-up.
    fn discard(&mut self, _samples: u32) -> Result<(), Error> {
        Ok(())
    }

    /// Waits until the probe reads `full_width`, for `limit_ns` at most. Returns how long that took.
    fn await_calm(&mut self, _full_width: f64, limit_ns: f64) -> f64 {
        limit_ns
    }

    /// Leaves every CPU to others until the next turn.
    fn rest(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

encoded! {
    /// Some calls of a loop function, one after another.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[encoded(default)]
    pub(crate) struct Turn {
        pub loops: u64,
        /// Whether it begins with a call that is kept apart from the samples.
        pub first_round: bool,
        pub warm_ups: u32,
        pub samples: u32,
        /// Whether its samples time each operation, and count for nothing else.
        pub is_for_latency: bool,
        /// The number of the stretch that its samples belong to, if they are no samples of their own.
        pub stretch: Option<u32>,
        /// Goes into its records, where they are to be matched with another process's.
        pub number: Option<u32>,
        /// Whether to come back after each slice of it. Only a sampler in another process can.
        pub is_sliced: bool,
        /// A trial that follows its calls. Only a sampler on one thread makes it.
        pub trial: Option<Unprepared>,
    }
}

encoded! {
    /// How a trial is to find the CPU, with its loop count.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Unprepared {
        Untrained(u64),
        Cold(u64),
    }
}

encoded! {
    /// What a turn took.
    #[derive(Clone, Copy, Debug, Default)]
    #[encoded(default)]
    pub(crate) struct Timing {
        /// The timed part of its last call.
        pub timed_ns: f64,
        /// Of that, what other tasks took.
        pub stolen_ns: f64,
        /// Of the workers' operations, the share that was left when the first was done.
        #[encoded(sparse)]
        pub untimed_share: f64,
        /// What the probes beside that call read, unless our own threads were at work.
        pub core_width: Option<f64>,
        pub page_faults: u64,
        /// All of it, timed or not.
        pub elapsed_ns: f64,
        /// The rows that the sampler has so far: the whole, and each phase.
        pub parts: usize,
        /// Whether only a slice is over, and the same turn is to be taken again for the next.
        pub is_partial: bool,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Call {
    pub loops: u64,
    pub purpose: Purpose,
    pub turn: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    FirstRound,
    WarmUp,
    Measure,
    Latency,
    Stretch(u32),
}

impl Turn {
    /// Makes each call with `make`, and returns the last one's timing with the time that all took.
    pub(super) fn run(
        self,
        make: &mut dyn FnMut(Call) -> Result<Timing, Error>,
    ) -> Result<Timing, Error> {
        let (began, mut timing) = (std::time::Instant::now(), Timing::default());
        let sampling = match self.is_for_latency {
            true => Purpose::Latency,
            false => self.stretch.map_or(Purpose::Measure, Purpose::Stretch),
        };
        for (purpose, calls) in [
            (Purpose::FirstRound, u32::from(self.first_round)),
            (Purpose::WarmUp, self.warm_ups),
            (sampling, self.samples),
        ] {
            for _ in 0..calls {
                timing = make(Call {
                    loops: self.loops,
                    purpose,
                    turn: self.number,
                })?;
            }
        }
        timing.elapsed_ns = began.elapsed().as_nanos() as f64;
        Ok(timing)
    }
}
