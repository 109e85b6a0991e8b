//! Owned host memory, and the system calls on its pages.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::{Method, touch};
use crate::cuda::{Gpu, Pinned};
use crate::error::{Context, Error, Result};

/// A whole number of pages, at an address that never changes.
pub struct HostMemory {
    start: NonNull<u8>,
    len: usize,
    page: usize,
    method: Method,
    _owner: Owner,
}

#[expect(dead_code, reason = "each is held for its Drop")]
enum Owner {
    Mapping(Mapping),
    Heap(HeapBlock),
    Driver(Pinned),
}

impl HostMemory {
    pub(super) fn mapped(
        method: Method,
        address: Option<usize>,
        len: usize,
        page: usize,
    ) -> Result<Self> {
        // The kernel aligns only reserved huge pages. For transparent ones, map one more.
        let slack = if method == Method::Thp && address.is_none() {
            page
        } else {
            0
        };
        let mapping = Mapping::new(address, len + slack, method == Method::Huge)?;
        let start = aligned(mapping.start, page);
        if method == Method::Thp {
            // SAFETY: the range lies in our mapping, and this advice changes no contents.
            unsafe { mm::madvise(start.as_ptr().cast(), len, Advice::LinuxHugepage) }
                .context("madvise")?;
        }
        Ok(Self {
            start,
            len,
            page,
            method,
            _owner: Owner::Mapping(mapping),
        })
    }

    pub(super) fn heap(len: usize, page: usize) -> Result<Self> {
        let block = HeapBlock::new(len, page)?;
        Ok(Self {
            start: block.pages,
            len,
            page,
            method: Method::Heap,
            _owner: Owner::Heap(block),
        })
    }

    pub(super) fn pinned(gpu: &Gpu, len: usize, page: usize) -> Result<Self> {
        // The driver does not promise page alignment, which direct I/O needs.
        let block = Pinned::new(gpu, len + page)?;
        let start = aligned(block.start(), page);
        Ok(Self {
            start,
            len,
            page,
            method: Method::Device,
            _owner: Owner::Driver(block),
        })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// Cuts the memory into pieces of `len` bytes, rounded up to its pages. The last may be shorter.
    pub fn pieces(&mut self, len: usize) -> impl Iterator<Item = Pages<'_>> + Send {
        assert!(
            self.method != Method::Device,
            "pinned pages cannot be given back"
        );
        let (len, is_reserved) = (len.next_multiple_of(self.page), self.method == Method::Huge);
        let pieces = (0..).step_by(len).zip(self.chunks_mut(len));
        pieces.map(move |(offset, bytes)| Pages {
            offset,
            bytes,
            is_reserved,
        })
    }

    /// Gives back the first page of fresh memory, to see that the kernel allows it.
    pub(super) fn try_discarding(&mut self) -> Result<()> {
        let why = match self.method {
            Method::Huge => "giving reserved huge pages back needs Linux 5.18",
            _ => "its pages are locked in RAM",
        };
        let first = self.pieces(1).next().expect("memory is never empty");
        first.discard().map_err(|_| Error::environment(why))
    }

    /// How many of its bytes are in RAM.
    pub fn resident_bytes(&self) -> Result<usize> {
        let page = rustix::param::page_size();
        let (mut flags, mut resident) = ([0u8; 4096], 0);
        for piece in self.chunks(flags.len() * page) {
            let start = piece.as_ptr().cast_mut().cast();
            // SAFETY: the piece is page-aligned and mapped, and `flags` has a byte for each page.
            if unsafe { libc::mincore(start, piece.len(), flags.as_mut_ptr()) } != 0 {
                return Err(io::Error::last_os_error()).context("mincore");
            }
            resident += flags[..piece.len() / page]
                .iter()
                .filter(|&flag| flag & 1 == 1)
                .count();
        }
        Ok(resident * page)
    }
}

impl Deref for HostMemory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the range lies in what `_owner` holds, and the OS initialised it.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for HostMemory {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

/// Whole pages of private anonymous memory.
pub struct Pages<'a> {
    offset: usize,
    bytes: &'a mut [u8],
    /// Whether they are reserved huge pages.
    is_reserved: bool,
}

