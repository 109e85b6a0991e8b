//! A worker that is set up. The leader gives the orders, and all carry them out together.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};
use std::time::Duration;

use crossbeam_utils::atomic::AtomicCell;

use super::barrier::Barrier;
use super::collector::{Collector, Harvest};
use super::meetings::Point;
use super::pacer::Pacer;
use super::recorder::Recorder;
use super::sampler::{Call, Sampler, Timing, Turn};
use crate::model::{Error, LoopResult, Series};

/// Takes samples with a sampler for each arm.
pub(super) type Schedule<'a> = dyn Fn(&mut [&mut dyn Sampler]) -> Result<(), Error> + Sync + 'a;

/// What the members of a team share.
pub(super) struct Link {
    pub barrier: Arc<Barrier>,
    order: AtomicCell<Order>,
    /// The slowest worker's timed part: of the last call, and of any so far.
    slowest_ns: AtomicU64,
    longest_ns: AtomicU64,
    /// The operations of the last call that were left untimed.
    untimed_ops: AtomicU64,
    /// In the last call of an open loop: the longest that a receiver's last message stood in a queue,
    /// and the most that other tasks took from a worker.
    queued_ticks: AtomicU64,
    absent_ns: AtomicU64,
    /// The others sleep on this for as long as the leader holds it.
    resting: RwLock<()>,
}

/// What the leader tells all workers to do next.
#[derive(Clone, Copy)]
enum Order {
    Call { arm: usize, call: Call },
    Discard { arm: usize, samples: u32 },
    Rest,
    End,
}

impl Link {
    pub fn new(workers: usize, crowded: bool, events: usize) -> Self {
        Self {
            barrier: Arc::new(Barrier::new(workers, crowded, events)),
            order: AtomicCell::new(Order::End),
            slowest_ns: AtomicU64::new(0),
            longest_ns: AtomicU64::new(0),
            untimed_ops: AtomicU64::new(0),
            queued_ticks: AtomicU64::new(0),
            absent_ns: AtomicU64::new(0),
            resting: RwLock::default(),
        }
    }

    pub fn longest_call(&self) -> Duration {
        Duration::from_nanos(self.longest_ns.load(Relaxed))
    }

    fn meet(&self) -> Result<(), Error> {
        (self.barrier.meet(Point::Round).map(drop)).ok_or_else(cancelled)
    }
}

pub(super) fn cancelled() -> Error {
    Error::failed("the run was cancelled")
}

/// One worker's part in one arm.
pub(super) struct Arm {
    name: Option<String>,
    collector: Collector,
}

impl Arm {
    pub fn new(template: Series) -> Self {
        Self {
            name: template.subject.arm.clone(),
            collector: Collector::new(template),
        }
    }
}

pub(super) struct Member<'a> {
    link: &'a Link,
    recorder: Recorder,
    arms: Vec<Arm>,
    /// Calls the loop function of an arm.
    function: &'a mut dyn FnMut(usize, &mut Recorder) -> LoopResult,
    last: Timing,
    rest: Option<RwLockWriteGuard<'a, ()>>,
}

impl<'a> Member<'a> {
    pub fn new(
        link: &'a Link,
        recorder: Recorder,
        arms: Vec<Arm>,
        function: &'a mut dyn FnMut(usize, &mut Recorder) -> LoopResult,
    ) -> Self {
        Self {
            link,
            recorder,
            arms,
            function,
            last: Timing::default(),
            rest: None,
        }
    }

    /// Leads by `schedule` if this is the first worker, and else obeys, until the run ends.
    pub fn serve(mut self, schedule: &Schedule) -> Result<Vec<Harvest>, Error> {
        self.link.meet()?;
        if self.recorder.worker() == 0 {
            let arms = 0..self.arms.len();
            let leader = &RefCell::new(&mut self);
            let mut samplers = Vec::from_iter(arms.map(|arm| WholeTeam { leader, arm }));
            let all = samplers.iter_mut().map(|one| one as &mut dyn Sampler);
            schedule(&mut Vec::from_iter(all))?;
            self.lead(Order::End)?;
        } else {
            while self.obey()? {}
        }
        let arms = self.arms.into_iter();
        Ok(arms
            .map(|arm| arm.collector.finish(&self.recorder))
            .collect())
    }

