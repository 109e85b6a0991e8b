//! The sampler that calls a loop function on the calling thread.

use std::cell::RefCell;

use super::batch_size::BatchSize;
use super::collector::{Collector, Harvest};
use super::recorder::{LoopFunction, Recorder};
use super::sampler::{Sampler, Timing, Turn, Unprepared};
use super::trials;
use crate::model::{Error, Series};
use crate::sys::affinity::current_cpu;

pub(crate) struct ThisThread<'a> {
    /// Arms share one, as a set of counters for each would not fit the PMU.
    recorder: &'a RefCell<Recorder>,
    /// Each arm has inputs of its own, so it lends the recorder this for its turn.
    batch: BatchSize,
    function: &'a mut LoopFunction<'a>,
    arm: Option<String>,
    collector: Collector,
}

impl<'a> ThisThread<'a> {
    pub fn new(
        recorder: &'a RefCell<Recorder>,
        function: &'a mut LoopFunction<'a>,
        template: Series,
    ) -> Self {
        Self {
            recorder,
            batch: BatchSize::new(false, false),
            function,
            arm: template.subject.arm.clone(),
            collector: Collector::new(template),
        }
    }

    fn try_out(
        &mut self,
        trial: Unprepared,
        usual_loops: u64,
        recorder: &mut Recorder,
    ) -> Result<(), Error> {
        let raw = self.collector.whole();
        match trial {
            Unprepared::Untrained(loops) => {
                raw.untrained_trials.push(trials::untrained(
                    loops,
                    usual_loops,
                    recorder,
                    self.function,
                )?);
            }
            Unprepared::Cold(loops) => {
                raw.cold_trials
                    .push(trials::cold(loops, recorder, self.function)?)
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Harvest {
        self.recorder.borrow_mut().batch = self.batch;
        self.collector.finish(&self.recorder.borrow())
    }
}

impl Sampler for ThisThread<'_> {
    fn take(&mut self, turn: Turn) -> Result<Timing, Error> {
        let recorder = &mut self.recorder.borrow_mut();
        recorder.batch = self.batch;
        let mut taken = turn.run(&mut |call| self.collector.call(call, recorder, self.function));
        self.batch = recorder.batch;
        if let Some(trial) = turn.trial {
            taken =
                taken.and_then(|timing| self.try_out(trial, turn.loops, recorder).map(|()| timing));
        }
        let on_cpu = taken.map_err(|error| error.at(format_args!("CPU {}", current_cpu())));
        on_cpu.map_err(|error| error.in_arm(self.arm.as_deref()))
    }

    fn discard(&mut self, samples: u32) -> Result<(), Error> {
        self.collector.discard(samples);
        Ok(())
    }

    fn await_calm(&mut self, full_width: f64, limit_ns: f64) -> f64 {
        self.recorder.borrow_mut().await_calm(full_width, limit_ns)
    }
}