impl Pages<'_> {
    /// Where they lie in their `HostMemory`.
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        self.bytes
    }

    /// Has the OS back pages whose contents do not matter.
    pub fn fault_in(&mut self) -> Result<()> {
        // Touching a reserved huge page that cannot be had raises SIGBUS. This returns an error.
        if self.is_reserved {
            let start = self.bytes.as_mut_ptr().cast();
            // SAFETY: these are whole pages that we borrow exclusively, and their contents stay.
            match unsafe { mm::madvise(start, self.bytes.len(), Advice::LinuxPopulateWrite) } {
                // Kernels before 5.14 do not know this advice.
                Err(Errno::INVAL) => {}
                outcome => return outcome.context("too few huge pages are free or allowed"),
            }
        }
        touch(self.bytes);
        Ok(())
    }

    /// Gives the pages back to the OS. They keep their addresses, and next read as zero.
    pub fn discard(self) -> Result<()> {
        let start = self.bytes.as_mut_ptr().cast();
        // SAFETY: these are whole pages that we borrow exclusively, so this is a write of zeros.
        unsafe { mm::madvise(start, self.bytes.len(), Advice::LinuxDontNeed) }
            .context("cannot give pages back to the OS")
    }
}

/// Whether the page cache holds the first page of a file.
pub fn is_first_page_cached(file: &File) -> Result<bool> {
    let (len, mut flags) = (rustix::param::page_size(), 0);
    // SAFETY: a new mapping, which replaces no other and is never read.
    let start = unsafe {
        mm::mmap(
            ptr::null_mut(),
            len,
            ProtFlags::READ,
            MapFlags::SHARED,
            file,
            0,
        )
    };
    let mapping = Mapping {
        start: NonNull::new(start.context("mmap")?.cast()).expect("address 0 is never given"),
        len,
    };
    // SAFETY: the mapping is one page, and `flags` is the byte for it.
    if unsafe { libc::mincore(mapping.start.as_ptr().cast(), len, &mut flags) } != 0 {
        return Err(io::Error::last_os_error()).context("mincore");
    }
    Ok(flags & 1 == 1)
}

/// The first multiple of `page` at or after `start`, in a block that has that much to spare.
fn aligned(start: NonNull<u8>, page: usize) -> NonNull<u8> {
    start.map_addr(|address| address.saturating_add(address.get().wrapping_neg() % page))
}

struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

impl Mapping {
    fn new(address: Option<usize>, len: usize, huge: bool) -> Result<Self> {
        let mut flags = MapFlags::PRIVATE;
        flags.set(MapFlags::HUGETLB, huge);
        flags.set(MapFlags::FIXED_NOREPLACE, address.is_some());
        let wanted = address.unwrap_or(0) as *mut c_void;
        let taken = || Error::environment("something is already mapped at that address");
        // SAFETY: a new anonymous mapping, which these flags never let replace another.
        let start = match unsafe {
            mm::mmap_anonymous(wanted, len, ProtFlags::READ | ProtFlags::WRITE, flags)
        } {
            Err(Errno::EXIST) => return Err(taken()),
            Err(Errno::NOMEM) if huge => {
                return Err(Error::environment(
                    "too few are reserved in vm.nr_hugepages",
                ));
            }
            outcome => outcome.context("mmap")?,
        };
        let start = NonNull::new(start.cast()).expect("address 0 is never asked for");
        let mapping = Self { start, len };
        // Kernels before 4.17 take the address as a hint, and map elsewhere if it is in use.
        if address.is_some_and(|address| address != start.addr().get()) {
            return Err(taken());
        }
        Ok(mapping)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is our whole mapping, and nothing borrows it. That cannot fail.
        let _ = unsafe { mm::munmap(self.start.as_ptr().cast(), self.len) };
    }
}

/// malloc keeps freed pages and hands them out again, which would make a first touch a second one,
/// and a release no release. So a block's pages go back to the OS as it is taken and as it is freed.
struct HeapBlock {
    start: NonNull<u8>,
    layout: Layout,
    /// The whole pages inside it, and their bytes.
    pages: NonNull<u8>,
    len: usize,
}

impl HeapBlock {
    fn new(len: usize, page: usize) -> Result<Self> {
        let layout = Layout::array::<u8>(len + page).context("the heap")?;
        // `System`, since a failure of the global allocator would end the process, and the chain.
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { System.alloc(layout) })
            .ok_or_else(|| Error::environment("out of memory"))?;
        let mut block = Self {
            start,
            layout,
            pages: aligned(start, page),
            len,
        };
        // This also zeroes them. calloc would do that by touching those that it reuses.
        block.discard().context("cannot get fresh pages")?;
        Ok(block)
    }

    fn discard(&mut self) -> rustix::io::Result<()> {
        // SAFETY: these are whole pages of our own block, so this is a write of zeros.
        unsafe { mm::madvise(self.pages.as_ptr().cast(), self.len, Advice::LinuxDontNeed) }
    }
}

impl Drop for HeapBlock {
    fn drop(&mut self) {
        // Only locked pages refuse, and malloc may keep those.
        let _ = self.discard();
        // SAFETY: the block was allocated with this layout, and nothing borrows it.
        unsafe { System.dealloc(self.start.as_ptr(), self.layout) };
    }
}
