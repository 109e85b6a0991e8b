//! When each operation is due, under a think time or a rate. It reads no clock.
//!
//! Its time runs only while the timer does. So a backlog lasts from one call to the next, and
//! nothing falls due in a pause, between two calls, or while another build takes its turn.

use crate::model::Subject;

/// Think times make up for earlier ones that were too long, as by an interrupt, but not for a time slice.
const MAX_OWED_NS: f64 = 100e3;
/// Each gives up a tenth for that at most, or a few readings of the clock.
const REPAID_SHARE: f64 = 0.1;
const MIN_REPAID_NS: f64 = 100.0;
/// An overload of twice this share is found.
const MIN_BACKLOG_SHARE: f64 = 0.005;
const MIN_BACKLOG_NS: f64 = 200e3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Spacing {
    /// From the end of one operation to the start of the next.
    Think(f64),
    /// From when one is due to when the next is.
    Interval(f64),
}

/// Times are in nanoseconds, from the start of the current span.
#[derive(Debug)]
pub(super) struct Pacer {
    spacing: Spacing,
    pub due_ns: f64,
    /// When the last operation ended. `None` during one.
    pub idle_since: Option<f64>,
    /// Whether the current operation was waited for, and else how long it had been due.
    was_awaited: bool,
    late_ns: f64,
    /// By how much the think times so far were too long.
    owed_ns: f64,
    idle_ns: f64,
    /// The intervals of all operations so far.
    pub scheduled_ns: f64,
    /// That, and the backlog, before each call since the warm-up.
    history: Vec<(f64, f64)>,
}

impl Pacer {
    pub fn of(subject: &Subject) -> Option<Self> {
        let interval = subject.rate.map(|rate| Spacing::Interval(1e9 / rate));
        Some(Self {
            spacing: interval.or(subject.think_ns.map(Spacing::Think))?,
            due_ns: 0.0,
            idle_since: Some(0.0),
            was_awaited: false,
            late_ns: 0.0,
            owed_ns: 0.0,
            idle_ns: 0.0,
            scheduled_ns: 0.0,
            history: Vec::new(),
        })
    }

    pub fn is_open_loop(&self) -> bool {
        matches!(self.spacing, Spacing::Interval(_))
    }

    /// The warm-up leaves no backlog to the calls that are kept.
    pub fn begin_call(&mut self, is_kept: bool) {
        if self.history.is_empty() {
            self.excuse_backlog(f64::INFINITY);
        }
        if is_kept {
            self.history.push((self.scheduled_ns, self.backlog_ns()));
        }
    }

    /// Spreads workers evenly over an interval. In step, they would collide at any rate.
    pub fn stagger(&mut self, worker: usize, workers: usize) {
        if let (Spacing::Interval(interval_ns), 0.0..) = (self.spacing, self.due_ns) {
            let lead_ns = interval_ns * (workers - 1 - worker) as f64 / workers as f64;
            self.due_ns = (self.due_ns - lead_ns).max(0.0);
        }
    }

    /// The thread was idle, and saw at `now_ns` that the next operation is due. That it saw it late
    /// is not the code's doing.
    pub fn wake(&mut self, now_ns: f64, was_interrupted: bool) {
        self.was_awaited = true;
        if was_interrupted {
            self.due_ns = now_ns;
        }
    }

    /// An operation begins, unless one has. Returns how long it had been due.
    pub fn begin(&mut self, now_ns: f64) -> f64 {
        let Some(since_ns) = self.idle_since.take() else {
            return self.late_ns;
        };
        self.idle_ns += now_ns - since_ns;
        let (behind_ns, was_awaited) =
            (now_ns - self.due_ns, std::mem::take(&mut self.was_awaited));
        match self.spacing {
            Spacing::Think(_) => self.owed_ns = (self.owed_ns + behind_ns).clamp(0.0, MAX_OWED_NS),
            Spacing::Interval(interval_ns) => {
                self.late_ns = if was_awaited { 0.0 } else { behind_ns.max(0.0) };
                self.due_ns += interval_ns;
                self.scheduled_ns += interval_ns;
            }
        }
        self.late_ns
    }

    /// An operation ends, unless none has begun.
    pub fn end(&mut self, now_ns: f64) {
        if self.idle_since.is_some() {
            return;
        }
        self.idle_since = Some(now_ns);
        if let Spacing::Think(think_ns) = self.spacing {
            let repaid_ns = self.owed_ns.min(MIN_REPAID_NS.max(REPAID_SHARE * think_ns));
            self.owed_ns -= repaid_ns;
            self.due_ns = now_ns + think_ns - repaid_ns;
            self.scheduled_ns += think_ns;
        }
    }

    /// The timer stops. Returns how much of the span lay outside all operations, or 0 if it had none.
    pub fn end_span(&mut self, now_ns: f64) -> f64 {
        self.end(now_ns);
        let since_ns = self.idle_since.replace(0.0).unwrap_or(now_ns);
        if since_ns == 0.0 {
            return 0.0;
        }
        self.due_ns -= now_ns;
        std::mem::take(&mut self.idle_ns) + now_ns - since_ns
    }

