//! crossbeam's queues, on one CPU and between CPUs.
//!
//! One operation of each case, after `array_`, `seg_` or `channel_`:
//!
//! - `same_cpu/N`: a word put and got again
//! - `cross_cpu/N`: a word put on one CPU, or got on another
//! - `all_cpus/N`: the same, with producers and consumers on alternate CPUs; needs four
//!
//! A bulk of N words, from 1 to 16, travels in one slot, and the cost is for each word. A queue
//! holds 256 slots; `SegQueue` has no bound, so its producers hold back. Time spent waiting for
//! room or for an item counts, so both ends show the pace of the slower. The cross-CPU figures can
//! differ severalfold between runs, so heed their intervals before you choose a queue by them.

use std::hint::black_box;

use crossbeam_channel::{Receiver, Sender};
use crossbeam_queue::{ArrayQueue, SegQueue};
use time_bench::{Bench, CpuSet, Error, Report, Suite};

use crate::support::hand_over::{self, CAPACITY, Cargo, Queue};
use crate::support::{at_least, check, sum_to, time_passes, two_cpus};

type Runner = fn(Bench) -> Result<Report, Error>;

macro_rules! each_bulk {
    ($runner:ident, $queue:ident) => {
        each_bulk!($runner, $queue: 1 2 4 8 16)
    };
    ($runner:ident, $queue:ident: $($bulk:literal)*) => {
        &[$(($bulk, $runner::<$queue<[u64; $bulk]>, $bulk> as Runner)),*]
    };
}

pub fn register(suite: &mut Suite) {
    let cases: [(&str, &[(u64, Runner)]); 9] = [
        ("array_same_cpu", each_bulk!(same_cpu, ArrayQueue)),
        ("seg_same_cpu", each_bulk!(same_cpu, SegQueue)),
        ("channel_same_cpu", each_bulk!(same_cpu, Channel)),
        ("array_cross_cpu", each_bulk!(cross_cpu, ArrayQueue)),
        ("seg_cross_cpu", each_bulk!(cross_cpu, SegQueue)),
        ("channel_cross_cpu", each_bulk!(cross_cpu, Channel)),
        ("array_all_cpus", each_bulk!(all_cpus, ArrayQueue: 1 16)),
        ("seg_all_cpus", each_bulk!(all_cpus, SegQueue: 1 16)),
        ("channel_all_cpus", each_bulk!(all_cpus, Channel: 1 16)),
    ];
    for (name, bulks) in cases {
        for &(bulk, run) in bulks {
            suite.add(Bench::new(format!("queue/{name}")).step(bulk), run);
        }
    }
}

impl<T: Send> Queue<T> for SegQueue<T> {
    fn new() -> Self {
        SegQueue::new()
    }

    /// It has no bound of its own, and a quick producer could fill the machine's memory. Its
    /// length is asked only now and then, as that takes the consumer's cache line.
    fn put(&self, item: T, number: u64) -> Result<(), T> {
        if number.is_multiple_of(CAPACITY as u64) && self.len() >= CAPACITY {
            return Err(item);
        }
        self.push(item);
        Ok(())
    }

    fn get(&self) -> Option<T> {
        self.pop()
    }
}

struct Channel<T>(Sender<T>, Receiver<T>);

impl<T: Send> Queue<T> for Channel<T> {
    fn new() -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(CAPACITY);
        Self(sender, receiver)
    }

    fn put(&self, item: T, _: u64) -> Result<(), T> {
        self.0.try_send(item).map_err(|error| error.into_inner())
    }

    fn get(&self) -> Option<T> {
        self.1.try_recv().ok()
    }
}

struct Words<const BULK: usize>;

impl<const BULK: usize> Cargo for Words<BULK> {
    type Item = [u64; BULK];
    const OPS: u64 = BULK as u64;
    const ROLES: [&str; 2] = ["put", "get"];

    fn make(&self, number: u64) -> Self::Item {
        [number; BULK]
    }

    fn consume(&self, words: Self::Item) -> u64 {
        words.into_iter().fold(0, u64::wrapping_add)
    }
}

fn same_cpu<Q: Queue<[u64; BULK]>, const BULK: usize>(bench: Bench) -> Result<Report, Error> {
    let queue = Q::new();
    let queue = black_box(&queue);
    bench.run(|rec| {
        let mut sum = 0_u64;
        time_passes(rec, BULK as u64, |number, _| {
            (queue.put(Words.make(number), number)).map_err(|_| "the queue is full")?;
            let words = queue.get().ok_or("an item never arrived")?;
            sum = sum.wrapping_add(Words.consume(words));
            Ok(())
        })?;
        check("sum", sum, sum_to(rec.loops()).wrapping_mul(BULK as u64))
    })
}

fn cross_cpu<Q: Queue<[u64; BULK]>, const BULK: usize>(bench: Bench) -> Result<Report, Error> {
    hand_over::run::<_, Q>(&bench, &two_cpus()?, &Words::<BULK>)
}

fn all_cpus<Q: Queue<[u64; BULK]>, const BULK: usize>(bench: Bench) -> Result<Report, Error> {
    let cpus = at_least(4)?;
    let in_pairs = CpuSet::new(cpus.iter().take(cpus.len() / 2 * 2))?;
    hand_over::run::<_, Q>(&bench, &in_pairs, &Words::<BULK>)
}
