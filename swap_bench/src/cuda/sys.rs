//! The part of the driver's C interface that we use. Its numbers come from cudarc, which generates
//! them from `cuda.h`.
//!
//! The functions are looked up here, since cudarc's return an enum that newer drivers' statuses do
//! not fit, and its loader prefers a toolkit's stub to the driver. The structures are declared here,
//! since cudarc's change with the CUDA version that an importer chooses.

use std::ffi::{c_char, c_void};

use cudarc::driver::sys::{self as header, CUdevice_attribute::*, CUresult};
use libloading::Library;

pub type Status = u32;
pub type Device = header::CUdevice;
pub type Address = header::CUdeviceptr;
pub type AllocationHandle = header::CUmemGenericAllocationHandle;
/// A context, stream, event, module or function.
pub type Handle = *mut c_void;

pub const SUCCESS: Status = CUresult::CUDA_SUCCESS as u32;
pub const ERROR_OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;
pub const ERROR_STUB_LIBRARY: Status = CUresult::CUDA_ERROR_STUB_LIBRARY as u32;

/// `CU_DEVICE_CPU`, which is a macro, and so not in cudarc.
pub const DEVICE_CPU: Device = -1;
pub const EVENT_DEFAULT: u32 = header::CUevent_flags::CU_EVENT_DEFAULT as u32;
pub const STREAM_NON_BLOCKING: u32 = header::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
pub const MEM_ATTACH_GLOBAL: u32 = header::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
pub const MEMHOSTALLOC_DEVICEMAP: u32 = header::CU_MEMHOSTALLOC_DEVICEMAP;
pub const MEM_ALLOC_GRANULARITY_MINIMUM: u32 =
    header::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM as u32;
pub const MEM_ALLOCATION_TYPE_PINNED: u32 =
    header::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as u32;
pub const MEM_LOCATION_TYPE_DEVICE: u32 =
    header::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32;
pub const MEM_ACCESS_FLAGS_PROT_READWRITE: u32 =
    header::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE as u32;

/// What can be asked about a device. These only ever go to the driver.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum Attribute {
    Integrated = CU_DEVICE_ATTRIBUTE_INTEGRATED as u32,
    MemoryClockKhz = CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE as u32,
    MemoryBusBits = CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH as u32,
    L2CacheBytes = CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE as u32,
    ConcurrentManagedAccess = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS as u32,
    HostRegisterSupported = CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED as u32,
    VirtualMemorySupported = CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED as u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

/// `CUmemAllocationProp`. The driver wants zeros in the fields that we do not set.
#[repr(C)]
#[derive(Default)]
pub struct AllocationProperties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: Location,
    pub win32_metadata: usize,
    pub flags: [u8; 8],
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    pub location: Location,
    pub flags: u32,
}

/// Declares `Functions`, with a pointer for each function, and the code that looks them up.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case, reason = "they keep the driver's names")]
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl Functions {
            /// # Safety
            /// `library` must be libcuda, and stay loaded for as long as the pointers are used.
            pub unsafe fn find(library: &Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: libcuda's symbol of this name has the type declared for it below.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| stringify!($name))?,)*
                })
            }
        }
    };
}

functions! {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorString(Status, *mut *const c_char);

    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut Device, i32);
    cuDeviceGetName(*mut c_char, i32, Device);
    cuDeviceGetPCIBusId(*mut c_char, i32, Device);
    cuDeviceGetAttribute(*mut i32, Attribute, Device);
    cuDevicePrimaryCtxRetain(*mut Handle, Device);
    cuDevicePrimaryCtxRelease_v2(Device);
    cuCtxSetCurrent(Handle);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);
    cuCtxGetDevice(*mut Device);
    cuCtxSynchronize();

    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut Address, usize);
    cuMemAllocManaged(*mut Address, usize, u32);
    cuMemFree_v2(Address);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemHostGetDevicePointer_v2(*mut Address, *mut c_void, u32);
    cuMemFreeHost(*mut c_void);
    cuMemHostRegister_v2(*mut c_void, usize, u32);
    cuMemHostUnregister(*mut c_void);

    cuMemGetAllocationGranularity(*mut usize, *const AllocationProperties, u32);
    cuMemAddressReserve(*mut Address, usize, usize, Address, u64);
    cuMemAddressFree(Address, usize);
    cuMemCreate(*mut AllocationHandle, usize, *const AllocationProperties, u64);
    cuMemRelease(AllocationHandle);
    cuMemMap(Address, usize, usize, AllocationHandle, u64);
    cuMemSetAccess(Address, usize, *const Access, usize);
    cuMemUnmap(Address, usize);

    cuStreamCreate(*mut Handle, u32);
    cuStreamGetCtx(Handle, *mut Handle);
    cuStreamSynchronize(Handle);
    cuStreamDestroy_v2(Handle);
    cuEventCreate(*mut Handle, u32);
    cuEventRecord(Handle, Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuEventDestroy_v2(Handle);

    cuMemcpyHtoDAsync_v2(Address, *const c_void, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, Address, usize, Handle);
    cuMemcpyDtoDAsync_v2(Address, Address, usize, Handle);
    cuMemsetD8Async(Address, u8, usize, Handle);
    cuMemPrefetchAsync(Address, usize, Device, Handle);

    cuModuleLoadData(*mut Handle, *const c_void);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleUnload(Handle);
    cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void);
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn structures_match_the_drivers_header() {
        use header::{CUmemAccessDesc, CUmemAllocationProp};
        use std::alloc::Layout;

        assert_eq!(
            Layout::new::<AllocationProperties>(),
            Layout::new::<CUmemAllocationProp>()
        );
        assert_eq!(
            offset_of!(AllocationProperties, location),
            offset_of!(CUmemAllocationProp, location)
        );
        assert_eq!(Layout::new::<Access>(), Layout::new::<CUmemAccessDesc>());
        assert_eq!(
            offset_of!(Access, flags),
            offset_of!(CUmemAccessDesc, flags)
        );
    }
}
