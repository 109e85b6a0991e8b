//! Ordinary and managed device memory, and borrowed views of any device memory.

use std::marker::PhantomData;
use std::ops::Range;

use cudarc::driver::sys::{CUdevice_attribute as Attribute, CUdeviceptr, CUmemAttach_flags};

use super::driver::{call, note_release};
use super::{Gpu, Stream};
use crate::error::Result;

/// Device bytes that stay mapped for `'a`. The device may write through any copy of it.
#[derive(Clone, Copy)]
pub struct DeviceSlice<'a> {
    pub(super) address: CUdeviceptr,
    pub(super) len: usize,
    owner: PhantomData<&'a *const ()>,
}

impl DeviceSlice<'_> {
    /// # Safety
    /// The range must stay mapped and accessible for the slice's lifetime.
    pub(super) unsafe fn new(address: CUdeviceptr, len: usize) -> Self {
        Self {
            address,
            len,
            owner: PhantomData,
        }
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn slice(self, bytes: Range<usize>) -> Self {
        assert!(
            bytes.start <= bytes.end && bytes.end <= self.len,
            "outside the device slice"
        );
        Self {
            address: self.address + bytes.start as u64,
            len: bytes.len(),
            ..self
        }
    }
}

/// A plain allocation, which cannot be swapped. Its bytes start undefined.
pub struct DeviceMemory {
    all: DeviceSlice<'static>,
    gpu: Gpu,
}

impl DeviceMemory {
    pub fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        let (gpu, mut address) = (gpu.bind()?, 0);
        // SAFETY: the pointer is to a local. The slice is lent only for borrows of `self`.
        unsafe {
            // The driver refuses an empty allocation.
            call!(cuMemAlloc_v2(&mut address, len.max(1)))?;
            Ok(Self {
                all: DeviceSlice::new(address, len),
                gpu,
            })
        }
    }

    pub fn as_slice(&self) -> DeviceSlice<'_> {
        self.all
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: we own the allocation, and queued work would still be borrowing it.
        note_release(unsafe { call!(cuMemFree_v2(self.all.address)) });
    }
}

/// Memory whose pages the driver moves to whichever side touches them.
pub struct ManagedMemory(DeviceMemory);

pub enum Place {
    Host,
    Device,
}

impl ManagedMemory {
    pub fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        gpu.require_feature(
            Attribute::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
            "demand paging of managed memory",
        )?;
        // The driver would grant more than is free, and using it can hang the card.
        gpu.require_memory(len)?;
        let (gpu, mut address) = (gpu.bind()?, 0);
        let flags = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the pointer is to a local. The slice is lent only for borrows of `self`.
        unsafe {
            call!(cuMemAllocManaged(&mut address, len, flags))?;
            Ok(Self(DeviceMemory {
                all: DeviceSlice::new(address, len),
                gpu,
            }))
        }
    }

    pub fn as_slice(&self) -> DeviceSlice<'_> {
        self.0.all
    }

    pub fn host_bytes(&mut self) -> &mut [u8] {
        // SAFETY: managed memory has the same address on the host, and the exclusive borrow
        // shows that no queued work is using it.
        unsafe { std::slice::from_raw_parts_mut(self.0.all.address as *mut u8, self.0.all.len) }
    }

    /// Moves every page, and waits for that.
    pub fn prefetch(&mut self, stream: &Stream, to: Place) -> Result<()> {
        const CU_DEVICE_CPU: i32 = -1;
        let device = match to {
            Place::Host => CU_DEVICE_CPU,
            Place::Device => self.0.gpu.device(),
        };
        let DeviceSlice { address, len, .. } = self.0.all;
        // SAFETY: the range is managed memory, borrowed until the scope has waited.
        stream.scope(|queue| unsafe { call!(cuMemPrefetchAsync(address, len, device, queue.raw)) })
    }
}
