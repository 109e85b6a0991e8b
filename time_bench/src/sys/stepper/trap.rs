//! The SIGTRAP handler, which runs after every instruction while the trap flag is set.

use std::arch::asm;
use std::cell::RefCell;

use libc::{REG_EFL, REG_RAX, REG_RCX, REG_RDI, REG_RIP, REG_RSI, REG_RSP, c_int};

use super::opcode;
use crate::sys::stepper::{Obstacle, Registers, Step};
use crate::sys::usage::Usage;

pub(super) const TRAP_FLAG: i64 = 1 << 8;
const DIRECTION_FLAG: i64 = 1 << 10;
/// Traps between two looks at the CPU clock, which take two system calls.
const BUDGET_INTERVAL: u64 = 4096;

const TOO_LONG: Obstacle = "an operation is too long to step through; use a smaller input, or a \
    machine with a PMU";
const SPAWNS: Obstacle = "the timed code starts a thread or a process, or blocks signals, which \
    cannot be stepped through; do that outside the timed span";

/// The registers as the kernel saves them for a signal handler.
type Context = [i64; 23];

/// Where each of [`Registers`] is in a [`Context`].
const GENERAL: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

/// What the handler shares with its thread. The thread touches it only while the flag is clear.
#[derive(Debug, Default)]
pub(super) struct Log {
    /// Never grown by the handler, which may have interrupted the allocator.
    pub steps: Vec<Step>,
    /// One for each step, unless it has no room at all. Never grown either.
    pub registers: Vec<Registers>,
    pub traps: u64,
    pub max_traps: Option<u64>,
    pub is_stepping: bool,
    /// The reading of the thread's CPU clock at which to give up.
    pub deadline_ns: u64,
    pub obstacle: Option<Obstacle>,
    /// Whether the last step was a system call.
    pub in_kernel: bool,
}

thread_local! {
    pub(super) static LOG: RefCell<Log> = RefCell::default();
}

pub(super) extern "C" fn on_trap(_: c_int, info: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: with SA_SIGINFO the kernel passes both, and nothing else refers to them.
    let (code, context) = unsafe { ((*info).si_code, &mut *context.cast::<libc::ucontext_t>()) };
    let registers = &mut context.uc_mcontext.gregs;
    // `int3` gives SI_KERNEL, and `kill` and its like give 0 or less.
    let is_step = code > 0 && code != libc::SI_KERNEL;
    if !(is_step && LOG.with_borrow_mut(|log| log.handle(registers))) {
        // SAFETY: both are async-signal-safe. The program ends as it would have without us.
        unsafe {
            libc::signal(libc::SIGTRAP, libc::SIG_DFL);
            libc::raise(libc::SIGTRAP);
        }
    }
}

impl Log {
    /// Says whether the trap was ours.
    fn handle(&mut self, registers: &mut Context) -> bool {
        if !self.is_stepping {
            return false;
        }
        if let Err(obstacle) = self.note(registers) {
            self.obstacle = Some(obstacle);
            registers[REG_EFL as usize] &= !TRAP_FLAG;
        }
        true
    }

