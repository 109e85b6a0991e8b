//! The machine: counter, clocks, PMU and affinity. The crate's only unsafe code is here.
//!
//! `linux` and `portable` are two back ends with the same modules. macOS and Windows use
//! `portable`, and so does Linux under the feature `internal-portable`, in order to test it.
#![allow(unsafe_code)]

#[cfg(not(all(
    any(target_os = "linux", target_os = "macos", target_os = "windows"),
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("time_bench runs on Linux, macOS and Windows, on x86-64 and aarch64");

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub(crate) mod arch;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(crate) mod os;

#[cfg_attr(
    all(target_os = "linux", not(feature = "internal-portable")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    any(not(target_os = "linux"), feature = "internal-portable"),
    path = "portable/mod.rs"
)]
mod back_end;

pub(crate) use back_end::{
    addresses, channel, code_pages, pmu, process, setting, slices, stack_timer,
};

pub(crate) mod affinity;
pub(crate) mod allocator;
mod allowed_cpus;
pub(crate) mod caches;
pub(crate) mod calm;
pub(crate) mod cgroup;
pub(crate) mod chain;
pub(crate) mod clock;
mod cores;
mod describe;
pub(crate) mod events;
pub(crate) mod exit;
pub(crate) mod files;
mod hypervisor;
pub(crate) mod input;
pub(crate) mod memory;
pub(crate) mod panics;
pub(crate) mod predictor;
pub(crate) mod reference;
mod resolution;
pub(crate) mod signal;
pub(crate) mod start;
pub(crate) mod stdout;
pub(crate) mod stepper;
pub(crate) mod usage;
