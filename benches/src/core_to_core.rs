//! How long a cache line takes from one CPU to another, for every pair.
//!
//! `core_to_core/latency` has two CPUs take turns at a compare-exchange on one cache line. An
//! operation is the line going one way, which both CPUs count. The table shows a matrix, and the
//! HTML page a heat map. Samples rotate over 32 lines, because a line's address decides its route.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use time_bench::{Bench, CpuSet, Error, Report, Suite};

use crate::support::{check, time_passes, unless_cancelled};

/// A line's address decides which slice of the shared cache it goes through, and so how far it
/// travels. Each sample takes the next of these lines.
const LINES: usize = 32;

pub fn register(suite: &mut Suite) {
    suite.add(Bench::new("core_to_core/latency"), |bench| latency(&bench));
}

/// Two CPUs take turns to add 1 to a word. An operation is one turn: the line going one way.
fn latency(bench: &Bench) -> Result<Report, Error> {
    let lines: [CachePadded<AtomicU64>; LINES] = Default::default();
    bench.run_pairs_with(
        &CpuSet::allowed()?,
        |_| Ok(lines.iter().cycle()),
        |rec, lines| {
            let line = lines.next().expect("a cycle has no end");
            let before = line.load(Relaxed);
            let mut turn = before + rec.worker() as u64;
            time_passes(rec, 2, |_, rec| {
                // Waiting with loads would fetch the line twice: to share it, then to own it.
                // There is no pause either, which alone can take as long as the journey.
                while (line.compare_exchange(turn, turn + 1, Relaxed, Relaxed)).is_err() {
                    unless_cancelled(rec)?;
                }
                turn += 2;
                Ok(())
            })?;
            rec.meet();
            check("turns", line.load(Relaxed) - before, 2 * rec.loops())
        },
    )
}
