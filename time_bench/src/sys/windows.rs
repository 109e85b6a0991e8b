//! The calls that are particular to Windows. `unix.rs` has the same.

use std::ffi::{OsStr, c_int};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use super::clock::Clock;

type Handle = usize;
const STD_INPUT_HANDLE: u32 = -10_i32 as u32;
const STD_OUTPUT_HANDLE: u32 = -11_i32 as u32;

// Those marked safe take no pointer, or a reference to all that they write.
#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentThread() -> Handle;
    safe fn GetCurrentProcess() -> Handle;
    safe fn GetCurrentProcessorNumber() -> u32;
    safe fn QueryThreadCycleTime(thread: Handle, ticks: &mut u64) -> i32;
    safe fn QueryProcessCycleTime(process: Handle, ticks: &mut u64) -> i32;
    safe fn SetThreadAffinityMask(thread: Handle, mask: usize) -> usize;
    safe fn LockFile(file: Handle, at: u32, at_high: u32, bytes: u32, bytes_high: u32) -> i32;
    safe fn GetFileType(file: Handle) -> u32;
    safe fn GetConsoleMode(console: Handle, mode: &mut u32) -> i32;
    safe fn SetConsoleMode(console: Handle, mode: u32) -> i32;
    fn SetStdHandle(which: u32, handle: Handle) -> i32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQueryInformationProcess(
        process: Handle,
        class: u32,
        facts: &mut [usize; 6],
        bytes: u32,
        written: &mut u32,
    ) -> i32;
}

/// Windows cannot show a pipe's bytes to a child without taking them.
pub(super) mod input {
    use std::fs::File;
    use std::io::{self, PipeReader, PipeWriter, Write};
    use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

    use super::{GetFileType, Handle, STD_INPUT_HANDLE, SetStdHandle};

    pub(crate) const PAGE: usize = 4096;
    const FILE_TYPE_PIPE: u32 = 3;

    pub(crate) fn copy_of_stdin() -> Option<File> {
        Some(io::stdin().as_handle().try_clone_to_owned().ok()?.into())
    }

    pub(crate) fn is_open_stream(source: &File) -> bool {
        GetFileType(source.as_raw_handle() as Handle) == FILE_TYPE_PIPE
    }

    pub(crate) fn replace_stdin(pipe: PipeReader) -> io::Result<()> {
        // SAFETY: the handle is given up, so it stays open for as long as the process lives.
        match unsafe { SetStdHandle(STD_INPUT_HANDLE, pipe.into_raw_handle() as Handle) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    pub(crate) fn open_again(file: &File) -> io::Result<File> {
        file.try_clone()
    }

    pub(crate) fn await_bytes(_: &File, _: &PipeWriter) -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn peek(_: &File) -> Option<Vec<u8>> {
        None
    }

    pub(crate) fn write_and_await_reader(pipe: &mut PipeWriter, bytes: &[u8]) -> io::Result<()> {
        pipe.write_all(bytes)
    }
}

pub(super) fn thread_cpu_ns() -> u64 {
    let mut ticks = 0;
    QueryThreadCycleTime(GetCurrentThread(), &mut ticks);
    cpu_ns(ticks)
}

pub(super) fn process_cpu_ns() -> u64 {
    let mut ticks = 0;
    QueryProcessCycleTime(GetCurrentProcess(), &mut ticks);
    cpu_ns(ticks)
}

/// Windows counts them on the TSC, so they are a time only where that is steady. Elsewhere this
/// is a clock that stands still, which the meter notices.
fn cpu_ns(ticks: u64) -> u64 {
    let clock = Clock::get();
    match cfg!(target_arch = "x86_64") && clock.is_counter {
        true => (ticks as f64 * clock.ns_per_tick) as u64,
        false => 0,
    }
}

pub(crate) fn current_cpu() -> usize {
    GetCurrentProcessorNumber() as usize
}

pub(super) fn cpu_name() -> Option<String> {
    std::env::var("PROCESSOR_IDENTIFIER").ok()
}

pub(super) mod pinning {
    pub(crate) const IS_POSSIBLE: bool = true;

    /// A mask covers one processor group, of at most 64 CPUs.
    pub(crate) fn enforce(cpus: &[usize]) -> std::io::Result<()> {
        let bit = |&cpu: &usize| 1_usize.checked_shl(cpu as u32).unwrap_or(0);
        let mask = cpus.iter().map(bit).fold(0, |mask, bit| mask | bit);
        match super::SetThreadAffinityMask(super::GetCurrentThread(), mask) {
            0 => Err(std::io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

/// Has `handler` take the first Ctrl-C. The C library restores the default before it calls it.
///
/// # Safety
///
/// `handler` must be safe to run on a thread of its own, at any time.
pub(super) unsafe fn on_first_interrupt(handler: extern "C" fn(c_int)) {
    // SAFETY: the caller vouches for the handler.
    unsafe { libc::signal(libc::SIGINT, handler as libc::sighandler_t) };
}

/// Windows has no SIGTERM.
///
/// # Safety
///
/// As on Unix.
pub(super) unsafe fn after_termination(_: c_int, _: extern "C" fn(c_int)) {}

/// Windows keeps no account of a process's children, so these two know of none.
pub(crate) fn children_faults() -> u64 {
    0
}

pub(crate) fn has_children() -> bool {
    false
}

/// Windows has no gentler request for one process.
pub(crate) fn ask_to_end(child: &mut Child) {
    let _ = child.kill();
}

/// On Windows a program is always told its path.
pub(crate) fn set_program_name(_: &mut Command, _: &OsStr) {}

/// Takes the lock on `file` until it is closed, and says whether that worked.
pub(crate) fn try_lock(file: &std::fs::File) -> bool {
    LockFile(file.as_raw_handle() as Handle, 0, 0, 1, 0) != 0
}

/// Windows has no signal for a file that grows too large.
pub(crate) fn within_size_limit(write: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
    write()
}

pub(crate) fn parent_process() -> Option<u32> {
    // PROCESS_BASIC_INFORMATION, of class 0, is six words. The last is the parent's number.
    let mut facts = [0; 6];
    let bytes = size_of_val(&facts) as u32;
    // SAFETY: the call writes no more than `bytes` to `facts`, and a count to the last argument.
    let status =
        unsafe { NtQueryInformationProcess(GetCurrentProcess(), 0, &mut facts, bytes, &mut 0) };
    (status >= 0).then_some(facts[5] as u32)
}

/// The classic console prints escape codes as text, unless it is asked to obey them.
pub(crate) fn obeys_escape_codes(terminal: &impl AsRawHandle) -> bool {
    const ENABLE_VIRTUAL_TERMINAL_PROCESSING: u32 = 4;
    let (console, mut mode) = (terminal.as_raw_handle() as Handle, 0);
    // A terminal that is no console is an emulator on a pipe, such as mintty.
    GetConsoleMode(console, &mut mode) == 0
        || SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
}

pub(super) type Stdout = Handle;

/// Returns what [`restore_stdout`] takes. Rust looks the handle up at each write; C does not.
pub(super) fn point_stdout_at_stderr() -> io::Result<Stdout> {
    let original = io::stdout().as_raw_handle() as Handle;
    restore_stdout(&(io::stderr().as_raw_handle() as Handle));
    Ok(original)
}

pub(super) fn restore_stdout(original: &Stdout) {
    // SAFETY: it is one of the process's standard handles, which nothing closes.
    unsafe { SetStdHandle(STD_OUTPUT_HANDLE, *original) };
}
