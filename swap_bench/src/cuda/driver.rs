//! Turns the driver's status codes into errors.

use std::sync::{Mutex, PoisonError};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use crate::error::{Error, Result};

/// Calls the driver, and names the call if it fails.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::check(
            stringify!($function),
            cudarc::driver::sys::$function($($argument),*),
        )
    };
}
pub(super) use call;

pub(super) fn check(function: &str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let error = DriverError(status);
    let cause = error
        .error_string()
        .unwrap_or(c"unknown error")
        .to_string_lossy();
    let function = function.trim_end_matches("_v2");
    let message = format!("{function} failed: {cause} (CUDA error {})", status as u32);
    Err(if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        Error::out_of_memory(message)
    } else {
        Error::environment(message)
    })
}

static FAILED_RELEASE: Mutex<Option<Error>> = Mutex::new(None);

/// Keeps a failure inside a `Drop`, which cannot return it, for [`check_releases`].
pub(super) fn note_release(outcome: Result<()>) {
    if let Err(error) = outcome {
        FAILED_RELEASE
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert(error);
    }
}

/// Fails if the driver has refused to release something since the last check.
pub fn check_releases() -> Result<()> {
    FAILED_RELEASE
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .take()
        .map_or(Ok(()), Err)
}
