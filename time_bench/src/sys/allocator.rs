//! Counts each thread's allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// A global allocator that adds `allocations` and `allocated_bytes` to every row's counters.
///
/// It counts what the timed thread allocates while its timer runs. A reallocation counts as one
/// allocation of the new size. The counting is itself timed: two adds an allocation.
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

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heap {
    pub allocations: u64,
    pub bytes: u64,
}

thread_local! {
    // Constant and without a destructor, so that using it never allocates.
    static HEAP: Cell<Heap> = const { Cell::new(Heap { allocations: 0, bytes: 0 }) };
}

impl Heap {
    /// Totals for this thread so far.
    pub fn now() -> Self {
        HEAP.get()
    }

    /// Whether the program's global allocator is a [`CountingAllocator`].
    pub fn is_counted() -> bool {
        let before = Self::now().allocations;
        drop(std::hint::black_box(Box::new(0_u8)));
        Self::now().allocations != before
    }
}

#[inline]
fn count(bytes: usize) {
    let heap = HEAP.get();
    HEAP.set(Heap {
        allocations: heap.allocations.wrapping_add(1),
        bytes: heap.bytes.wrapping_add(bytes as u64),
    });
}

// SAFETY: every call goes unchanged to an allocator that keeps the contract, and `count` neither
// allocates nor panics.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promises pass through.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promises pass through.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size);
        // SAFETY: the caller's promises pass through, and `block` came from the same allocator.
        unsafe { self.0.realloc(block, layout, new_size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises pass through, and `block` came from the same allocator.
        unsafe { self.0.dealloc(block, layout) }
    }
}
