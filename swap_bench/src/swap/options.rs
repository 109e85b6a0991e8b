//! Where a buffer lives, and where a swap puts its data.

use std::fmt;
use std::path::PathBuf;

use time_bench::Report;

use super::folder::{self, Backing};
use crate::cuda::Gpu;
use crate::memory::Method;
use crate::size::{LARGEST, MIB};
use crate::timing;

/// The metric that counts a swap-in's retries, and the warning about them.
pub const SWAP_IN_RETRIED: &str = "swap_in_retried";

/// Where a swap-out puts the data. A buffer on the host has only `File`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Store {
    /// Host memory from the driver's pinned allocator. The default on a GPU, and the fastest.
    Pinned,
    /// Our own host memory, registered with the driver.
    Registered,
    /// Our own host memory, not registered.
    Pageable,
    /// A nameless file, with direct I/O.
    File,
    /// Managed memory, moved by page faults.
    Demand,
    /// Managed memory, moved by prefetching.
    Prefetch,
    /// Host memory that is pinned afresh for each swap, with no overlap. It is a baseline.
    Naive,
}

/// For the command; see [`crate::internal`].
#[doc(hidden)]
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

    /// Why this GPU, or the host, does not have the store.
    pub fn obstacle_on(self, gpu: Option<&Gpu>) -> Option<String> {
        let Some(gpu) = gpu else {
            let why =
                format!("the {self} store needs a GPU; the host swaps only to the file store");
            return (self != Self::File).then_some(why);
        };
        let features = gpu.features();
        let lack = match self {
            _ if self.is_managed() && !features.pages_on_demand => {
                "demand paging of managed memory"
            }
            _ if !self.is_managed() && !features.maps_virtual_memory => "virtual memory management",
            Self::Registered if !features.registers_host_memory => "registering host memory",
            _ => return None,
        };
        Some(format!(
            "this device does not support {lack}, which the {self} store needs"
        ))
    }
}

/// Its name on the command line, such as `pinned`.
impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pinned => "pinned",
            Self::Registered => "registered",
            Self::Pageable => "pageable",
            Self::File => "file",
            Self::Demand => "demand",
            Self::Prefetch => "prefetch",
            Self::Naive => "naive",
        })
    }
}

/// Where a [`Buffer`](crate::Buffer) lives, and how it is swapped. Any thread may use them.
///
/// ```no_run
/// use swap_bench::{Buffer, Gpu, Options, Store};
///
/// let options = Options::on_gpu(&Gpu::open(0)?).store(Store::File).dir("/mnt/nvme");
/// let buffer = Buffer::new(8 << 30, &options)?;
/// # Ok::<(), swap_bench::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    gpu: Option<Gpu>,
    pub(super) store: Store,
    pub(super) chunk: usize,
    pub(super) dir: PathBuf,
    /// The methods to try for our own host memory.
    pub(super) alloc: Vec<Method>,
}

impl Options {
    /// A buffer in host memory, swapped to a file.
    pub fn on_host() -> Self {
        Self {
            gpu: None,
            store: Store::default_on(None),
            chunk: 16 * MIB,
            dir: "/var/tmp".into(),
            alloc: vec![Method::Huge, Method::Thp, Method::Mmap, Method::Heap],
        }
    }

    /// A buffer in a GPU's memory, swapped to pinned host memory.
    pub fn on_gpu(gpu: &Gpu) -> Self {
        Self {
            gpu: Some(gpu.clone()),
            store: Store::default_on(Some(gpu)),
            // Small chunks lose to the cost of each call, and large ones to the first mapping and the
            // last release, which no copy hides. On an H200, 16 to 256 MiB are within 2% of the link.
            chunk: 64 * MIB,
            ..Self::on_host()
        }
    }

    /// Sets where a swap-out puts the data.
    pub fn store(mut self, store: Store) -> Self {
        self.store = store;
        self
    }

    /// Sets the bytes moved at a time, which are rounded up to whole pages. The default is 16 MiB
    /// on the host, and 64 MiB on a GPU.
    pub fn chunk(mut self, bytes: usize) -> Self {
        self.chunk = bytes.clamp(1, LARGEST);
        self
    }

    /// Sets the folder for [`Store::File`]. The default is `/var/tmp`.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = dir.into();
        self
    }

    /// Names the device in a report of a buffer's loop functions, and adds the reasons to doubt its
    /// figures: a folder that is not a disk, a GPU whose clock moved, and the like.
    pub fn annotate(&self, report: &mut Report) {
        report.set_context("device", self.gpu().map_or("host", Gpu::description));
        if let Some((kind, message)) = self.caveat() {
            report.warn(None, kind, message);
        }
        timing::add_doubts(report);
        timing::warn_about(report, SWAP_IN_RETRIED, |row| {
            let first = row
                .first_round()
                .and_then(|first| first.metric(SWAP_IN_RETRIED));
            let when = timing::flagged_samples(row, SWAP_IN_RETRIED)
                .or(first.map(|_| "the first round".into()))?;
            Some(format!(
                "the device ran out of memory in {when}, and the time includes the attempts that \
                 failed; leave more of it free"
            ))
        });
    }
}

/// For the command; see [`crate::internal`].
#[doc(hidden)]
impl Options {
    pub fn alloc(mut self, chain: &[Method]) -> Self {
        self.alloc = chain.into();
        self
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    /// The kind and message of a warning, if the data would not really leave the buffer's memory.
    pub fn caveat(&self) -> Option<(&'static str, String)> {
        if self.store != Store::File {
            let message = "this GPU shares the host's memory, so a swap to host memory frees \
                           nothing and crosses no link; use the file store";
            let is_integrated = self.gpu()?.features().is_integrated;
            return is_integrated.then(|| ("shared_memory", message.into()));
        }
        let (kind, trouble) = match folder::backing(&self.dir) {
            Backing::Disk => return None,
            Backing::Ram => (
                "ram_backed_folder",
                "is held in RAM, so swapping to it frees nothing and times no disk",
            ),
            Backing::CachedDisk => (
                "cached_folder",
                "accepts direct I/O but may cache it, so the times may be those of RAM",
            ),
        };
        let dir = self.dir.display();
        Some((
            kind,
            format!("{dir} {trouble}; choose a folder on a disk with direct I/O"),
        ))
    }
}
