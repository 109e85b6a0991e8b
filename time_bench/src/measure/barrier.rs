//! Where the workers of a concurrent run meet, and learn that one of them has failed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::meetings::{Agreement, Meetings, Point, Upset};
use crate::model::Error;
use crate::sys::clock::Clock;

/// From a meeting to the agreed start: time for the news to spread, and to read the counters.
const LEAD_NS: f64 = 8_000.0;
const LEAD_NS_PER_EVENT: f64 = 2_000.0;
const LEAD_NS_PER_WORKER: f64 = 50.0;
/// After spinning this long, a worker offers its CPU to others between looks.
const PATIENCE_NS: f64 = 10e6;

/// Meetings this many leads apart, or fewer, show that every worker is on its CPU.
const PROMPT_LEADS: u64 = 10;
/// How often to look for such a moment, before starting regardless.
const MAX_ROLL_CALLS: usize = 24;

#[derive(Debug)]
pub(crate) struct Barrier {
    pub workers: usize,
    clock: Clock,
    lead_ticks: u64,
    pub crowded: bool,
    patience_ticks: u64,
    meetings: Meetings,
    /// The agreed start of the last span that some worker has finished, and when it did. It is written
    /// once a span, so a look at it is a hit in the first-level cache.
    ended: CachePadded<[AtomicU64; 2]>,
    failure: Mutex<Option<Error>>,
}

impl Barrier {
    /// `crowded` says that workers share CPUs, so that one that spins keeps another from coming.
    pub fn new(workers: usize, crowded: bool, events: usize) -> Self {
        let clock = Clock::get();
        let ticks = |ns: f64| (ns / clock.ns_per_tick) as u64;
        let lead_ns =
            LEAD_NS + LEAD_NS_PER_WORKER * workers as f64 + LEAD_NS_PER_EVENT * events as f64;
        Self {
            workers,
            clock,
            lead_ticks: ticks(lead_ns),
            crowded,
            patience_ticks: if crowded { 0 } else { ticks(PATIENCE_NS) },
            meetings: Meetings::default(),
            ended: CachePadded::default(),
            failure: Mutex::default(),
        }
    }

    /// Waits for all workers.
    ///
    /// Returns a counter value shortly ahead, the same for all, or `None` if the run is cancelled.
    pub fn meet(&self, point: Point) -> Option<Agreement> {
        self.meet_or_nap(point, false)
    }

    /// As [`meet`](Self::meet), but ends only when all workers are running at once. One that was
    /// preempted as it waited would start a time slice late.
    pub fn line_up(&self, point: Point) -> Option<Agreement> {
        let mut agreed = self.meet(point)?;
        for roll_call in (0..MAX_ROLL_CALLS).filter(|_| !self.crowded) {
            // Workers whose time slices alternate would never coincide, unless one gives its up.
            let earlier = std::mem::replace(&mut agreed, self.meet_or_nap(point, roll_call > 0)?);
            // All see the same two values, so all decide alike.
            if agreed.ticks.abs_diff(earlier.ticks) <= PROMPT_LEADS * self.lead_ticks {
                break;
            }
        }
        Some(agreed)
    }

    fn meet_or_nap(&self, point: Point, may_nap: bool) -> Option<Agreement> {
        let arrived = self.clock.before();
        let met = self.meetings.meet(
            point,
            self.workers as u64,
            || self.soon(),
            || self.idle(arrived, may_nap),
        );
        if met == Err(Upset::Mismatch) {
            let message = "the workers do not all call meet() and start() in the same order";
            self.fail(Error::failed(message));
        }
        met.ok()
    }

    /// No `pause` instruction: a hypervisor answers a run of those by taking the CPU away.
    fn idle(&self, since: u64, may_nap: bool) {
        let waited = self.clock.before().saturating_sub(since);
        if may_nap && waited > 4 * PROMPT_LEADS * self.lead_ticks {
            std::thread::sleep(Duration::from_micros(10));
        } else if waited >= self.patience_ticks {
            std::thread::yield_now();
        }
    }

