//! How workers that inspect themselves agree on their next call, which all must make alike.

use std::sync::Mutex;

use crate::measure::Recorder;
use crate::measure::meetings::Point;
use crate::model::Error;

/// Every worker must ask the same questions in the same order. A lone thread gets its own answer.
#[derive(Debug, Default)]
pub(crate) struct Poll {
    /// By worker.
    answers: Mutex<Vec<u64>>,
}

impl Poll {
    pub(super) fn least(&self, recorder: &Recorder, own: u64) -> Result<u64, Error> {
        let Some(barrier) = &recorder.barrier else {
            return Ok(own);
        };
        let answers = || self.answers.lock().expect("nothing panics under this lock");
        let cancelled = || Error::failed("the run was cancelled");
        answers().resize(recorder.workers(), 0);
        answers()[recorder.worker()] = own;
        barrier.meet(Point::Round).ok_or_else(cancelled)?;
        let least = answers().iter().copied().min();
        // Nobody may answer the next question before all have read these answers.
        barrier.meet(Point::Round).ok_or_else(cancelled)?;
        Ok(least.unwrap_or(own))
    }

    pub(super) fn all(&self, recorder: &Recorder, own: bool) -> Result<bool, Error> {
        Ok(self.least(recorder, own.into())? == 1)
    }
}
