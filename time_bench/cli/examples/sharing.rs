//! Planted cases of sharing, for `tests/sharing.rs` and `scripts/sharing-targets`.
//!
//! A comment such as `// false: counters` marks a line to blame, with the kind and the benchmark.
//! Each case has a twin that runs the same code on data that lies apart. Called by a name that ends
//! in `unpadded`, the program stands for a build in which `pipe` has lost its padding, and does more work.

use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, RwLock};

use crossbeam_queue::ArrayQueue;
use crossbeam_utils::CachePadded;
use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder, Report};

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Both workers use one value.
    Same,
    /// Each has its own, on one cache line.
    Adjacent,
    Apart,
}

#[derive(Default)]
struct Two<T>([CachePadded<[T; 2]>; 2]);

impl<T> Two<T> {
    fn of(make: impl Fn() -> T) -> Self {
        Self([(); 2].map(|()| CachePadded::new([make(), make()])))
    }

    fn get(&self, layout: Layout, worker: usize) -> &T {
        match layout {
            Layout::Same => &self.0[0][0],
            Layout::Adjacent => &self.0[0][worker],
            Layout::Apart => &self.0[worker][0],
        }
    }
}

type Outcome = Result<Report, Error>;
type Case = fn(Bench, Layout) -> Outcome;

fn two_cpus() -> Result<CpuSet, Error> {
    (CpuSet::allowed()?.first(2)).ok_or_else(|| Error::skipped("needs 2 CPUs"))
}

fn on_two(bench: Bench, function: impl Fn(&mut Recorder) -> LoopResult + Sync) -> Outcome {
    bench.run_concurrent(&two_cpus()?, function)
}

/// The state of a worker is whether it has the first role.
fn in_roles(
    bench: Bench,
    roles: [&str; 2],
    function: impl Fn(&mut Recorder, &mut bool) -> LoopResult + Sync,
) -> Outcome {
    let set_up = |worker: &mut time_bench::Worker| {
        worker.set_role(roles[worker.index()]);
        Ok(worker.index() == 0)
    };
    bench.run_concurrent_with(&two_cpus()?, set_up, function)
}

static HITS: Two<AtomicU64> =
    Two([const { CachePadded::new([const { AtomicU64::new(0) }; 2]) }; 2]);

fn counters(bench: Bench, layout: Layout) -> Outcome {
    on_two(bench, |rec| {
        let hits = HITS.get(layout, rec.worker());
        rec.iter(|| hits.fetch_add(1, Relaxed)) // false: counters, true: one_counter
    })
}

fn read_beside_write(bench: Bench, layout: Layout) -> Outcome {
    let fields = Box::<Two<AtomicU64>>::default();
    in_roles(bench, ["writer", "reader"], |rec, writes| {
        let field = fields.get(layout, rec.worker());
        match writes {
            true => rec.iter(|| field.store(1, Relaxed)), // false: read_beside_write
            false => rec.iter(|| field.load(Relaxed)),
        }
    })
}

fn std_mutexes(bench: Bench, layout: Layout) -> Outcome {
    let locks = Two::<Mutex<u64>>::default();
    on_two(bench, |rec| {
        let lock = locks.get(layout, rec.worker());
        rec.iter(|| *lock.lock().unwrap() += 1) // false: std_mutexes, true: one_std_mutex
    })
}

fn parking_lots(bench: Bench, layout: Layout) -> Outcome {
    let locks = Two::<parking_lot::Mutex<u64>>::default();
    on_two(bench, |rec| {
        let lock = locks.get(layout, rec.worker());
        rec.iter(|| *lock.lock() += 1) // false: parking_lots, true: one_parking_lot
    })
}

fn readers(bench: Bench, layout: Layout) -> Outcome {
    let locks = Two::<RwLock<u64>>::default();
    on_two(bench, |rec| {
        let lock = locks.get(layout, rec.worker());
        rec.iter(|| *lock.read().unwrap()) // true: readers
    })
}

/// The clone is dropped by time_bench's own loop.
fn arc_clone(bench: Bench, layout: Layout) -> Outcome {
    let values = Two::of(|| Arc::new(CachePadded::new(7)));
    on_two(bench, |rec| {
        let value = values.get(layout, rec.worker());
        rec.iter(|| Arc::clone(value)) // true: arc_clone
    })
}

fn array_queue(bench: Bench, layout: Layout) -> Outcome {
    let queues = Two::of(|| ArrayQueue::new(1024));
    on_two(bench, |rec| {
        let queue = queues.get(layout, rec.worker());
        rec.iter(|| (queue.push(1_u64), queue.pop())) // true: array_queue
    })
}

