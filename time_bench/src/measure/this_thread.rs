//! The sampler that calls a loop function on the calling thread.

use std::cell::RefCell;

use super::batch_size::BatchSize;
use super::collector::{Collector, Harvest};
use super::recorder::Recorder;
use super::sampler::{Sampler, Timing, Turn};
use crate::model::{Error, LoopResult, Series};
use crate::sys::affinity::current_cpu;

pub(crate) type LoopFunction<'a> = dyn FnMut(&mut Recorder) -> LoopResult + 'a;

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
            batch: BatchSize::new(false),
            function,
            arm: template.subject.arm.clone(),
            collector: Collector::new(template),
        }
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
        let taken = turn.run(&mut |call| self.collector.call(call, recorder, self.function));
        self.batch = recorder.batch;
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
