//! A benchmark's name and settings.

use std::sync::Arc;
use std::time::Duration;

use super::settings::Settings;
use super::task::Task;

/// A benchmark's name and settings. Its `run` functions take the code to time.
///
/// Nothing but the name is needed: by default a run warms up, finds a loop count that makes a
/// sample last about 80 µs (500 µs in a concurrent run), runs for 0.6 s without a break, and
/// samples for 50 ms, or longer while another thread shares the core. A run's intervals cover its own
/// process only. Under [`main`](crate::main), flags on the command line win over what is set here.
///
/// ```
/// use std::hint::black_box;
///
/// let bench = time_bench::Bench::new("count_ones").loops(1_000).samples(50).step(64);
/// let report = bench.run(|rec| rec.iter(|| black_box(77_u64).count_ones()))?;
/// assert_eq!(report.results()[0].records().len(), 50);
/// # Ok::<(), time_bench::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is measured until a `run` function is called"]
pub struct Bench {
    pub(crate) name: String,
    pub(crate) step: u64,
    pub(crate) bytes: Option<u64>,
    pub(crate) elements: Option<u64>,
    pub(crate) own: Settings,
    /// From the command line.
    pub(crate) overrides: Settings,
    pub(crate) waits: bool,
    pub(crate) pin: Option<usize>,
    pub(crate) allowed: Vec<String>,
    pub(crate) ignored: bool,
    /// For a loop function whose time holds a cost that each call has once.
    pub(crate) least_sample: Duration,
    /// Under [`main`](crate::main).
    pub(crate) task: Option<Arc<Task>>,
}