    fn lead(&mut self, order: Order) -> Result<(), Error> {
        self.rest = None;
        self.link.order.store(order);
        self.obey().map(drop)
    }

    /// Carries out the next order between two meetings, and says if another will follow.
    fn obey(&mut self) -> Result<bool, Error> {
        self.link.meet()?;
        let order = self.link.order.load();
        match order {
            Order::Call { arm, call } => self.call(arm, call)?,
            Order::Discard { arm, samples } => self.arms[arm].collector.discard(samples),
            Order::Rest | Order::End => {}
        }
        self.link.meet()?;
        if matches!(order, Order::Rest) && self.rest.is_none() {
            drop(self.link.resting.read());
        }
        Ok(!matches!(order, Order::End))
    }

    fn call(&mut self, arm: usize, call: Call) -> Result<(), Error> {
        let Arm { name, collector } = &mut self.arms[arm];
        let called = collector.call(call, &mut self.recorder, &mut |rec| {
            (self.function)(arm, rec)
        });
        self.last = called.map_err(|error| error.in_arm(name.as_deref()))?;
        (self.link.slowest_ns).fetch_max(self.last.timed_ns as u64, Relaxed);
        (self.link.untimed_ops).fetch_add(self.recorder.frame.contention.untimed_ops, Relaxed);
        match self.arms[arm]
            .collector
            .pacer
            .as_ref()
            .is_some_and(Pacer::is_open_loop)
        {
            true => self.settle_backlog(arm),
            false => Ok(()),
        }
    }

    /// Receivers empty their queues before a call ends. So that this hides no overload, the senders'
    /// next operations fall due meanwhile. A worker that lost its CPU may have held up any other.
    fn settle_backlog(&mut self, arm: usize) -> Result<(), Error> {
        let (link, collector) = (self.link, &mut self.arms[arm].collector);
        link.queued_ticks
            .fetch_max(self.recorder.frame.inbox.queued_ticks(), Relaxed);
        link.absent_ns
            .fetch_max(collector.absent_ns as u64, Relaxed);
        link.meet()?;
        let ticks = link.queued_ticks.load(Relaxed);
        if let Some(pacer) = &mut collector.pacer {
            pacer.fall_behind(ticks as f64 * self.recorder.meter.clock.ns_per_tick);
            pacer.excuse_backlog(link.absent_ns.load(Relaxed) as f64);
        }
        Ok(())
    }
}

/// The sampler that has every worker call one arm's loop function.
struct WholeTeam<'a, 'b, 'c> {
    leader: &'a RefCell<&'b mut Member<'c>>,
    arm: usize,
}

impl Sampler for WholeTeam<'_, '_, '_> {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
        let (mut leader, arm) = (self.leader.borrow_mut(), self.arm);
        turn.run(&mut |call| {
            leader.lead(Order::Call { arm, call })?;
            leader.link.queued_ticks.store(0, Relaxed);
            leader.link.absent_ns.store(0, Relaxed);
            let timed_ns = leader.link.slowest_ns.swap(0, Relaxed);
            leader.link.longest_ns.fetch_max(timed_ns, Relaxed);
            let all_ops = call.loops as f64 * leader.link.barrier.workers as f64;
            Ok(Timing {
                untimed_share: leader.link.untimed_ops.swap(0, Relaxed) as f64 / all_ops,
                timed_ns: timed_ns as f64,
                core_width: None,
                ..leader.last
            })
        })
    }

    fn discard(&mut self, samples: u32) -> Result<(), Error> {
        let arm = self.arm;
        (self.leader.borrow_mut()).lead(Order::Discard { arm, samples })
    }

    fn rest(&mut self) -> Result<(), Error> {
        let mut leader = self.leader.borrow_mut();
        if leader.rest.is_none() {
            let resting = leader.link.resting.write();
            leader.rest = Some(resting.unwrap_or_else(PoisonError::into_inner));
            leader.link.order.store(Order::Rest);
            leader.obey()?;
        }
        Ok(())
    }
}