    /// The counter value that a meeting would agree on now.
    pub fn soon(&self) -> u64 {
        self.clock.before() + self.lead_ticks
    }

    /// Spins until the counter reaches `agreed`, and returns the ticks that took. A CPU whose
    /// counter lags does not wait for it.
    pub fn wait_until(&self, agreed: u64) -> u64 {
        let ahead = || agreed.wrapping_sub(self.clock.before());
        let at_first = ahead();
        if !(1..=self.lead_ticks).contains(&at_first) {
            return 0;
        }
        while (1..=self.lead_ticks).contains(&ahead()) {}
        at_first
    }

    /// Says that a worker has finished the span that began at `agreed`.
    pub fn end(&self, agreed: u64) {
        self.ended[1].store(self.clock.before(), Relaxed);
        self.ended[0].store(agreed, Release);
    }

    /// When one did, if one has.
    #[inline(always)]
    pub fn ended_at(&self, agreed: u64) -> Option<u64> {
        (self.ended[0].load(Acquire) == agreed).then(|| self.ended[1].load(Relaxed))
    }

    /// Cancels the run. The first error is kept, since later ones follow from it.
    pub fn fail(&self, error: Error) {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        failure.get_or_insert(error);
        self.meetings.cancel();
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.meetings.is_cancelled()
    }

    pub fn take_failure(&self) -> Option<Error> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        failure.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crowd() -> usize {
        2 * std::thread::available_parallelism().unwrap().get() + 3
    }

    fn on_each(barrier: &Barrier, work: impl Fn(usize) + Sync) {
        std::thread::scope(|scope| {
            for worker in 0..barrier.workers {
                let work = &work;
                scope.spawn(move || work(worker));
            }
        });
    }

    #[test]
    fn with_more_workers_than_cpus_nobody_passes_early() {
        let barrier = Barrier::new(crowd(), true, 0);
        let arrived = AtomicU64::new(0);
        let agreed = Mutex::new(std::collections::BTreeSet::new());
        on_each(&barrier, |_| {
            for round in 1..=50 {
                arrived.fetch_add(1, Relaxed);
                let start = barrier.meet(Point::Start);
                assert!(arrived.load(Relaxed) >= round * barrier.workers as u64);
                agreed.lock().unwrap().insert((round, start.unwrap().ticks));
            }
        });
        assert_eq!(agreed.into_inner().unwrap().len(), 50);
    }

    #[test]
    fn workers_that_are_held_up_still_line_up_on_one_start() {
        let barrier = Barrier::new(3, false, 0);
        let agreed = Mutex::new(std::collections::BTreeSet::new());
        on_each(&barrier, |_| {
            for round in 0..3 {
                let start = barrier.line_up(Point::Start).unwrap();
                agreed.lock().unwrap().insert((round, start.ticks));
            }
        });
        assert_eq!(agreed.into_inner().unwrap().len(), 3);
    }

    #[test]
    fn a_failure_releases_all_who_wait() {
        let barrier = Barrier::new(crowd(), true, 0);
        on_each(&barrier, |worker| match worker {
            0 => barrier.fail(Error::failed("first")),
            _ => {
                assert_eq!(barrier.meet(Point::Start), None);
                barrier.fail(Error::failed("consequence"));
            }
        });
        assert_eq!(barrier.take_failure().unwrap().to_string(), "first");
    }

    #[test]
    fn workers_at_different_meetings_fail_instead_of_passing() {
        let barrier = Barrier::new(2, true, 0);
        on_each(&barrier, |worker| {
            assert_eq!(barrier.meet([Point::Round, Point::Meet][worker]), None);
        });
        assert!(
            barrier
                .take_failure()
                .unwrap()
                .to_string()
                .contains("meet()")
        );
    }

    #[test]
    fn a_start_far_in_the_future_is_not_waited_for() {
        let barrier = Barrier::new(1, false, 0);
        let distant = barrier.clock.before() + (1 << 50);
        barrier.wait_until(distant);
        let agreed = barrier.meet(Point::Start).unwrap().ticks;
        barrier.wait_until(agreed);
        assert!((agreed..distant).contains(&barrier.clock.before()));
    }
}
