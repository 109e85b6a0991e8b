//! A device and its primary context.

use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::driver::{call, note_release};
use crate::error::{Error, Result};
use crate::size::rounded;

/// The driver encodes version 12.0 as 12000.
const OLDEST_DRIVER: i32 = 12_000;

/// A handle that any thread may use. What is made from it stays on the thread that made it.
#[derive(Clone)]
pub struct Gpu(Arc<Context>);

struct Context {
    device: sys::CUdevice,
    handle: sys::CUcontext,
    description: String,
}

// SAFETY: a context may be current on any number of threads, and the driver locks it itself.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Gpu {
    pub fn open(ordinal: u16) -> Result<Self> {
        let version = start_driver()?;
        let (mut count, mut device, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDeviceGetCount(&mut count))? };
        if i32::from(ordinal) >= count {
            return Err(Error::environment(format!(
                "no such device: the driver shows {count}, numbered from 0"
            )));
        }
        // SAFETY: the pointers are to locals, and the name's last byte is left as a terminator.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal.into()))?;
            call!(cuDeviceGetName(
                name.as_mut_ptr().cast(),
                name.len() as i32 - 1,
                device
            ))?;
        }
        let name = CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy();
        let description = format!("cuda:{ordinal}, {name}, CUDA {} driver", dotted(version));
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is to a local. `Context` releases what this retains.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut handle, device))? };
        Ok(Self(Arc::new(Context {
            device,
            handle,
            description,
        })))
    }

    /// Such as "cuda:0, NVIDIA H100 80GB HBM3, CUDA 13.0 driver".
    pub fn description(&self) -> &str {
        &self.0.description
    }

    pub fn free_memory(&self) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        self.bind()?;
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total))? };
        Ok(free)
    }

    /// Fails unless `bytes` of device memory are free now.
    pub fn require_memory(&self, bytes: usize) -> Result<()> {
        let free = self.free_memory()?;
        if bytes > free {
            return Err(Error::out_of_memory(format!(
                "not enough device memory: {} needed, {} free",
                rounded(bytes),
                rounded(free)
            )));
        }
        Ok(())
    }

    pub(super) fn require_feature(&self, attribute: Attribute, feature: &str) -> Result<()> {
        let mut supported = 0;
        // SAFETY: the pointer is to a local.
        unsafe {
            call!(cuDeviceGetAttribute(
                &mut supported,
                attribute,
                self.0.device
            ))?
        };
        if supported == 0 {
            return Err(Error::environment(format!(
                "this device does not support {feature}"
            )));
        }
        Ok(())
    }

    /// Makes the context current on this thread, and returns a handle that keeps it alive. Every
    /// constructor starts with this, and none makes a `Send` value, so later calls need not.
    pub(super) fn bind(&self) -> Result<Self> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxSetCurrent(self.0.handle))? };
        Ok(self.clone())
    }

    pub(super) fn device(&self) -> sys::CUdevice {
        self.0.device
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and everything made in it holds a `Gpu`, so is gone.
        note_release(unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) });
    }
}

/// Returns the driver's version.
fn start_driver() -> Result<i32> {
    // SAFETY: this loads libcuda, whose initialisers have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::environment(
            "no NVIDIA driver: libcuda.so.1 could not be loaded",
        ));
    }
    let mut version = 0;
    // SAFETY: the pointer is to a local, and this call is allowed before cuInit.
    unsafe { call!(cuDriverGetVersion(&mut version))? };
    // cudarc panics on a missing symbol, so an old driver must be turned away first.
    if version < OLDEST_DRIVER {
        return Err(Error::environment(format!(
            "the driver is for CUDA {}, and {} or later is needed",
            dotted(version),
            dotted(OLDEST_DRIVER)
        )));
    }
    // SAFETY: the flags must be 0, and are.
    unsafe { call!(cuInit(0))? };
    Ok(version)
}

fn dotted(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}
