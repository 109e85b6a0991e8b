//! What the families share.

pub mod hand_over;

use std::fmt::Debug;

use time_bench::{CpuSet, Error, LoopResult, Recorder};

/// Passes of a loop between two looks at `cancelled`, so that Ctrl-C ends a huge `--loops`.
const CHUNK: u64 = 1 << 12;

#[cfg(unix)]
pub use rustix::param::page_size;

/// The same on every CPU that Windows runs on.
#[cfg(windows)]
pub fn page_size() -> usize {
    4096
}

/// Fails the benchmark unless `found` is what was expected.
pub fn check<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> LoopResult {
    if found == expected {
        return Ok(());
    }
    Err(format!("{what}: found {found:?}, expected {expected:?}").into())
}

/// All the allowed CPUs. With fewer than `needed`, the benchmark is skipped.
pub fn at_least(needed: usize) -> Result<CpuSet, Error> {
    let cpus = CpuSet::allowed()?;
    match cpus.len() {
        count if count < needed => Err(Error::skipped(format!(
            "needs {needed} CPUs, and has {count}"
        ))),
        _ => Ok(cpus),
    }
}

/// Two allowed CPUs, on different cores if there are any. With only one, the benchmark is skipped.
pub fn two_cpus() -> Result<CpuSet, Error> {
    let all = at_least(2)?;
    Ok(all.one_per_core().first(2).or(all.first(2)).unwrap_or(all))
}

/// Times `rec.loops()` calls of `pass`, each of which counts as `ops` operations. `pass` is given
/// its number, from 1, and the recorder for asking `cancelled`.
#[inline(always)]
pub fn time_passes(
    rec: &mut Recorder,
    ops: u64,
    mut pass: impl FnMut(u64, &Recorder) -> LoopResult,
) -> LoopResult {
    let (loops, mut done) = (rec.loops(), 0);
    rec.start();
    while done < loops && !rec.cancelled() {
        let end = done + CHUNK.min(loops - done);
        while done < end {
            done += 1;
            pass(done, rec)?;
        }
    }
    rec.stop(done * ops);
    Ok(())
}

/// Ends a wait for a partner that will never come.
#[inline(always)]
pub fn unless_cancelled(rec: &Recorder) -> LoopResult {
    match rec.cancelled() {
        true => Err("the run was cancelled".into()),
        false => Ok(()),
    }
}

/// `1 + 2 + … + count`, as wrapping additions would give it.
pub fn sum_to(count: u64) -> u64 {
    (u128::from(count) * (u128::from(count) + 1) / 2) as u64
}

/// Says why a test checks nothing. The test harness would swallow what `eprintln!` prints.
#[cfg(test)]
pub fn skip_test(reason: &str) {
    use std::io::Write;
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    writeln!(std::io::stderr(), "SKIPPED {test}: {reason}").unwrap();
}

#[cfg(test)]
mod tests {
    use super::*;
    use time_bench::{Bench, ErrorKind};

    #[test]
    fn passes_are_numbered_across_chunks_and_counted_as_operations() {
        let loops = 2 * CHUNK + 3;
        let report = Bench::new("passes").loops(loops).samples(1).run(|rec| {
            let mut sum = 0;
            time_passes(rec, 5, |number, _| {
                sum += number;
                Ok(())
            })?;
            check("sum", sum, sum_to(loops))
        });
        assert_eq!(report.unwrap().results()[0].records()[0].ops(), 5 * loops);
    }

    #[test]
    fn a_wrong_result_is_named() {
        let message = check("calls", 1, 2).unwrap_err().to_string();
        assert_eq!(message, "calls: found 1, expected 2");
    }

    #[test]
    fn too_few_cpus_skip_with_the_reason() {
        let error = at_least(5000).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Skipped);
        assert!(error.to_string().starts_with("needs 5000 CPUs, and has "));
    }
}
