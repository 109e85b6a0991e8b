//! The CUDA driver, behind types that make misuse a compile error.
//!
//! Asynchronous work exists only inside [`Stream::scope`], which borrows the memory it uses and
//! waits for it on every way out. So memory cannot be freed, moved, unregistered or unmapped under
//! a running copy or kernel. Each driver object has one owner, whose `Drop` releases it once.
//!
//! These wrap cudarc's raw calls. Its safe layer has no virtual memory or registration, allocates
//! from a pool that does not give memory back, and adds event tracking to every copy.
#![allow(unsafe_code)]

mod device_memory;
mod driver;
mod gpu;
mod host_memory;
mod kernel;
mod patterns;
mod sssp;
mod stream;
mod virtual_memory;

pub use device_memory::{DeviceMemory, DeviceSlice, ManagedMemory, Place};
pub use driver::check_releases;
pub use gpu::Gpu;
pub use host_memory::{Pinned, Registered};
pub use kernel::{Kernel, Module};
pub use patterns::PatternKernels;
pub use sssp::{GpuSearch, SearchKernels};
pub use stream::{Pending, Queue, Stream};
pub use virtual_memory::{Chunk, VirtualMemory};
