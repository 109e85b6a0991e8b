//! The calls that Linux and macOS share. `windows.rs` has the same.

use std::ffi::{OsStr, c_int};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

#[path = "unix_input.rs"]
pub(super) mod input;

pub(super) fn thread_cpu_ns() -> u64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

pub(super) fn process_cpu_ns() -> u64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes only to the struct that it is given.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(target_os = "linux")]
pub(crate) fn current_cpu() -> usize {
    // SAFETY: takes no arguments and touches no memory of ours.
    let cpu = unsafe { libc::sched_getcpu() };
    // It fails only on kernels older than Rust supports.
    usize::try_from(cpu).unwrap_or_default()
}

#[cfg(target_os = "macos")]
pub(crate) fn current_cpu() -> usize {
    let mut cpu = 0;
    // SAFETY: the call writes only to `cpu`.
    unsafe { libc::pthread_cpu_number_np(&mut cpu) };
    cpu
}

/// Linux has it in /proc/cpuinfo.
#[cfg(target_os = "linux")]
pub(super) fn cpu_name() -> Option<String> {
    None
}

#[cfg(target_os = "macos")]
pub(super) fn cpu_name() -> Option<String> {
    let (key, mut name) = (c"machdep.cpu.brand_string", [0_u8; 256]);
    let (buffer, mut length) = (name.as_mut_ptr().cast(), name.len());
    // SAFETY: the pointer and the length describe the buffer, and no new value is passed.
    unsafe { libc::sysctlbyname(key.as_ptr(), buffer, &mut length, std::ptr::null_mut(), 0) };
    let name = std::ffi::CStr::from_bytes_until_nul(&name).ok()?;
    (!name.is_empty()).then(|| name.to_string_lossy().into_owned())
}

/// For the portable back end: macOS has no call that binds a thread to CPUs.
#[cfg(any(target_os = "macos", feature = "internal-portable"))]
pub(super) mod pinning {
    pub(crate) const IS_POSSIBLE: bool = false;

    pub(crate) fn enforce(_cpus: &[usize]) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

/// Has `handler` take the first Ctrl-C or SIGTERM of each kind.
///
/// # Safety
///
/// `handler` must be async-signal-safe.
pub(super) unsafe fn on_first_interrupt(handler: extern "C" fn(c_int)) {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: a zeroed `sigaction` has an empty mask, and the caller vouches for the handler.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler as libc::sighandler_t;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// If `signal` is SIGTERM, has `handler` run five seconds later. Whoever presses Ctrl-C can press
/// it again, but `timeout` and service managers send one signal and wait.
///
/// # Safety
///
/// `handler` must be async-signal-safe, as this is.
pub(super) unsafe fn after_termination(signal: c_int, handler: extern "C" fn(c_int)) {
    if signal == libc::SIGTERM {
        // SAFETY: neither call touches memory, and the caller vouches for the handler.
        unsafe {
            libc::signal(libc::SIGALRM, handler as libc::sighandler_t);
            libc::alarm(5);
        }
    }
}

/// The page faults of the children that have been waited for. Every program has some.
pub(crate) fn children_faults() -> u64 {
    // SAFETY: the struct is valid when zeroed, and the call writes only to it.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_minflt as u64
    }
}

/// Whether a child is alive, or has yet to be waited for.
pub(crate) fn has_children() -> bool {
    let only_look = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: the struct is valid when zeroed, and the call writes only to it.
    unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), only_look) == 0 }
}

/// Sends SIGTERM, unless the child has ended.
pub(crate) fn ask_to_end(child: &mut Child) {
    if let Ok(None) = child.try_wait() {
        // SAFETY: touches no memory. The child has not been reaped, so the number is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    }
}

/// Sets what the program is told that it is called.
pub(crate) fn set_program_name(command: &mut Command, name: &OsStr) {
    command.arg0(name);
}

/// Takes the lock on `file` until it is closed, and says whether that worked.
pub(crate) fn try_lock(file: &std::fs::File) -> bool {
    // SAFETY: the descriptor is open, and the call touches no memory.
    unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) == 0 }
}

/// Runs `write` so that passing `ulimit -f` is its error, and not the end of the process.
///
/// SIGXFSZ is held back on this thread alone, so the program and its children keep their own ways
/// with it.
pub(crate) fn within_size_limit(write: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
    // SAFETY: a set is plain integers, for which zero is valid. The calls write only to the sets.
    let (signal, mask) = unsafe {
        let [mut signal, mut mask]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigemptyset(&mut signal);
        libc::sigaddset(&mut signal, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signal, &mut mask);
        (signal, mask)
    };
    let written = write();
    // SAFETY: the calls write only to locals. The signal is pending, so `sigwait` does not wait.
    unsafe {
        let mut pending: libc::sigset_t = std::mem::zeroed();
        libc::sigpending(&mut pending);
        if libc::sigismember(&pending, libc::SIGXFSZ) == 1 {
            libc::sigwait(&signal, &mut 0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
    }
    written.map_err(|error| match error.kind() {
        kind @ io::ErrorKind::FileTooLarge => io::Error::new(
            kind,
            format!("{error}; see the limit that `ulimit -f` shows"),
        ),
        _ => error,
    })
}

pub(crate) fn parent_process() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

pub(crate) fn obeys_escape_codes<T>(_terminal: &T) -> bool {
    std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub(super) type Stdout = OwnedFd;

/// Returns what [`restore_stdout`] takes.
pub(super) fn point_stdout_at_stderr() -> io::Result<Stdout> {
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    point_stdout_at(libc::STDERR_FILENO);
    Ok(original)
}

pub(super) fn restore_stdout(original: &Stdout) {
    point_stdout_at(original.as_raw_fd());
}

fn point_stdout_at(descriptor: c_int) {
    // SAFETY: descriptor 1 stays open throughout, and touches no memory. On failure it is unchanged.
    unsafe { libc::dup2(descriptor, libc::STDOUT_FILENO) };
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signal_of_the_size_limit_is_dropped_and_its_handling_stays_as_it_was() {
        let handling = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            let has_it = |key| {
                let set = status.lines().find_map(|line| line.strip_prefix(key));
                u64::from_str_radix(set.unwrap().trim(), 16).unwrap() >> (libc::SIGXFSZ - 1) & 1
            };
            ["SigPnd:", "SigBlk:", "SigIgn:", "SigCgt:"].map(has_it)
        };
        let before = handling();
        let written = within_size_limit(&mut || {
            // SAFETY: touches no memory.
            unsafe { libc::raise(libc::SIGXFSZ) };
            Err(io::Error::from_raw_os_error(libc::EFBIG))
        });
        assert_eq!(written.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        assert_eq!(handling(), before);
    }
}