    /// Notes the instruction that is about to run.
    fn note(&mut self, registers: &mut Context) -> Result<(), Obstacle> {
        self.traps += 1;
        if self.traps.is_multiple_of(BUDGET_INTERVAL)
            && (Usage::now(false).cpu_ns > self.deadline_ns || crate::sys::signal::interrupted())
        {
            return Err(TOO_LONG);
        }
        if self.max_traps.is_some_and(|most| self.traps > most) {
            return Err(TOO_LONG);
        }
        let before = GENERAL.map(|name| registers[name as usize] as u64);
        let address = registers[REG_RIP as usize] as u64;
        let stack_pointer = registers[REG_RSP as usize] as u64;
        // SAFETY: the thread is about to run this instruction, and Linux maps code readable.
        let is_next = |opcode: &[u8]| unsafe { opcode::is_at(address, opcode) };

        let mut previous = self.steps.last().copied().unwrap_or_default();
        if std::mem::take(&mut self.in_kernel) {
            // The kernel restores the flag as it returns, so the first trap comes one
            // instruction late.
            let after_call = previous.address + opcode::SYSCALL.len() as u64;
            if address != after_call {
                (previous.address, previous.begins_function) = (after_call, false);
                // A system call keeps every register that an address is likely to come from.
                self.push(previous, self.registers.last().copied().unwrap_or(before))?;
            }
        }
        // A `rep` instruction traps after each pass, but a PMU counts it once.
        if address == previous.address && !is_next(opcode::LOOP) {
            return Ok(());
        }
        if is_next(opcode::SYSCALL) {
            if would_break_stepping(registers) {
                return Err(SPAWNS);
            }
            self.in_kernel = true;
        }
        finish_string_instruction(registers, is_next);
        let step = Step {
            address,
            stack_pointer,
            begins_function: was_call(previous, address, stack_pointer),
        };
        self.push(step, before)
    }

    fn push(&mut self, step: Step, registers: Registers) -> Result<(), Obstacle> {
        let room = self.registers.capacity();
        if self.steps.len() == self.steps.capacity() || (room > 0 && self.steps.len() == room) {
            return Err(TOO_LONG);
        }
        self.steps.push(step);
        if room > 0 {
            self.registers.push(registers);
        }
        Ok(())
    }
}

/// A call pushes the address of the instruction after itself, and goes somewhere else.
fn was_call(previous: Step, address: u64, stack_pointer: u64) -> bool {
    if stack_pointer.wrapping_add(8) != previous.stack_pointer {
        return false;
    }
    // SAFETY: the word at the stack pointer lies in the stack, above this handler's own frame.
    let pushed = unsafe { (stack_pointer as *const u64).read_unaligned() };
    pushed != address && (1..=opcode::MAX_LENGTH).contains(&pushed.wrapping_sub(previous.address))
}

/// A trap kills a process that has SIGTRAP blocked, as glibc has while it starts a thread. And a
/// new thread or process would inherit the flag.
fn would_break_stepping(registers: &Context) -> bool {
    let [call, first, second] = [REG_RAX, REG_RDI, REG_RSI].map(|name| registers[name as usize]);
    match call {
        libc::SYS_rt_sigprocmask => second != 0 && first as c_int != libc::SIG_UNBLOCK,
        libc::SYS_rt_sigaction => second != 0 && first as c_int == libc::SIGTRAP,
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_fork | libc::SYS_vfork => true,
        _ => false,
    }
}

/// Does all passes of a coming `rep movs` or `rep stos` here, where nothing traps, and leaves the
/// instruction none to do. A `memset` of 1 MiB would otherwise take a million traps.
fn finish_string_instruction(registers: &mut Context, is_next: impl Fn(&[u8]) -> bool) {
    if registers[REG_EFL as usize] & DIRECTION_FLAG != 0 {
        return;
    }
    macro_rules! finish {
        ($instruction:literal) => {
            // SAFETY: the interrupted code was about to do just this, with the same registers.
            unsafe {
                asm!(
                    $instruction,
                    inout("rcx") registers[REG_RCX as usize],
                    inout("rsi") registers[REG_RSI as usize],
                    inout("rdi") registers[REG_RDI as usize],
                    in("rax") registers[REG_RAX as usize],
                    options(nostack, preserves_flags),
                )
            }
        };
    }
    if is_next(opcode::REP_MOVSB) {
        finish!("rep movsb");
    } else if is_next(opcode::REP_MOVSQ) {
        finish!("rep movsq");
    } else if is_next(opcode::REP_STOSB) {
        finish!("rep stosb");
    } else if is_next(opcode::REP_STOSQ) {
        finish!("rep stosq");
    }
}
