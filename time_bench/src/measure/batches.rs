//! Fresh inputs for a loop, made a batch at a time while the timer is off.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::batch_size::MAX_BATCH;
use super::recorder::Recorder;
use super::refills::Begun;

pub(super) struct Batches<I, R> {
    pub inputs: Vec<I>,
    pub results: Vec<R>,
    /// Inputs that have been handed out.
    done: u64,
    /// Those of this batch that are still to be handed out, and how many go at a time.
    waiting: usize,
    chunk: usize,
    /// The inputs in this batch, and what it took to make them and to drop the batch before.
    made: u64,
    set_up_ns: f64,
}

impl Recorder {
    pub(crate) fn limit_batch(&mut self, inputs: u64) {
        self.batch.limit = inputs.clamp(1, MAX_BATCH);
    }

    #[inline(always)]
    pub(super) fn batches<I, R>(&mut self) -> Batches<I, R> {
        self.frame.batches = true;
        Batches {
            inputs: Vec::new(),
            results: Vec::new(),
            made: 0,
            set_up_ns: 0.0,
            done: 0,
            waiting: 0,
            chunk: 0,
        }
    }

    /// Lets the batch size learn from the span that has just closed.
    #[inline(never)]
    fn end_batch(&mut self, inputs: u64, set_up_ns: f64) {
        let (timed_ns, timer_ns) = (self.meter.last_span_ns(), self.meter.timer_ns());
        self.batch.learn(inputs, set_up_ns, timed_ns, timer_ns);
    }
}

impl<I, R> Batches<I, R> {
    /// The places of the inputs to work on next, with the timer running. After the last batch it
    /// stops the timer.
    #[inline(always)]
    pub fn next(
        &mut self,
        recorder: &mut Recorder,
        make_input: &mut impl FnMut() -> I,
    ) -> Option<Range<usize>> {
        if self.is_used_up(recorder) {
            let begun = self.begin_refill(recorder)?;
            self.fill(make_input);
            self.end_refill(recorder, begun);
        }
        Some(self.next_chunk())
    }

    #[inline(always)]
    pub fn is_used_up(&self, recorder: &mut Recorder) -> bool {
        recorder.pause_if_uncontended(self.waiting as u64);
        self.waiting == 0
    }

    /// The last inputs that wait, so that taking them out moves no others.
    #[inline(always)]
    pub fn next_chunk(&mut self) -> Range<usize> {
        let end = self.waiting;
        self.waiting = end.saturating_sub(self.chunk);
        self.waiting..end
    }

    /// Turns the timer off, and makes room for the next batch. `None` if there is to be none.
    #[inline(always)]
    pub fn begin_refill(&mut self, recorder: &mut Recorder) -> Option<Begun> {
        let left = recorder.loops() - self.done;
        if self.done > 0 {
            let is_last = left == 0 || recorder.cancelled();
            match is_last {
                true => recorder.stop(self.done),
                false if recorder.frame.contention.is_over => {}
                false => recorder.pause(),
            }
            recorder.end_batch(self.made, self.set_up_ns);
            if is_last {
                return None;
            }
        }
        self.made = recorder.batch.inputs().min(left);
        self.done += self.made;
        let begun = recorder.batch.refills.begin();
        self.make_room();
        Some(begun)
    }

    /// Turns the timer on, once the batch is full.
    #[inline(always)]
    pub fn end_refill(&mut self, recorder: &mut Recorder, begun: Begun) {
        self.set_up_ns = recorder.batch.refills.end(begun);
        (self.waiting, self.chunk) = (
            self.inputs.len(),
            recorder.chunk_of_batch(self.made) as usize,
        );
        // Chunks go from the end, and the inputs are still to be used in the order of their making.
        if self.chunk < self.waiting {
            self.inputs.reverse();
            self.inputs.rchunks_mut(self.chunk).for_each(<[I]>::reverse);
        }
        black_box((&mut self.inputs, &mut self.results));
        let is_first = self.done == self.made;
        match is_first {
            true => recorder.start(),
            // Only a meeting before the batch would bring the others back.
            false if recorder.frame.contention.is_over && !recorder.frame.batches => {
                recorder.frame.contention.untimed_ops += self.made;
            }
            false => recorder.resume(),
        }
    }

    fn make_room(&mut self) {
        let count = self.made as usize;
        self.inputs.clear();
        self.results.clear();
        self.results.reserve(count);
        // Touched now, so that its page faults are not timed.
        self.results.spare_capacity_mut()[..count].fill_with(MaybeUninit::zeroed);
    }

    pub fn fill(&mut self, make_input: &mut impl FnMut() -> I) {
        self.inputs
            .extend((0..self.made as usize).map(|_| make_input()));
    }

    pub async fn fill_async(&mut self, make_input: &mut impl AsyncFnMut() -> I) {
        self.inputs.reserve(self.made as usize);
        for _ in 0..self.made {
            self.inputs.push(make_input().await);
        }
    }
}