/// Its workers sleep when they have to wait.
fn channel(bench: Bench, layout: Layout) -> Outcome {
    let channels = Two::of(|| crossbeam_channel::bounded(64));
    in_roles(bench, ["producer", "consumer"], |rec, produces| {
        let (sender, receiver) = channels.get(layout, rec.worker());
        let send = || sender.send(1_u64).unwrap(); // true: channel
        let receive = || receiver.recv().unwrap(); // true: channel
        match (layout, produces) {
            (Layout::Apart, _) => rec.iter(|| (send(), receive())),
            (_, true) => rec.iter(send),
            (_, false) => rec.iter(receive),
        }
    })
}

#[inline(never)]
fn sum(mut terms: u64) -> u64 {
    let (mut sum, modulus) = (0, black_box(1009));
    while terms > 0 {
        sum = (sum + terms) % modulus;
        terms -= 1;
    }
    sum
}

const SLOTS: usize = 1024;

/// One end of a queue from one thread to another.
struct RingEnd<'a> {
    tail: &'a AtomicU64,
    head: &'a AtomicU64,
    slots: &'a [AtomicU64; SLOTS],
    /// The other end's index, as it was last read.
    seen: u64,
}

impl RingEnd<'_> {
    fn push(&mut self, item: u64) {
        let tail = self.tail.load(Relaxed);
        while tail - self.seen >= SLOTS as u64 {
            self.seen = self.head.load(Acquire);
        }
        self.slots[tail as usize % SLOTS].store(item, Relaxed);
        self.tail.store(tail + 1, Release); // false: ring
    }

    fn pop(&mut self) -> u64 {
        let head = self.head.load(Relaxed);
        while head >= self.seen {
            self.seen = self.tail.load(Acquire);
        }
        let item = self.slots[head as usize % SLOTS].load(Relaxed);
        self.head.store(head + 1, Release); // false: ring
        item
    }
}

fn ring(bench: Bench, layout: Layout) -> Outcome {
    ring_with_work(bench, layout, 0)
}

/// With a `sum` of that many terms for each item, it is slower however the machine runs the workers.
fn ring_with_work(bench: Bench, layout: Layout, terms: u64) -> Outcome {
    let work = move || if terms > 0 { sum(terms) } else { 0 };
    let indices = Box::<Two<AtomicU64>>::default();
    let slots = Box::new(CachePadded::new([const { AtomicU64::new(0) }; SLOTS]));
    in_roles(bench, ["producer", "consumer"], |rec, produces| {
        let mut end = RingEnd {
            tail: indices.get(layout, 0),
            head: indices.get(layout, 1),
            slots: &slots,
            seen: 0,
        };
        match produces {
            true => rec.iter(|| end.push(work())),
            false => rec.iter(|| end.pop() + work()),
        }
    })
}

fn main() -> ExitCode {
    use Layout::{Adjacent, Apart, Same};
    let cases: [(&str, Case, Layout); 12] = [
        ("counters", counters, Adjacent),
        ("one_counter", counters, Same),
        ("read_beside_write", read_beside_write, Adjacent),
        ("std_mutexes", std_mutexes, Adjacent),
        ("one_std_mutex", std_mutexes, Same),
        ("parking_lots", parking_lots, Adjacent),
        ("one_parking_lot", parking_lots, Same),
        ("readers", readers, Same),
        ("arc_clone", arc_clone, Same),
        ("array_queue", array_queue, Same),
        ("channel", channel, Same),
        ("ring", ring, Adjacent),
    ];
    let is_unpadded = (std::env::args().next()).is_some_and(|name| name.ends_with("unpadded"));
    time_bench::main(|suite| {
        for (name, case, layout) in cases {
            suite.add(Bench::new(name), move |bench| case(bench, layout));
            suite.add(Bench::new(format!("twin/{name}")), move |bench| {
                case(bench, Apart)
            });
        }
        suite.add(
            Bench::new("pipe").loops(50),
            move |bench| match is_unpadded {
                true => ring_with_work(bench, Adjacent, 1000),
                false => ring(bench, Apart),
            },
        );
        suite.add(Bench::new("allocating"), |bench| {
            on_two(bench, |rec| rec.iter(|| vec![black_box(1_u8); 100]))
        });
        suite.add(Bench::new("long_hold").loops(1), |bench| {
            let lock = Mutex::new(());
            on_two(bench, |rec| {
                rec.iter(|| {
                    let _held = lock.lock();
                    sum(500_000)
                })
            })
        });
    })
}
