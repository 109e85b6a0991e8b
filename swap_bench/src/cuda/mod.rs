//! The CUDA driver, behind types that make misuse a compile error.
//!
//! Asynchronous work exists only inside [`Stream::scope`], which borrows the memory it uses and
//! waits for it on every way out. So memory cannot be freed, moved, unregistered or unmapped under
//! a running copy or kernel. Each driver object has one owner, whose `Drop` releases it once.
//!
//! We declare the driver's functions ourselves. cudarc's features name one CUDA version and one way
//! to link, so a library that depended on it would clash with an importer's own choice.
#![allow(unsafe_code)]

mod device_memory;
mod driver;
mod entered;
mod gpu;
mod host_memory;
mod managed_memory;
mod module;
mod patterns;
mod stopwatch;
mod stream;
mod sys;
mod virtual_memory;

pub use device_memory::{DeviceMemory, DeviceSlice};
pub use entered::{Entered, Inside};
pub use gpu::Gpu;
pub use host_memory::{Pinned, Registration};
pub use managed_memory::{ManagedMemory, Place};
pub use module::{Argument, Function, Module};
pub use patterns::PatternKernels;
pub use stopwatch::{Lap, Start, Stopwatch};
pub use stream::{Pending, Queue, Stream};
pub use virtual_memory::{Chunk, VirtualMemory};
