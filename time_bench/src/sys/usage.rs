//! What the scheduler did to the calling thread.
//!
//! perf's own switch counts read 0 unless kernel counting is allowed, so they are not used.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub cpu_ns: u64,
    pub preemptions: u64,
    pub sleeps: u64,
}

impl Usage {
    /// Totals for this thread so far. A sandbox that refuses a call leaves its fields at zero.
    pub fn now() -> Self {
        // SAFETY: both structs are plain integers, for which zero is valid, and each call writes
        // only to the struct that it is given.
        let (usage, time) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            let mut time: libc::timespec = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
            (usage, time)
        };
        Self {
            cpu_ns: time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64,
            preemptions: usage.ru_nivcsw as u64,
            sleeps: usage.ru_nvcsw as u64,
        }
    }
}
