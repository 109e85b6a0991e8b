//! Where a swap puts the data, and whether this machine has room for that.

use std::fmt;
use std::path::PathBuf;

use super::{file, file_backup};
use crate::cuda::Gpu;
use crate::error::{Error, Result};
use crate::memory::{self, Method};
use crate::size::MIB;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Store {
    /// Host memory from the driver's pinned allocator
    Pinned,
    /// Our own host memory, registered with the driver
    Registered,
    /// Our own host memory, not registered
    Pageable,
    /// A file, with direct I/O
    File,
    /// Managed memory, moved by page faults
    Demand,
    /// Managed memory, moved by prefetching
    Prefetch,
    /// Pin afresh, copy, then unmap, one after another
    Naive,
}

impl Store {
    pub fn default_on(gpu: Option<&Gpu>) -> Self {
        if gpu.is_some() {
            Self::Pinned
        } else {
            Self::File
        }
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Self::Demand | Self::Prefetch)
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::args::name_of(self))
    }
}

#[derive(Clone)]
pub struct Options {
    pub store: Store,
    /// Bytes moved at a time, where the default will not do.
    pub chunk: Option<usize>,
    /// The folder for `Store::File`.
    pub dir: PathBuf,
    /// The methods to try for our own host memory.
    pub alloc: Vec<Method>,
}

impl Options {
    /// Small chunks lose to the cost of each call, and large ones to the first mapping and the
    /// last release, which no copy hides. On an H200, 16 to 256 MiB are all within 2% of the link.
    pub(super) fn gpu_chunk(&self) -> usize {
        self.chunk.unwrap_or(64 * MIB)
    }

    pub(super) fn host_chunk(&self) -> usize {
        self.chunk.unwrap_or(16 * MIB)
    }

    /// Refuses, before anything is allocated, `count` buffers of `len` bytes that cannot work.
    pub fn require(&self, gpu: Option<&Gpu>, len: usize, count: usize) -> Result<()> {
        self.require_with(gpu, len, count, 0)
    }

    /// The same, where on a GPU each has `beside` more bytes on both the device and the host.
    pub fn require_with(
        &self,
        gpu: Option<&Gpu>,
        len: usize,
        count: usize,
        beside: usize,
    ) -> Result<()> {
        let total = len * count;
        let file_in_ram = if self.is_file_in_ram() { total } else { 0 };
        let Some(gpu) = gpu else {
            if self.store != Store::File {
                return Err(Error::environment(format!(
                    "the {} store needs a GPU; the host swaps only to --store file",
                    self.store
                )));
            }
            memory::require(total + file_in_ram, &self.alloc)?;
            return file::require_space(&self.dir, total);
        };
        gpu.require_memory(total + beside * count)?;
        let (on_host, chain) = match self.store {
            Store::File => {
                file::require_space(&self.dir, total)?;
                (
                    len.min(file_backup::SLOTS * self.gpu_chunk()),
                    &self.alloc[..],
                )
            }
            Store::Registered | Store::Pageable => (len, &self.alloc[..]),
            _ => (len, &[][..]),
        };
        memory::require((on_host + beside) * count + file_in_ram, chain)
    }

    fn is_file_in_ram(&self) -> bool {
        self.store == Store::File && file::is_ram_backed(&self.dir)
    }

    /// The kind and message of a warning, if the swap file would never leave RAM.
    pub fn caveat(&self) -> Option<(&'static str, String)> {
        self.is_file_in_ram().then(|| {
            let message = format!(
                "{} is held in RAM, so swapping to it frees nothing and times no disk; \
                 give --dir a folder on a disk",
                self.dir.display()
            );
            ("ram_backed_folder", message)
        })
    }
}
