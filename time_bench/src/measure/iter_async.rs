//! Ready-made loops around a closure that returns a future.

use std::hint::black_box;
use std::ops::Range;

use super::recorder::Recorder;
use crate::model::LoopResult;

impl Recorder {
    /// Times [`loops`](Self::loops) calls of `operation`, and awaits each before the next. Hand
    /// the future to any runtime's `block_on`, whose own cost is then not timed.
    ///
    /// The time holds whatever else the runtime does on this thread while an operation is pending.
    /// If the thread sleeps for a fair part of the time, the row is treated as under
    /// [`Bench::waits`](crate::Bench::waits): it has a time, and no cycles.
    ///
    /// ```text
    /// time = loops × (making the future + polling it until it is ready + drop of its result)
    /// ```
    ///
    /// ```
    /// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    /// time_bench::Bench::new("yield")
    /// #   .samples(7)
    ///     .run(|rec| runtime.block_on(rec.iter_async(tokio::task::yield_now)))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub async fn iter_async<F: IntoFuture>(
        &mut self,
        mut operation: impl FnMut() -> F,
    ) -> LoopResult {
        let mut done = 0;
        self.frame.awaits = true;
        self.start();
        loop {
            let chunk = self.next_chunk(done);
            self.begin_lap();
            for _ in 0..chunk {
                black_box(operation().await);
            }
            self.end_lap();
            done += chunk;
            if !self.goes_on(done) {
                break;
            }
        }
        self.stop(done);
        Ok(())
    }

    /// As [`iter_async`](Self::iter_async), with a fresh input for each call. Neither making the
    /// inputs nor dropping the results is timed.
    ///
    /// ```
    /// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    /// let shrink = async |text: String| text.into_boxed_str();
    /// time_bench::Bench::new("shrink")
    /// #   .samples(7)
    ///     .run(|rec| runtime.block_on(rec.iter_async_with(|| "text".into(), shrink)))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub async fn iter_async_with<I, F: IntoFuture>(
        &mut self,
        make_input: impl FnMut() -> I,
        mut operation: impl FnMut(I) -> F,
    ) -> LoopResult {
        let consume =
            async |inputs: &mut Vec<I>, due: Range<usize>, results: &mut Vec<F::Output>| {
                for input in inputs.drain(due) {
                    results.push(black_box(operation(input).await));
                }
            };
        self.in_async_batches(make_input, consume).await
    }

    /// As [`iter_async_with`](Self::iter_async_with), on a reference to each input, whose drop
    /// is not timed either.
    ///
    /// ```
    /// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    /// let sort = async |numbers: &mut Vec<u8>| numbers.sort();
    /// time_bench::Bench::new("sort")
    /// #   .samples(7)
    ///     .run(|rec| runtime.block_on(rec.iter_async_with_ref(|| vec![5, 3, 9], sort)))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub async fn iter_async_with_ref<I, R>(
        &mut self,
        make_input: impl FnMut() -> I,
        mut operation: impl AsyncFnMut(&mut I) -> R,
    ) -> LoopResult {
        let consume = async |inputs: &mut Vec<I>, due: Range<usize>, results: &mut Vec<R>| {
            for input in &mut inputs[due] {
                results.push(black_box(operation(black_box(input)).await));
            }
        };
        self.in_async_batches(make_input, consume).await
    }

    #[inline(always)]
    async fn in_async_batches<I, R>(
        &mut self,
        mut make_input: impl FnMut() -> I,
        mut consume: impl AsyncFnMut(&mut Vec<I>, Range<usize>, &mut Vec<R>),
    ) -> LoopResult {
        self.frame.awaits = true;
        let mut batches = self.batches();
        while let Some(due) = batches.next(self, &mut make_input) {
            self.begin_lap();
            consume(&mut batches.inputs, due, &mut batches.results).await;
            self.end_lap();
        }
        Ok(())
    }
}
