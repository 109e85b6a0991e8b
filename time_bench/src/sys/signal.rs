//! Ctrl-C as a flag, so that a run can end in order and keep what it has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

/// Timed loops read it, so it must not share a cache line with a static that they write.
static INTERRUPTED: CachePadded<AtomicBool> = CachePadded::new(AtomicBool::new(false));
static MAY_BE_STUCK: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C and SIGTERM end runs in order instead of killing the process.
///
/// After a signal, [`interrupted`] is true and every runner returns an error of kind
/// [`Interrupted`](crate::ErrorKind::Interrupted). The same signal a second time kills the
/// process. [`main`](crate::main) calls this; runners on their own leave signals alone.
///
/// ```
/// time_bench::catch_interrupts();
/// assert!(!time_bench::interrupted());
/// ```
pub fn catch_interrupts() {
    extern "C" fn note(signal: libc::c_int) {
        INTERRUPTED.store(true, Relaxed);
        if MAY_BE_STUCK.load(Relaxed) {
            // SAFETY: that handler makes only async-signal-safe calls.
            unsafe { super::os::after_termination(signal, end_if_stuck) };
        }
    }
    // SAFETY: the handler uses only atomics and async-signal-safe calls.
    unsafe { super::os::on_first_interrupt(note) };
}

extern "C" fn end_if_stuck(_signal: libc::c_int) {
    const MESSAGE: &[u8] = b"error: interrupted, and the benchmark did not stop\n";
    if MAY_BE_STUCK.load(Relaxed) {
        // SAFETY: the pointer and the length describe the message, and both calls are
        // async-signal-safe.
        unsafe {
            libc::write(2, MESSAGE.as_ptr().cast(), MESSAGE.len() as _);
            libc::_exit(130);
        }
    }
}

/// Says whether the user's code is running, which may never look at the flag. If it still is a few
/// seconds after SIGTERM, the process ends.
pub(crate) fn set_may_be_stuck(may_be: bool) {
    MAY_BE_STUCK.store(may_be, Relaxed);
}

/// Ends runs as Ctrl-C does.
pub(crate) fn interrupt() {
    INTERRUPTED.store(true, Relaxed);
}

/// Whether Ctrl-C or SIGTERM has arrived since [`catch_interrupts`].
#[inline]
pub fn interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}
