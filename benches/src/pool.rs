//! Getting memory and giving it back: a page pool, and `malloc`.
//!
//! The pool has the three levels of the Linux kernel's `page_pool`: a cache that only its owner
//! touches, a ring that any CPU may return pages to, and the allocator.
//!
//! One operation of each case:
//!
//! - `page_local_cache`, `page_shared_ring`, `page_allocator`: 4 KiB taken from a page pool and
//!   returned, by each of its three paths
//! - `page_cross_cpu`: a page taken from the ring on one CPU, or returned to it on another
//! - `malloc_reused`: 256 bytes allocated and freed at once
//! - `malloc_bulk/N`: the same, where 4 to 256 are allocated before any is freed
//! - `malloc_cross_cpu`: 256 bytes allocated on one CPU, or freed on another
//!
//! The cross-CPU cases include the `ArrayQueue` that carries the pointer, and the transfer of one
//! line of the memory.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crossbeam_queue::ArrayQueue;
use time_bench::{Bench, Error, LoopResult, Recorder, Report, Suite};

use crate::support::hand_over::{self, CAPACITY, Cargo};
use crate::support::{check, sum_to, time_passes, two_cpus};

pub fn register(suite: &mut Suite) {
    let case = |name| Bench::new(format!("pool/{name}"));
    suite.add(case("page_local_cache"), |bench| {
        bench.run(|rec| page_cycle(rec, Pool::put_in_cache, [1, 0]))
    });
    suite.add(case("page_shared_ring"), |bench| {
        bench.run(|rec| page_cycle(rec, |pool, page| pool.ring.put(page), [0, 1]))
    });
    suite.add(case("page_allocator"), |bench| {
        bench.run(|rec| page_cycle(rec, |_, page| drop(page), [0, 0]))
    });
    suite.add(case("page_cross_cpu"), |bench| {
        cross_cpu(&bench, &Ring::new())
    });
    suite.add(case("malloc_reused"), |bench| bench.run(malloc_reused));
    for bulk in [4, 16, 64, 256] {
        suite.add(case("malloc_bulk").step(bulk), |bench| {
            bench.run(malloc_bulk)
        });
    }
    suite.add(case("malloc_cross_cpu"), |bench| cross_cpu(&bench, &Malloc));
}

/// Memory of which only the first word is written, so that its size costs nothing to fill.
#[repr(C)]
struct Block<const REST: usize> {
    number: u64,
    rest: MaybeUninit<[u8; REST]>,
}

type Page = Box<Block<{ 4096 - 8 }>>;
type Object = Box<Block<{ 256 - 8 }>>;

impl<const REST: usize> Block<REST> {
    #[inline(always)]
    fn allocate(number: u64) -> Box<Self> {
        let rest = MaybeUninit::uninit();
        let block = Box::new(Self { number, rest });
        // Otherwise the compiler removes an allocation that is freed at once.
        black_box(&block.number);
        block
    }
}

struct Ring(ArrayQueue<Page>);

impl Ring {
    /// Holds every page that can be on its way between two CPUs.
    fn new() -> Self {
        Self(ArrayQueue::new(2 * CAPACITY))
    }

    /// A page that finds the ring full is freed.
    #[inline]
    fn put(&self, page: Page) {
        _ = self.0.push(page);
    }
}

struct Pool {
    cache: Vec<Page>,
    ring: Ring,
    allocations: u64,
}

impl Pool {
    const CACHE_PAGES: usize = 128;

    fn new() -> Self {
        Self {
            cache: Vec::with_capacity(Self::CACHE_PAGES),
            ring: Ring::new(),
            allocations: 0,
        }
    }

    #[inline(always)]
    fn get(&mut self) -> Page {
        (self.cache.pop().or_else(|| self.ring.0.pop())).unwrap_or_else(|| {
            self.allocations += 1;
            Block::allocate(0)
        })
    }

    #[inline(always)]
    fn put_in_cache(&mut self, page: Page) {
        match self.cache.len() {
            ..Self::CACHE_PAGES => self.cache.push(page),
            _ => self.ring.put(page),
        }
    }
}

/// Gets a page and puts it back, which should leave `kept` pages in the cache and in the ring.
fn page_cycle(rec: &mut Recorder, put: impl Fn(&mut Pool, Page), kept: [usize; 2]) -> LoopResult {
    let pool = &mut Pool::new();
    put(pool, Block::allocate(0));
    rec.iter(|| {
        let page = pool.get();
        // Or the compiler sees that the two cancel out.
        black_box(&mut *pool);
        put(pool, page);
        black_box(&mut *pool);
    })?;
    let allocations = if kept == [0, 0] { rec.loops() } else { 0 };
    check("allocations", pool.allocations, allocations)?;
    check("pages kept", [pool.cache.len(), pool.ring.0.len()], kept)
}

fn malloc_reused(rec: &mut Recorder) -> LoopResult {
    let mut sum = 0_u64;
    time_passes(rec, 1, |number, _| {
        sum = sum.wrapping_add(Malloc.consume(Malloc.make(number)));
        Ok(())
    })?;
    check("sum", sum, sum_to(rec.loops()))
}

/// Allocates `step` objects and then frees them all. An operation is one object.
fn malloc_bulk(rec: &mut Recorder) -> LoopResult {
    let (bulk, mut sum) = (rec.step(), 0_u64);
    let mut objects = Vec::with_capacity(bulk as usize);
    time_passes(rec, bulk, |number, _| {
        objects.extend((0..bulk).map(|_| Malloc.make(number)));
        for object in objects.drain(..) {
            sum = sum.wrapping_add(Malloc.consume(object));
        }
        Ok(())
    })?;
    check("sum", sum, sum_to(rec.loops()).wrapping_mul(bulk))
}

fn cross_cpu<C: Cargo<Item: Send>>(bench: &Bench, source: &C) -> Result<Report, Error> {
    hand_over::run::<C, ArrayQueue<_>>(bench, &two_cpus()?, source)
}

impl Cargo for Ring {
    type Item = Page;
    const OPS: u64 = 1;
    const ROLES: [&str; 2] = ["get", "return"];

    fn make(&self, number: u64) -> Page {
        let mut page = self.0.pop().unwrap_or_else(|| Block::allocate(0));
        page.number = number;
        page
    }

    fn consume(&self, page: Page) -> u64 {
        let number = page.number;
        self.put(page);
        number
    }
}

struct Malloc;

impl Cargo for Malloc {
    type Item = Object;
    const OPS: u64 = 1;
    const ROLES: [&str; 2] = ["malloc", "free"];

    #[inline(always)]
    fn make(&self, number: u64) -> Object {
        Block::allocate(number)
    }

    #[inline(always)]
    fn consume(&self, object: Object) -> u64 {
        object.number
    }
}
