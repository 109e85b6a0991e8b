//! Stepping by the trap flag, which any program may set on itself.

mod opcode;
mod trap;

use std::arch::asm;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Range;

use super::{Obstacle, Span, Step, Trace};
use crate::sys::back_end::handler;
use crate::sys::usage::Usage;
use crate::sys::{arch, chain};
use trap::{LOG, Log, TRAP_FLAG, on_trap};

/// The most steps in one span. The log is then over 32 MiB, so that freeing it does not raise
/// glibc's threshold for `mmap`, which would change how later benchmarks allocate.
const MAX_STEPS: usize = 2_000_000;
/// CPU time for one stepper. A trap takes about 8 µs in a nested guest.
const BUDGET_NS: u64 = 10_000_000_000;

const TRACED: Obstacle = "a debugger or tracer is attached, and would take every step for \
    itself; run without it";
const SIGNAL_TAKEN: Obstacle = "the program handles SIGTRAP itself, and stepping needs that \
    signal; leave it alone in benchmarks";
const NO_TRAPS: Obstacle = "this emulator or sandbox does not step through a known loop \
    correctly; run outside it";
const NO_RDTSCP: Obstacle = "this virtual CPU lacks rdtscp, which marks the end of a span; \
    give the VM a newer CPU model";
const FLAG_LOST: Obstacle = "the timed code cleared the trap flag, as a jump out of a signal \
    handler does; use a machine with a PMU";

/// Steps the thread that made it, between [`open`](Self::open) and [`close`](Self::close).
///
/// Each span must hold an `arch::counter_before` and then an `arch::counter_after`. Only what
/// lies between them is kept, so a trace covers just what a clock would have timed.
#[derive(Debug)]
pub(crate) struct Stepper {
    spans: Vec<Span>,
    phase: usize,
    same_thread: PhantomData<*const ()>,
}

impl Stepper {
    pub fn new() -> Result<Self, Obstacle> {
        if is_traced() {
            return Err(TRACED);
        }
        if !has_rdtscp() {
            return Err(NO_RDTSCP);
        }
        // SAFETY: the handler allocates nothing and takes no lock, and a step can arrive only
        // while this thread leaves the log alone.
        if !unsafe { handler::claim(libc::SIGTRAP, on_trap) } {
            return Err(SIGNAL_TAKEN);
        }
        LOG.set(Log {
            steps: Vec::with_capacity(MAX_STEPS),
            deadline_ns: Usage::now(false).cpu_ns + BUDGET_NS,
            ..Log::default()
        });
        let mut stepper = Self {
            spans: Vec::new(),
            phase: 0,
            same_thread: PhantomData,
        };
        // A round is its links, a decrement and a branch.
        let expected = stepper.count_chain(1).map(|one| one + chain::LINKS + 2);
        if expected.is_none() || stepper.count_chain(2) != expected {
            return Err(NO_TRAPS);
        }
        Ok(stepper)
    }

    /// From now on notes the registers at each step too, and stops stepping after `max_traps`.
    pub fn keep_registers(&mut self, max_traps: usize) {
        LOG.with_borrow_mut(|log| {
            log.registers = Vec::with_capacity(max_traps);
            log.max_traps = Some(max_traps as u64);
        });
    }

    /// Begins a span of the phase with this number, unless an earlier one has met an obstacle.
    pub fn open(&mut self, phase: usize) {
        self.phase = phase;
        let may_step = LOG.with_borrow_mut(|log| {
            log.steps.clear();
            log.registers.clear();
            log.is_stepping = log.obstacle.is_none();
            log.is_stepping
        });
        if may_step {
            handler::unblock(libc::SIGTRAP);
            // SAFETY: `new` installed the handler, and the signal is not blocked.
            unsafe { asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG) }
        }
    }

    pub fn close(&mut self) {
        let (was_set, phase) = (clear_trap_flag(), self.phase);
        LOG.with_borrow_mut(|log| {
            log.is_stepping = false;
            let timed = match log.obstacle {
                Some(_) => after_clock_reading(&log.steps),
                None if was_set => between_clock_readings(&log.steps),
                None => None,
            };
            match timed {
                Some(timed) => self.spans.push(Span {
                    phase,
                    steps: log.steps[timed.clone()].to_vec(),
                    registers: log.registers.get(timed).unwrap_or_default().to_vec(),
                }),
                None => log.obstacle = log.obstacle.or(Some(FLAG_LOST)),
            }
        });
    }

    /// The spans closed since the last call. A span that a panic left open is dropped.
    pub fn take(&mut self) -> Trace {
        clear_trap_flag();
        let spans = std::mem::take(&mut self.spans);
        LOG.with_borrow_mut(|log| {
            log.is_stepping = false;
            Trace {
                spans,
                traps: std::mem::take(&mut log.traps),
                obstacle: log.obstacle,
            }
        })
    }

    #[inline(never)]
    fn count_chain(&mut self, rounds: u64) -> Option<u64> {
        let rounds = std::hint::black_box(NonZeroU64::new(rounds)?);
        self.open(0);
        arch::counter_before();
        arch::add_chain(rounds);
        arch::counter_after();
        self.close();
        Some(self.take().whole().ok()?.spans.first()?.steps.len() as u64)
    }
}

impl Drop for Stepper {
    fn drop(&mut self) {
        clear_trap_flag();
        LOG.take();
    }
}

/// Says whether it was set.
#[inline(always)]
fn clear_trap_flag() -> bool {
    let flags: i64;
    // SAFETY: changes no other flag, and leaves the stack as it was. Leaving out `nomem` tells
    // the compiler that the handler may have written to the log.
    unsafe {
        asm!(
            "pushfq", "mov {flags}, [rsp]", "and qword ptr [rsp], {mask}", "popfq",
            flags = out(reg) flags,
            mask = const !TRAP_FLAG,
        );
    }
    flags & TRAP_FLAG != 0
}

fn after_clock_reading(steps: &[Step]) -> Option<Range<usize>> {
    // SAFETY: these instructions have just run. The search ends within the recorder's own code,
    // so it never reaches any that the benchmark may have unmapped.
    let is_reading = |step: &Step| unsafe { opcode::is_at(step.address, opcode::RDTSC) };
    Some(steps.iter().position(is_reading)? + 1..steps.len())
}

fn between_clock_readings(steps: &[Step]) -> Option<Range<usize>> {
    // SAFETY: as in `after_clock_reading`, from the other end.
    let is_reading = |step: &Step| unsafe { opcode::is_at(step.address, opcode::RDTSCP) };
    let start = after_clock_reading(steps)?.start;
    let stop = steps.iter().rposition(is_reading)?;
    (start <= stop).then_some(start..stop)
}

fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    let tracer = status.lines().find_map(|l| l.strip_prefix("TracerPid:"));
    tracer.is_some_and(|pid| pid.trim() != "0")
}

fn has_rdtscp() -> bool {
    #[allow(unused_unsafe, reason = "`__cpuid` is safe only in newer Rust")]
    // SAFETY: every x86-64 CPU has CPUID, and this leaf.
    let features = unsafe { std::arch::x86_64::__cpuid(0x8000_0001) };
    features.edx & (1 << 27) != 0
}

#[cfg(test)]
#[path = "tests.rs"]
mod tests;
