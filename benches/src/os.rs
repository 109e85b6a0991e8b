//! What the kernel charges: a system call, the clocks, a page fault and a wake-up.
//!
//! One operation of each case:
//!
//! - `syscall`: `getppid`
//! - `clock_counter`: `rdtsc` or `cntvct_el0`, with no fence
//! - `clock_monotonic`, `clock_coarse`, `clock_realtime`: `clock_gettime`, which the vDSO usually
//!   answers
//! - `clock_thread_cpu`: `clock_gettime` for the thread's CPU time, a real system call
//! - `page_fault`: the first write to an anonymous page; mapping and unmapping are not timed
//! - `thread_wake_up`: waking a thread that sleeps on another CPU, through a futex: half a round
//!   trip
//!
//! Both threads take part in each wake-up, so their total rate counts it twice: once sent, and once
//! received.

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, Thread};

use memmap2::MmapMut;
use time_bench::{Bench, Error, LoopResult, Recorder, Report, Suite};

use crate::support::{check, page_size, time_passes, two_cpus, unless_cancelled};

pub fn register(suite: &mut Suite) {
    let case = |name| Bench::new(format!("os/{name}"));
    #[cfg(unix)]
    suite.add(case("syscall"), |bench| bench.run(syscall));
    suite.add(case("clock_counter"), |bench| {
        bench.run(|rec| clock_reads(rec, counter))
    });
    #[cfg(unix)]
    register_clocks(suite);
    suite.add(case("page_fault").allow("page_faults"), |bench| {
        bench.run(page_faults)
    });
    suite.add(case("thread_wake_up").waits(), |bench| wake_ups(&bench));
}

#[cfg(unix)]
fn register_clocks(suite: &mut Suite) {
    use rustix::time::{ClockId, clock_gettime};
    for (name, clock) in [
        ("os/clock_monotonic", ClockId::Monotonic),
        #[cfg(target_os = "linux")]
        ("os/clock_coarse", ClockId::MonotonicCoarse),
        ("os/clock_realtime", ClockId::Realtime),
        ("os/clock_thread_cpu", ClockId::ThreadCPUTime),
    ] {
        suite.add(Bench::new(name), |bench| {
            bench.run(|rec| clock_reads(rec, || clock_gettime(clock).tv_sec as u64))
        });
    }
}

/// `getppid` does next to nothing in the kernel, and no library caches it.
#[cfg(unix)]
fn syscall(rec: &mut Recorder) -> LoopResult {
    use rustix::process::getppid;
    let (before, mut parent) = (getppid(), None);
    rec.iter(|| parent = getppid())?;
    // The parent may have ended meanwhile.
    let is_right = parent == before || parent == getppid();
    check("the parent is right", is_right, true)
}

/// The CPU's own counter, with no fence.
#[inline(always)]
#[expect(unsafe_code)]
fn counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has `rdtsc`, and it touches no memory.
    let ticks = unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: each system lets user code read this register, and only the output is written.
    let ticks = unsafe {
        let ticks;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack));
        ticks
    };
    ticks
}

fn clock_reads(rec: &mut Recorder, read: impl Fn() -> u64) -> LoopResult {
    let (before, mut last) = (read(), 0);
    rec.iter(|| last = read())?;
    // A clock may be set, and a counter may differ between CPUs, but hardly twice in one sample.
    let is_in_order = before <= last || last <= read();
    check("the readings are in order", is_in_order, true)
}

/// The first write to a page of fresh anonymous memory. Mapping and unmapping are not timed.
fn page_faults(rec: &mut Recorder) -> LoopResult {
    const BATCH: u64 = 256;
    let (page, loops, mut done) = (page_size(), rec.loops(), 0);
    while done < loops {
        unless_cancelled(rec)?;
        let pages = BATCH.min(loops - done) as usize;
        let mut memory = MmapMut::map_anon((pages + 1) * page)?;
        // A kernel that refuses this has no huge pages to give.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::NoHugePage);
        // The first fault of a mapping also sets up its bookkeeping.
        let (first, fresh) = black_box(&mut memory[..]).split_at_mut(page);
        first[0] = 1;
        match done {
            0 => rec.start(),
            _ => rec.resume(),
        }
        fresh.iter_mut().step_by(page).for_each(|byte| *byte = 1);
        rec.pause();
        let written = black_box(fresh).iter().step_by(page).filter(|&&b| b == 1);
        check("pages written", written.count(), pages)?;
        done += pages as u64;
    }
    rec.stop(done);
    Ok(())
}

/// Wakes the other worker when this one ends, however it ends, so that it sees `cancelled`.
struct Partner<'a>(&'a OnceLock<Thread>);

impl Partner<'_> {
    fn wake(&self) {
        self.0.get().inspect(|thread| thread.unpark());
    }
}

impl Drop for Partner<'_> {
    fn drop(&mut self) {
        self.wake();
    }
}

/// Two threads wake each other in turn, through a futex. An operation is one wake-up.
fn wake_ups(bench: &Bench) -> Result<Report, Error> {
    let (threads, turn) = ([OnceLock::new(), OnceLock::new()], AtomicU64::new(0));
    bench.run_concurrent_with(
        &two_cpus()?,
        |worker| {
            threads[worker.index()].get_or_init(thread::current);
            Ok(Partner(&threads[1 - worker.index()]))
        },
        |rec, partner| {
            let before = turn.load(Acquire);
            let mut own_turn = before + rec.worker() as u64;
            time_passes(rec, 2, |_, rec| {
                while turn.load(Acquire) != own_turn {
                    unless_cancelled(rec)?;
                    thread::park();
                }
                turn.store(own_turn + 1, Release);
                partner.wake();
                own_turn += 2;
                Ok(())
            })?;
            rec.meet();
            check("turns", turn.load(Acquire) - before, 2 * rec.loops())
        },
    )
}
