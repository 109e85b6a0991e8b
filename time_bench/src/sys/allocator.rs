//! Counts each thread's allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// A global allocator that adds `allocations` and `allocated_bytes` to every row's counters, and
/// `peak_bytes` to its metrics.
///
/// It counts what the timed thread allocates while its timer runs. A reallocation counts as one
/// allocation of the new size. The counting is itself timed: some twenty instructions an allocation.
///
/// `peak_bytes` is the most that one operation had allocated and not yet freed. What earlier
/// operations left behind, such as the results of a batch, does not count.
///
/// ```
/// use time_bench::{Bench, CountingAllocator};
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator::system();
///
/// # fn main() -> Result<(), time_bench::Error> {
/// let report = Bench::new("box").run(|rec| rec.iter(|| Box::new(7_u64)))?;
/// let bytes = report.results()[0].counter("allocated_bytes").unwrap();
/// assert_eq!(bytes.per_op().mean(), 8.0);
/// assert_eq!(report.results()[0].metric("peak_bytes").unwrap().median(), 8.0);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct CountingAllocator<A = System>(A);

impl CountingAllocator {
    /// Counts calls to the system allocator.
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> CountingAllocator<A> {
    /// Counts calls to another allocator.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

/// What a thread has done to the heap since some moment.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heap {
    pub allocations: u64,
    pub bytes: u64,
    /// Bytes allocated less bytes freed. Freeing older blocks takes it below zero.
    live: i64,
    /// The most that `live` has been.
    peak: i64,
    /// The same two, if freeing older blocks stopped at zero.
    own_live: i64,
    own_peak: i64,
    /// The most that one request added.
    largest: i64,
}

/// What some timed spans did to the heap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HeapTotals {
    pub allocations: u64,
    pub bytes: u64,
    /// What the spans left allocated.
    net: i64,
    /// With older blocks that were freed counting against the new ones, and not.
    levels: Levels,
    own_levels: Levels,
    largest: i64,
}

/// How high the allocated bytes stood in some spans.
#[derive(Clone, Copy, Debug, Default)]
struct Levels {
    /// What all of them left.
    kept: i64,
    /// The highest peak of a span, and the most that one's peak was over what it left.
    peak: i64,
    passing: i64,
}

thread_local! {
    // Constant and without a destructor, so that using it never allocates.
    static HEAP: Cell<Heap> = const { Cell::new(Heap { allocations: 0, bytes: 0, live: 0, peak: 0, own_live: 0, own_peak: 0, largest: 0 }) };
}

impl Heap {
    /// Totals for this thread, since its last [`reset`](Self::reset).
    pub fn now() -> Self {
        HEAP.get()
    }

    pub fn reset() {
        HEAP.set(Self::default());
    }

    /// Whether the program's global allocator is a [`CountingAllocator`].
    pub fn is_counted() -> bool {
        let before = Self::now().allocations;
        drop(std::hint::black_box(Box::new(0_u8)));
        Self::now().allocations != before
    }

    #[inline]
    fn grow(&mut self, bytes: i64) {
        self.live = self.live.wrapping_add(bytes);
        self.own_live = self.own_live.wrapping_add(bytes).max(0);
        if bytes > 0 {
            self.peak = self.peak.max(self.live);
            self.own_peak = self.own_peak.max(self.own_live);
            self.largest = self.largest.max(bytes);
        }
    }
}

impl Levels {
    fn of_span(live: i64, peak: i64) -> Self {
        let kept = live.max(0);
        Self {
            kept,
            peak,
            passing: peak - kept,
        }
    }

    fn add(&mut self, other: Self) {
        self.kept += other.kept;
        self.peak = self.peak.max(other.peak);
        self.passing = self.passing.max(other.passing);
    }

    /// What one of `ops` operations held in passing, and its share of what was left.
    fn peak_of_one(self, ops: f64) -> f64 {
        (self.passing as f64 + self.kept as f64 / ops).min(self.peak as f64)
    }
}

impl From<Heap> for HeapTotals {
    fn from(span: Heap) -> Self {
        Self {
            allocations: span.allocations,
            bytes: span.bytes,
            net: span.live,
            levels: Levels::of_span(span.live, span.peak),
            own_levels: Levels::of_span(span.own_live, span.own_peak),
            largest: span.largest,
        }
    }
}

impl HeapTotals {
    pub fn add(&mut self, other: Self) {
        self.allocations += other.allocations;
        self.bytes += other.bytes;
        self.net += other.net;
        self.levels.add(other.levels);
        self.own_levels.add(other.own_levels);
        self.largest = self.largest.max(other.largest);
    }

    /// The peak of one of `ops` operations. Marking where each begins would add to the time of all.
    pub fn peak_of_one(phases: &[Self], ops: u64) -> f64 {
        let (ops, mut live, mut peak) = (ops.max(1) as f64, 0.0, 0.0_f64);
        for phase in phases {
            let alone = phase.own_levels.peak_of_one(ops).max(phase.largest as f64);
            // Each phase begins with what those before it left.
            peak = peak.max(alone).max(live + phase.levels.peak_of_one(ops));
            live += phase.net as f64 / ops;
        }
        peak.round()
    }
}

/// Counts a request for `bytes` in place of `old_bytes`, and passes on the `block` that it got.
#[inline]
fn count(block: *mut u8, bytes: usize, old_bytes: usize) -> *mut u8 {
    let mut heap = HEAP.get();
    heap.allocations = heap.allocations.wrapping_add(1);
    heap.bytes = heap.bytes.wrapping_add(bytes as u64);
    if !block.is_null() {
        heap.grow(bytes as i64 - old_bytes as i64);
    }
    HEAP.set(heap);
    block
}

#[inline]
fn count_freed(bytes: usize) {
    let mut heap = HEAP.get();
    heap.grow(-(bytes as i64));
    HEAP.set(heap);
}

// SAFETY: every call goes unchanged to an allocator that keeps the contract, and counting neither
// allocates nor panics.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises pass through.
        count(unsafe { self.0.alloc(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises pass through.
        count(unsafe { self.0.alloc_zeroed(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller's promises pass through, and `block` came from the same allocator.
        let block = unsafe { self.0.realloc(block, layout, new_size) };
        count(block, new_size, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count_freed(layout.size());
        // SAFETY: the caller's promises pass through, and `block` came from the same allocator.
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The peak of one operation, which makes these changes in turn, in spans of so many.
    fn peak(changes: &[i64], batches: &[u64]) -> f64 {
        let mut totals = HeapTotals::default();
        for &ops in batches {
            let mut span = Heap::default();
            for change in changes.repeat(ops as usize) {
                span.grow(change);
            }
            totals.add(span.into());
        }
        HeapTotals::peak_of_one(&[totals], batches.iter().sum())
    }

    #[test]
    fn the_peak_is_one_operations_however_many_ran_together() {
        for batches in [&[1][..], &[2048], &[64, 64, 7]] {
            assert_eq!(peak(&[1000, -1000], batches), 1000.0);
            assert_eq!(peak(&[1000], batches), 1000.0);
            assert_eq!(peak(&[5000, 1000, -5000], batches), 6000.0);
            // It frees its input, which was made before the timer ran.
            assert_eq!(peak(&[300, -1000], batches), 300.0);
            assert_eq!(peak(&[-64_000, 60_000], batches), 60_000.0);
            assert_eq!(peak(&[], batches), 0.0);
        }
    }
}