    fn backlog_ns(&self) -> f64 {
        (-self.due_ns).max(0.0)
    }

    /// Receivers have taken `ns` to empty their queues.
    pub fn fall_behind(&mut self, ns: f64) {
        // Short of a backlog it changes nothing, and a worker that only receives has none.
        if ns > self.due_ns && self.scheduled_ns > 0.0 {
            self.due_ns -= ns;
        }
    }

    /// Takes up to `ns` off the backlog, as other tasks caused that much.
    pub fn excuse_backlog(&mut self, ns: f64) {
        self.due_ns += ns.min(self.backlog_ns());
    }

    /// The operations a second that got done, if the backlog grew through the second half of the run
    /// and was never cleared. A stall leaves one that shrinks again.
    pub fn overloaded_rate(&self) -> Option<f64> {
        let Spacing::Interval(interval_ns) = self.spacing else {
            return None;
        };
        let (first_ns, last_ns) = (self.history.first()?.0, self.backlog_ns());
        let all_ns = self.scheduled_ns - first_ns;
        let half = (self.history).partition_point(|(ns, _)| ns - first_ns < all_ns / 2.0);
        let later = &self.history[half..];
        let least_ns = later.iter().fold(last_ns, |least, (_, ns)| ns.min(least));
        let grows = later.first().is_none_or(|&(_, ns)| last_ns > ns);
        (grows && least_ns > MIN_BACKLOG_NS.max(MIN_BACKLOG_SHARE * all_ns))
            .then(|| 1e9 / interval_ns * all_ns / (all_ns + last_ns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pacer(rate: Option<f64>, think_ns: Option<f64>) -> Pacer {
        Pacer::of(&Subject {
            rate,
            think_ns,
            ..Subject::default()
        })
        .unwrap()
    }

    /// Makes calls of `loops` operations, on a clock with steps of 30 ns. Returns each operation's
    /// latency, and the idle time of all.
    fn drive(
        pacer: &mut Pacer,
        calls: u64,
        loops: u64,
        cost_ns: fn(u64) -> f64,
    ) -> (Vec<f64>, f64) {
        let (mut latencies, mut idle_ns) = (Vec::new(), 0.0);
        for _ in 0..calls {
            pacer.begin_call(true);
            let mut now_ns = 0.0;
            for _ in 0..loops {
                if now_ns < pacer.due_ns {
                    now_ns += ((pacer.due_ns - now_ns) / 30.0).ceil() * 30.0;
                    pacer.wake(now_ns, false);
                }
                let own_ns = cost_ns(latencies.len() as u64);
                latencies.push(pacer.begin(now_ns) + own_ns);
                now_ns += own_ns;
                pacer.end(now_ns);
            }
            idle_ns += pacer.end_span(now_ns);
        }
        (latencies, idle_ns)
    }

    #[test]
    fn a_stall_delays_all_that_queue_behind_it_however_the_calls_are_cut() {
        for loops in [1, 8, 1000] {
            let mut pacer = pacer(Some(1e5), None);
            let stalls = |at| if at % 1000 == 100 { 2e6 } else { 2000.0 };
            let (latencies, _) = drive(&mut pacer, 10_000 / loops, loops, stalls);
            // Each later one is 8 µs less late.
            for (at, expected) in [(99, 2e3), (100, 2e6), (225, 1e6), (400, 2e3)] {
                assert!((latencies[at] - expected).abs() < 31.0, "{loops} {at}");
            }
            assert_eq!(pacer.overloaded_rate(), None);
        }
    }

    #[test]
    fn only_a_backlog_that_keeps_growing_is_an_overload() {
        let overloaded_rate = |cost_ns| {
            let mut pacer = pacer(Some(1e5), None);
            drive(&mut pacer, 100, 500, cost_ns);
            pacer
                .overloaded_rate()
                .map(|rate| (rate / 100.0).round() * 100.0)
        };
        assert_eq!(overloaded_rate(|_| 12_500.0), Some(80_000.0));
        assert_eq!(overloaded_rate(|_| 10_200.0), Some(98_000.0));
        assert_eq!(overloaded_rate(|_| 9_900.0), None);
        assert_eq!(
            overloaded_rate(|at| if at == 49_990 { 50e6 } else { 100.0 }),
            None
        );
        assert_eq!(
            overloaded_rate(|at| if at == 0 { 400e6 } else { 5e3 }),
            None
        );
    }

    #[test]
    fn think_times_average_what_was_asked_on_a_coarse_clock() {
        let (latencies, idle_ns) = drive(&mut pacer(None, Some(100.0)), 10, 1000, |_| 7.0);
        assert!((idle_ns / 10_000.0 - 100.0).abs() < 0.1, "{idle_ns}");
        assert!(latencies.iter().all(|&ns| ns == 7.0));
    }

    #[test]
    fn workers_fall_due_one_after_another() {
        let due_ns = |worker| {
            let mut pacer = pacer(Some(1e6), None);
            pacer.due_ns = 1000.0;
            pacer.stagger(worker, 4);
            pacer.due_ns
        };
        assert_eq!([0, 1, 2, 3].map(due_ns), [250.0, 500.0, 750.0, 1000.0]);
    }
}
