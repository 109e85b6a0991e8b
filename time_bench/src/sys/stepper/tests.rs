use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::*;

/// The steps of `work`, with a few more around it that are the same for any work.
#[inline(never)]
fn steps_of(work: &mut dyn FnMut()) -> Result<Vec<Step>, Obstacle> {
    let mut stepper = Stepper::new()?;
    let work = std::hint::black_box(work);
    stepper.open(0);
    arch::counter_before();
    work();
    arch::counter_after();
    stepper.close();
    Ok(stepper.take().whole()?.spans.remove(0).steps)
}

fn count(mut work: impl FnMut()) -> usize {
    steps_of(&mut work).unwrap().len()
}

#[test]
fn the_instruction_after_a_system_call_is_counted() {
    macro_rules! with_pid_in_rax {
        ($instruction:literal) => {
            // SAFETY: getpid changes nothing but the registers named.
            || unsafe {
                asm!(
                    $instruction, "nop",
                    inout("rax") libc::SYS_getpid => _, out("rcx") _, out("r11") _,
                )
            }
        };
    }
    assert_eq!(
        count(with_pid_in_rax!("syscall")),
        count(with_pid_in_rax!("nop"))
    );
}

#[test]
fn a_rep_instruction_counts_once_and_does_its_work() {
    let fill_copy_and_compare = |length: usize| {
        let (mut source, mut copy) = (vec![0_u8; length], vec![0_u8; length + 1]);
        let (from, to) = (source.as_mut_ptr(), copy.as_mut_ptr());
        // SAFETY: each instruction stays within the first `length` bytes of the two vectors.
        let steps = count(|| unsafe {
            asm!("rep stosb", inout("rcx") length => _, inout("rdi") from => _, in("al") 7_u8);
            asm!(
                "rep movsq",
                inout("rcx") length / 8 => _, inout("rsi") from => _, inout("rdi") to => _,
            );
            asm!(
                "repe cmpsb",
                inout("rcx") length % 100 => _, inout("rsi") from => _, inout("rdi") to => _,
            );
        });
        assert!(copy[..length].iter().all(|&byte| byte == 7) && copy[length] == 0);
        steps
    };
    assert_eq!(fill_copy_and_compare(8), fill_copy_and_compare(8 << 20));
}

#[test]
fn a_call_is_told_from_a_push() {
    let calls = |work: &mut dyn FnMut()| {
        let steps = steps_of(work).unwrap();
        steps.iter().filter(|step| step.begins_function).count()
    };
    // SAFETY: leaves the stack and the registers as they were.
    let pushing = calls(&mut || unsafe { asm!("push rax", "pop rax") });
    // SAFETY: calls a lone `ret`, and jumps over it afterwards.
    let calling = calls(&mut || unsafe { asm!("call 2f", "jmp 3f", "2: ret", "3:") });
    assert_eq!(calling, pushing + 1);
}

#[test]
fn a_signal_is_handled_and_its_handler_is_not_counted() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    extern "C" fn note(_: libc::c_int, _: *mut libc::siginfo_t, _: *mut libc::c_void) {
        HANDLED.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only adds to an atomic.
    assert!(unsafe { handler::claim(libc::SIGUSR2, note) });
    // SAFETY: sends this thread a signal that it handles, or with 0, none.
    let send = |signal: libc::c_int| unsafe {
        libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::gettid(), signal);
    };
    send(0);
    assert_eq!(count(|| send(libc::SIGUSR2)), count(|| send(0)));
    assert_eq!(HANDLED.load(Relaxed), 1);
}

#[test]
fn threads_and_processes_run_but_are_not_counted() {
    let mut answer = 0;
    let threaded = steps_of(&mut || answer = std::thread::spawn(|| 42).join().unwrap());
    assert!(threaded.unwrap_err().contains("starts a thread"));
    assert_eq!(answer, 42);

    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", "exit 3"]);
    let mut code = None;
    let spawned = steps_of(&mut || code = command.status().unwrap().code());
    assert!(spawned.unwrap_err().contains("or a process"));
    assert_eq!(code, Some(3));
}

#[test]
fn work_that_outlasts_the_budget_finishes_unstepped() {
    let mut sum = 0_u64;
    let mut stepper = Stepper::new().unwrap();
    LOG.with_borrow_mut(|log| log.deadline_ns = 0);
    stepper.open(0);
    for term in 0..1_000_000 {
        sum += std::hint::black_box(term);
    }
    stepper.close();
    assert!(stepper.take().obstacle.unwrap().contains("too long"));
    assert_eq!(sum, 499_999_500_000);
}

#[test]
fn a_cleared_flag_gives_no_count() {
    let cleared = steps_of(&mut || assert!(clear_trap_flag()));
    assert_eq!(cleared.unwrap_err(), FLAG_LOST);
}

#[test]
fn registers_are_kept_up_to_the_limit() {
    let mut stepper = Stepper::new().unwrap();
    stepper.keep_registers(2000);
    stepper.open(0);
    arch::counter_before();
    // SAFETY: only counts down a register of its own.
    unsafe { asm!("2: dec r12", "jnz 2b", inout("r12") 1_000_000_u64 => _) };
    arch::counter_after();
    stepper.close();
    let trace = stepper.take();
    let span = &trace.spans[0];
    assert!(trace.obstacle.is_some() && span.steps.len() < 2000);
    assert_eq!(span.registers.len(), span.steps.len());
    assert!(span.registers.iter().any(|all| all[12] == 999_900));
    assert_eq!(span.registers[0][4], span.steps[0].stack_pointer);
}
