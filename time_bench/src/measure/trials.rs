//! Single calls that find the CPU unprepared, each beside a control.

use std::time::Duration;

use super::meter::rounded;
use super::recorder::{LoopFunction, Prelude, Recorder};
use crate::model::{Error, Record, Trial};
use crate::sys::caches::Evictor;

/// A predictor has learned nearly all after this many passes.
const LESSONS: u64 = 7;
/// About as long as a scrub.
const PAUSE: Duration = Duration::from_millis(4);

/// Calls of `loops` operations: the first and second after a scrub, and a control that finds the
/// predictor trained again. While a scrub runs, neighbours take the caches. So that this is not put
/// down to branches, the control of code that wanders over memory must find them as cold.
pub(super) fn untrained(
    loops: u64,
    usual_loops: u64,
    recorder: &mut Recorder,
    function: &mut LoopFunction,
) -> Result<Trial, Error> {
    let first = call(Some(Prelude::Scrub), loops, recorder, function)?;
    let second = call(None, loops, recorder, function)?;
    // Several operations may each have another input, from a list of unknown length.
    let lesson = if loops == 1 { 1 } else { usual_loops };
    for _ in 0..LESSONS {
        call(None, lesson, recorder, function)?;
    }
    let mut control = call(None, loops, recorder, function)?;
    // Such long lessons have filled the caches too.
    if loops > 1 && second.ns > 1.1 * control.ns {
        call(Some(Prelude::Pause(PAUSE)), loops, recorder, function)?;
        control = call(None, loops, recorder, function)?;
    }
    Ok(Trial {
        ops: first.ops,
        ns: first.ns,
        second_ns: second.ns,
        control_ns: control.ns,
        forgotten: rounded(recorder.forgotten, 1e2),
    })
}

/// The control is an empty loop, since the stopwatch's own code and data are cold too.
pub(super) fn cold(
    loops: u64,
    recorder: &mut Recorder,
    function: &mut LoopFunction,
) -> Result<Trial, Error> {
    if recorder.evictor.is_none() {
        recorder.evictor = Some(Evictor::new()?);
    }
    let first = call(Some(Prelude::Evict), loops, recorder, function)?;
    let control = call(Some(Prelude::Evict), 1, recorder, &mut |rec| {
        rec.iter(|| ())
    })?;
    Ok(Trial {
        ops: first.ops,
        ns: first.ns,
        // A time that the function reports itself holds none of that.
        control_ns: first.wall_ns.map_or(0.0, |_| control.ns),
        ..Trial::default()
    })
}

fn call(
    prelude: Option<Prelude>,
    loops: u64,
    recorder: &mut Recorder,
    function: &mut LoopFunction,
) -> Result<Record, Error> {
    // Batches of one input would teach the batch size nothing true.
    let batch = recorder.batch;
    recorder.prelude = prelude;
    let readings = recorder.call(loops, function);
    (recorder.prelude, recorder.batch) = (None, batch);
    Ok(readings?.entries.swap_remove(0).record)
}