impl Bench {
    /// A benchmark with the default settings. By convention a name is `family/case`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            step: 0,
            bytes: None,
            elements: None,
            own: Settings::default(),
            overrides: Settings::default(),
            waits: false,
            pin: None,
            allowed: Vec::new(),
            ignored: false,
            least_sample: Duration::ZERO,
            task: None,
        }
    }

    /// Fixes the operations in each sample, at 1 or more, in place of calibrating.
    pub fn loops(mut self, loops: u64) -> Self {
        self.own.loops = Some(loops);
        self
    }

    /// Fixes the number of samples, from 1 to 10 million, in place of sampling for a time. The
    /// benchmark then has no unbroken run and no untrained cost, which would take further calls.
    pub fn samples(mut self, samples: usize) -> Self {
        self.own.samples = Some(samples);
        self
    }

    /// Sets how long to measure for. By default the loop runs for 0.6 s without a break, and is then
    /// sampled for 50 ms. A time over 0.6 s lengthens the unbroken run, to catch rarer costs. One
    /// under 50 ms shortens both alike. Arms and [latencies](Self::latency) are also sampled for all of it.
    ///
    /// With [`samples`](Self::samples) there is no unbroken run, and the time is shared out among those.
    pub fn time(mut self, time: Duration) -> Self {
        self.own.time = Some(time);
        self
    }

    /// Fixes the calls made before sampling, in place of warming up for a tenth of the time.
    /// Calibration's calls count among them, and may be more.
    pub fn warm_up(mut self, calls: usize) -> Self {
        (self.own.warm_up, self.own.warm_up_time) = (Some(calls), None);
        self
    }

    /// Sets how long to warm up for. Samples that still cost more than later ones are dropped too.
    pub fn warm_up_time(mut self, time: Duration) -> Self {
        (self.own.warm_up, self.own.warm_up_time) = (None, Some(time));
        self
    }

    /// Keeps the very first call, with its cold caches and page faults, and reports it apart as
    /// [`Row::first_round`](crate::Row::first_round). It counts as a call of the warm-up.
    pub fn first_round_apart(mut self) -> Self {
        self.own.first_round_apart = Some(true);
        self
    }

    /// Also times single operations, for [`Row::latency_ns`](crate::Row::latency_ns): p50, p90,
    /// p99, p99.9 and the maximum. Comparisons then give p99 a verdict too.
    ///
    /// This takes samples of its own after the usual ones, so the cost per operation is unchanged.
    /// Every `iter` function takes part, and a hand-written loop calls
    /// [`time_one`](crate::Recorder::time_one).
    ///
    /// The figures are closed-loop service times: an operation starts when the last has ended, so
    /// they hold none of the queueing that requests would see if they came at a fixed [`rate`](Self::rate).
    ///
    /// ```
    /// let mut queue = std::collections::VecDeque::from([0; 100]);
    /// let bench = time_bench::Bench::new("rotate").latency();
    /// # let bench = bench.samples(7);
    /// let report = bench.run(|rec| rec.iter(|| queue.rotate_left(30)))?;
    /// println!("p99: {:?} ns", report.results()[0].latency_ns().unwrap().p99());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn latency(mut self) -> Self {
        self.own.latency = Some(true);
        self
    }

    /// Has operations fall due evenly, this many a second on each worker, whether or not the last has
    /// ended. It turns on [`latency`](Self::latency), which then runs from when an operation was due, so a
    /// stall shows in all that queued behind it. The cost per operation holds no waiting.
    ///
    /// Every `iter` function takes part. A hand-written loop calls [`time_one`](crate::Recorder::time_one)
    /// or [`stamp`](crate::Recorder::stamp), or else is not held back, as suits a receiver. A rate that
    /// cannot be sustained gets the warning `overloaded`.
    ///
    /// ```
    /// let mut log = std::collections::VecDeque::from([0; 100]);
    /// let bench = time_bench::Bench::new("rotate").rate(100_000.0);
    /// # let bench = bench.samples(7);
    /// let report = bench.run(|rec| rec.iter(|| log.rotate_left(30)))?;
    /// println!("p99: {:?} ns", report.results()[0].latency_ns().unwrap().p99());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn rate(mut self, per_second: f64) -> Self {
        self.own.rate = Some(per_second);
        self
    }

    /// Keeps the thread busy for this long between two operations, as other work would. That time is in
    /// no cost, but it is in a concurrent run's throughput. Loops take part as under [`rate`](Self::rate).
    ///
    /// ```
    /// use std::{sync::Mutex, time::Duration};
    /// use time_bench::{Bench, CpuSet};
    ///
    /// let lock = Mutex::new(());
    /// for ns in [100, 1000] {
    ///     let bench = Bench::new("lock").step(ns).think_time(Duration::from_nanos(ns));
    /// #   let bench = bench.samples(7);
    ///     let report = bench.run_concurrent(&CpuSet::allowed()?, |rec| rec.iter(|| drop(lock.lock())))?;
    ///     println!("{report}");
    /// }
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn think_time(mut self, time: Duration) -> Self {
        self.own.think_time = Some(time);
        self
    }

    /// Pins this many workers to each CPU of a concurrent run, so that one can lose the CPU while it
    /// holds a lock. A worker's time then holds its waits for the CPU, and it has no cycles. Single
    /// runs and pairs of CPUs ignore it.
    ///
    /// ```
    /// let (cpus, lock) = (time_bench::CpuSet::allowed()?, std::sync::Mutex::new(()));
    /// let bench = time_bench::Bench::new("lock").threads_per_cpu(4);
    /// # let bench = bench.loops(100).samples(3);
    /// let report = bench.run_concurrent(&cpus, |rec| rec.iter(|| drop(lock.lock())))?;
    /// assert_eq!(report.concurrent()[0].workers(), 4 * cpus.len());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn threads_per_cpu(mut self, threads: usize) -> Self {
        self.own.threads_per_cpu = Some(threads);
        self
    }

    /// Also times an operation with its data and code out of the caches, for
    /// [`Row::cold_ns_per_op`](crate::Row::cold_ns_per_op). Concurrent runs have no such figure.
    ///
    /// This comes after the usual samples. It reads through 256 MiB, or four times the largest
    /// cache if that is more, before each of 16 calls.
    ///
    /// ```
    /// # use std::hint::black_box;
    /// let table = std::collections::BTreeSet::from_iter(0..1000);
    /// let bench = time_bench::Bench::new("lookup").cold();
    /// # let bench = bench.samples(7);
    /// let report = bench.run(|rec| rec.iter(|| table.contains(black_box(&7))))?;
    /// println!("{:?}", report.results()[0].cold_ns_per_op());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn cold(mut self) -> Self {
        self.own.cold = Some(true);
        self
    }

    /// Sets a parameter, such as a size, that the loop function reads from
    /// [`Recorder::step`](crate::Recorder::step). Rows of one name form a curve over their steps.
    pub fn step(mut self, step: u64) -> Self {
        self.step = step;
        self
    }

    /// Sets the bytes that one operation handles, in each phase, to get a rate in GB/s.
    pub fn bytes(mut self, bytes: u64) -> Self {
        self.bytes = Some(bytes);
        self
    }

    /// Sets the elements that one operation handles, in each phase, to get elements a second.
    pub fn elements(mut self, elements: u64) -> Self {
        self.elements = Some(elements);
        self
    }

    /// Counts these events too, besides cycles and instructions: a comma-separated list of up to
    /// 32 of `perf`'s names, such as `branch-misses,cache-misses,page-faults`, or of raw events
    /// such as `r00c0`. An event that the machine cannot count gets a warning and no figure.
    pub fn events(mut self, list: &str) -> Self {
        self.own.add_events(list);
        self
    }

    /// Declares that the thread sleeps, or waits for a device or for other threads. Cycles would
    /// mean nothing, so there are none, and time off the CPU is not taken for a disturbance.
    pub fn waits(mut self) -> Self {
        self.waits = true;
        self
    }

    /// Keeps a single run or a comparison on one CPU, and restores the thread's mask afterwards.
    /// It is not the default because threads that the loop function starts inherit the mask.
    pub fn pin(mut self, cpu: usize) -> Self {
        self.pin = Some(cpu);
        self
    }

    /// Drops warnings of this [kind](crate::Warning::kind), where they are expected. It also takes
    /// the name of a [disturbance](crate::Row::disturbances).
    pub fn allow(mut self, kind: &str) -> Self {
        self.allowed.push(kind.to_owned());
        self
    }

    /// Has [`main`](crate::main) run it only with `--ignored` or `--include-ignored`.
    pub fn ignore(mut self) -> Self {
        self.ignored = true;
        self
    }

    /// This benchmark as a member of `group`, whose settings fill in for those that it lacks.
    pub(crate) fn within(self, group: &Self) -> Self {
        Self {
            name: match (group.name.as_str(), self.name.as_str()) {
                ("", name) | (name, "") => name.to_owned(),
                (group, own) => format!("{group}/{own}"),
            },
            step: if self.step == 0 {
                group.step
            } else {
                self.step
            },
            bytes: self.bytes.or(group.bytes),
            elements: self.elements.or(group.elements),
            own: self.own.over(&group.own),
            overrides: self.overrides,
            waits: self.waits || group.waits,
            pin: self.pin.or(group.pin),
            allowed: [self.allowed, group.allowed.clone()].concat(),
            ignored: self.ignored || group.ignored,
            least_sample: self.least_sample,
            task: self.task,
        }
    }

    pub(crate) fn id(&self) -> String {
        crate::model::id(&self.name, self.step)
    }
}
