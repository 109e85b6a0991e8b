//! Times the making of each batch of inputs, which can leave the core cold for the operations.

use std::time::Instant;

use crate::sys::usage::Usage;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Refills {
    pub quickest_ns: Option<f64>,
    pub all_slept: bool,
}

pub(super) struct Begun {
    sleeps: Option<u64>,
    at: Instant,
}

impl Refills {
    pub fn begin(&self) -> Begun {
        // A set-up that has once stayed awake is spared the system calls.
        let may_sleep = self.all_slept || self.quickest_ns.is_none();
        Begun {
            sleeps: may_sleep.then(|| Usage::now(false).sleeps),
            at: Instant::now(),
        }
    }

    /// Returns the nanoseconds that it took.
    pub fn end(&mut self, begun: Begun) -> f64 {
        let ns = begun.at.elapsed().as_nanos() as f64;
        self.all_slept = (begun.sleeps).is_some_and(|before| Usage::now(false).sleeps > before);
        self.quickest_ns = Some(self.quickest_ns.map_or(ns, |quickest| quickest.min(ns)));
        ns
    }
}
