//! Swaps your own buffers out and back in at a fixed address, on the host or an NVIDIA GPU, and
//! times your own CUDA kernels. The figures come as [`time_bench`] reports.
//!
//! ```
//! use swap_bench::{Buffer, Options};
//!
//! let mut buffer = Buffer::new(1 << 20, &Options::on_host())?;
//! buffer.write(0, b"weights")?;
//! let address = buffer.address();
//!
//! buffer.swap_out()?; // the memory goes back to the OS
//! buffer.swap_in()?;
//!
//! assert_eq!(buffer.address(), address);
//! assert!(buffer.host_bytes()?.starts_with(b"weights"));
//! # Ok::<(), swap_bench::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | swap a buffer | [`Buffer`], made with [`Options`] |
//! | prove that data survives | [`Buffer::fill`], [`Buffer::verify`] |
//! | time those under any runner | [`Buffer::time_swap`], [`Buffer::time_round`] |
//! | time a kernel, or compare two | [`KernelTimer`], [`Kernel`] |
//!
//! It builds with no CUDA toolkit, and loads the driver when a GPU is first asked for. Depend on it
//! with `default-features = false`, which leaves out the `swap_bench` command and all that it needs.
//!
//! **Today's GPU code has run only on a stand-in for the driver.**
//!
//! # Inside
//!
//! | Module | Job |
//! |---|---|
//! | `pattern` | fill and verify on the host |
//! | `cuda` | the driver, behind types that keep memory alive under running work |
//! | `memory` | the host allocator and its fallback chain, and how much room there is |
//! | `timing` | [`KernelTimer`], and the warnings about a GPU's times |
//! | `swap` | memory that swaps out and in, on either device, and its stores |
//! | `buffer` | [`Buffer`], and its loop functions |
//!
//! The command is in the folder `cli`, with a module for each subcommand. The kernels' sources and
//! their committed PTX are in `kernels`.
#![deny(missing_docs)]

// Each module uses only those above it, which tests/suite/layers.rs checks.
mod error;

mod size;

mod pattern;

#[allow(missing_docs, reason = "all but `Gpu` is internal")]
mod cuda;

#[allow(missing_docs, reason = "it is internal")]
mod memory;

mod timing;

#[allow(missing_docs, reason = "all but `Options` and `Store` is internal")]
mod swap;

mod buffer;

pub use buffer::Buffer;
pub use cuda::Gpu;
pub use error::{Error, ErrorKind, Result};
pub use pattern::Pattern;
pub use swap::{Options, Store};
pub use timing::{Kernel, KernelTimer};

/// For the `swap_bench` command, which is released together with this library. Not for others: any
/// release may change it, and so the methods that these docs hide.
#[doc(hidden)]
pub mod internal {
    pub use crate::buffer::{Finding, MISMATCHES_KEPT, sleep};
    pub use crate::error::Context;
    pub use crate::pattern::{Kind, Mismatch};
    pub use crate::size::{LARGEST, MIB, rounded};

    pub mod cuda {
        pub use crate::cuda::{
            Argument, DeviceMemory, DeviceSlice, Function, Lap, Module, PatternKernels, Queue,
            Start, Stream,
        };
    }

    pub mod memory {
        pub use crate::memory::{
            HostMemory, Method, Origin, Registered, Request, huge_percent, pinned, require,
            require_on, touch,
        };
    }

    pub mod swap {
        pub use crate::swap::{DeviceBuffer, HostBuffer, Swappable, on_gpu, require_room};
    }

    pub mod timing {
        pub use crate::timing::{add_doubts, record_lap};
    }
}
