//! Host memory that the device can copy to and from directly.

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use super::Gpu;
use super::driver::{call, note_release};
use crate::error::Result;
use crate::memory::{HostMemory, Method};

/// A block from the driver's pinned allocator.
pub struct Pinned {
    start: NonNull<u8>,
    _gpu: Gpu,
}

impl Pinned {
    pub fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        let (gpu, mut start) = (gpu.bind()?, ptr::null_mut());
        // SAFETY: the pointer is to a local. No flags: write-combined memory is slow to read.
        unsafe { call!(cuMemHostAlloc(&mut start, len, 0))? };
        let start = NonNull::new(start.cast()).expect("a successful allocation has an address");
        Ok(Self { start, _gpu: gpu })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own the block, and queued work would still be borrowing it.
        note_release(unsafe { call!(cuMemFreeHost(self.start.as_ptr().cast())) });
    }
}

/// Our own memory, registered with the driver. The guard owns the memory and lends only its
/// bytes, so it cannot move or be freed before it is unregistered.
pub struct Registered {
    // Fields drop in this order.
    registration: Option<Registration>,
    memory: HostMemory,
}

struct Registration {
    start: *mut u8,
    _gpu: Gpu,
}

impl Registered {
    pub fn new(gpu: &Gpu, mut memory: HostMemory) -> Result<Self> {
        // The driver's own blocks are registered already, and it refuses to do so twice.
        if memory.method() == Method::Device {
            return Ok(Self {
                registration: None,
                memory,
            });
        }
        let (gpu, start) = (gpu.bind()?, memory.as_mut_ptr());
        // SAFETY: the range is `memory`, which outlives the registration.
        unsafe { call!(cuMemHostRegister_v2(start.cast(), memory.len(), 0))? };
        Ok(Self {
            registration: Some(Registration { start, _gpu: gpu }),
            memory,
        })
    }

    pub fn unregister(self) -> HostMemory {
        drop(self.registration);
        self.memory
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the context is current, and this is the address that was registered.
        unsafe {
            note_release(call!(cuCtxSynchronize()));
            note_release(call!(cuMemHostUnregister(self.start.cast())));
        }
    }
}

impl Deref for Registered {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory
    }
}

impl DerefMut for Registered {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }
}
