use std::hint::black_box;
use std::num::NonZeroU64;

use super::count::Counted;
use super::*;
use crate::measure::{Instruments, Recorder};
use crate::model::{Error, LoopResult};
use crate::sys::{arch, chain};

/// Instructions in one round of a chain: its links, a decrement and a branch.
const ROUND: f64 = (chain::LINKS + 2) as f64;

#[inline(never)]
fn chain(rounds: u64) {
    arch::add_chain(black_box(NonZeroU64::new(rounds).unwrap()));
}

fn try_count(
    max_loops: Option<u64>,
    mut function: impl FnMut(&mut Recorder) -> LoopResult,
) -> Result<Vec<Counted>, Error> {
    let mut recorder = Recorder::new(&Instruments::default(), None)?;
    count_instructions(&mut recorder, &mut function, max_loops)?.map_err(Error::skipped)
}

fn count(function: impl FnMut(&mut Recorder) -> LoopResult) -> Vec<Counted> {
    try_count(Some(8), function).unwrap()
}

#[test]
fn a_known_loop_is_counted_exactly() {
    let per_op = |rounds| count(|rec| rec.iter(|| chain(rounds)))[0].per_op;
    let (short, long) = (per_op(1), per_op(41));
    assert_eq!(long.mean - short.mean, 40.0 * ROUND);
    assert_eq!(
        (long.low, long.median, long.high),
        (long.mean, long.mean, long.mean)
    );
}

#[test]
fn chained_operations_are_counted_exactly() {
    let per_op = |rounds| count(|rec| rec.iter_chained((), |()| chain(rounds)))[0].per_op;
    assert_eq!(per_op(41).mean - per_op(1).mean, 40.0 * ROUND);
}

#[test]
fn a_count_that_varies_gives_its_range() {
    let counted = count(|rec| {
        let mut turn = 0;
        rec.iter(|| {
            turn += 1;
            chain(1 + 2 * (turn % 2));
        })
    });
    let per_op = counted[0].per_op;
    assert_eq!(per_op.high - per_op.low, 2.0 * ROUND);
    assert_eq!(per_op.mean, per_op.low + ROUND);
}

#[test]
fn pauses_are_left_out_and_phases_counted_apart() {
    let with_rounds = |[first, paused, second]: [u64; 3]| {
        let counted = try_count(Some(2), |rec| {
            rec.start();
            for _ in 0..rec.loops() {
                rec.phase("first");
                chain(first);
                rec.pause();
                chain(paused);
                rec.resume();
                rec.phase("second");
                chain(second);
            }
            rec.stop(rec.loops());
            Ok(())
        });
        let counted = counted.unwrap();
        let phases: Vec<_> = counted.iter().map(|one| one.phase.as_deref()).collect();
        assert_eq!(phases, [None, Some("first"), Some("second")]);
        [0, 1, 2].map(|phase| counted[phase].per_op.mean)
    };
    let (before, after) = (with_rounds([1, 1, 1]), with_rounds([2, 500, 4]));
    let added = [0, 1, 2].map(|phase| (after[phase] - before[phase]) / ROUND);
    assert_eq!(added, [4.0, 1.0, 3.0]);
}

#[test]
fn an_empty_span_has_no_instructions() {
    let counted = try_count(Some(1), |rec| {
        rec.start();
        rec.stop(1);
        Ok(())
    });
    assert_eq!(counted.unwrap()[0].per_op.mean, 0.0);
}

#[test]
fn a_panic_while_stepping_fails_the_benchmark() {
    let failed = try_count(Some(1), |rec| {
        let is_stepped = rec.watcher.is_some();
        rec.iter(|| {
            if is_stepped {
                std::panic::resume_unwind(Box::new("torn page"));
            }
        })
    });
    assert!(failed.unwrap_err().to_string().contains("torn page"));
}

#[test]
fn time_from_another_clock_gets_no_count() {
    let refused = try_count(Some(1), |rec| {
        rec.set_elapsed(std::time::Duration::from_millis(1));
        rec.iter(|| ())
    });
    assert!(refused.unwrap_err().to_string().contains("set_elapsed"));
}
