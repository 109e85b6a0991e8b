//! Finds where a loop function's time goes, by noting its stack whenever a timer fires.

use std::io;
use std::time::{Duration, Instant};

use super::poll::Poll;
use super::sites::SiteTree;
use super::watcher::{WHOLE, Watcher};
use crate::measure::{LoopFunction, Recorder};
use crate::model::{Error, Site};
use crate::sys::stack_timer::{Snapshot, StackTimer};

/// Reading the clock is then under a thousandth of a span.
const CALL_NS: f64 = 50e3;
/// Workers start and end raggedly, which then counts for little.
const WORKERS_CALL_NS: f64 = 500e3;
/// For a loop that the compiler has removed, and that would never take that long.
const MAX_LOOPS: u64 = 1 << 30;

/// The snapshots of the whole, or of one phase.
#[derive(Debug)]
pub(crate) struct Snapshots {
    pub phase: Option<String>,
    pub sites: Vec<Site>,
}

/// Calls `function` for `duration`. In a team, every worker must call this. The outer error is the
/// benchmark's own failure.
#[inline(never)]
pub(crate) fn profile_time(
    recorder: &mut Recorder,
    function: &mut LoopFunction,
    poll: &Poll,
    fixed_loops: Option<u64>,
    waits: bool,
    duration: Duration,
) -> Result<io::Result<Vec<Snapshots>>, Error> {
    let mut loops = fixed_loops.unwrap_or(1);
    // The first call, with its lazy set-up, is never watched.
    recorder.call(loops, function)?;

    let mut watcher = Watcher::default();
    let stack_base = (&raw const watcher).addr();
    let timer = StackTimer::new(stack_base, waits);
    let all_have_timers = poll.all(recorder, timer.is_ok())?;
    match timer {
        Ok(timer) if all_have_timers => watcher.timer = Some(timer),
        other => return Ok(other.map(|_| Vec::new())),
    }
    let call_ns = match recorder.workers() {
        1 => CALL_NS,
        _ => WORKERS_CALL_NS,
    };
    let (began, mut trees) = (Instant::now(), Vec::new());
    while trees.is_empty() || poll.all(recorder, began.elapsed() < duration)? {
        let readings = recorder.call_watched(&mut watcher, loops, function)?;
        if fixed_loops.is_none() && poll.all(recorder, readings.ns() < call_ns)? {
            loops = (2 * loops).min(MAX_LOOPS);
        }
        trees.resize_with(watcher.phases.len(), SiteTree::default);
        for snapshot in watcher.timer.iter_mut().flat_map(StackTimer::take) {
            add(&mut trees[WHOLE], &snapshot);
            if snapshot.phase != WHOLE {
                add(&mut trees[snapshot.phase], &snapshot);
            }
        }
    }
    let phases = watcher.phases.into_iter().zip(trees);
    Ok(Ok(Vec::from_iter(phases.map(|(phase, tree)| Snapshots {
        phase,
        sites: tree.sites,
    }))))
}

fn add(tree: &mut SiteTree, snapshot: &Snapshot) {
    let mut site = None;
    for &address in snapshot.frames().iter().rev() {
        site = Some(tree.index(site, address));
    }
    if let Some(interrupted) = site {
        tree.sites[interrupted].weight += 1.0;
    }
}
