//! Ready-made loops around a closure that returns a future.

use std::hint::black_box;
use std::ops::Range;

use super::batches::Batches;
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
        mut make_input: impl FnMut() -> I,
        operation: impl FnMut(I) -> F,
    ) -> LoopResult {
        self.by_value(async |batches| batches.fill(&mut make_input), operation)
            .await
    }

    /// As [`iter_async_with`](Self::iter_async_with), for an input that only async code can make.
    /// Awaiting `setup` is not timed. To keep an input's drop out too, return the input.
    ///
    /// Inputs are made in batches of up to 2048. So `setup` must not wait for an earlier input to
    /// be dropped, as a small pool of connections would. For that, write the loop by hand, with
    /// [`pause`](Self::pause) and [`resume`](Self::resume) around the set-up.
    ///
    /// ```
    /// let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    /// let full_channel = async || {
    ///     let (sender, receiver) = tokio::sync::mpsc::channel(1);
    ///     sender.send(7).await.unwrap();
    ///     receiver
    /// };
    /// time_bench::Bench::new("receive")
    /// #   .samples(7)
    ///     .run(|rec| {
    ///         runtime.block_on(rec.iter_async_with_setup(full_channel, async |mut receiver| {
    ///             (receiver.recv().await, receiver)
    ///         }))
    ///     })?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub async fn iter_async_with_setup<I, F: IntoFuture>(
        &mut self,
        mut setup: impl AsyncFnMut() -> I,
        operation: impl FnMut(I) -> F,
    ) -> LoopResult {
        self.by_value(
            async |batches| batches.fill_async(&mut setup).await,
            operation,
        )
        .await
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
        mut make_input: impl FnMut() -> I,
        mut operation: impl AsyncFnMut(&mut I) -> R,
    ) -> LoopResult {
        let consume = async |inputs: &mut Vec<I>, due: Range<usize>, results: &mut Vec<R>| {
            for input in &mut inputs[due] {
                results.push(black_box(operation(black_box(input)).await));
            }
        };
        self.in_async_batches(async |batches| batches.fill(&mut make_input), consume)
            .await
    }

    #[inline(always)]
    async fn by_value<I, F: IntoFuture>(
        &mut self,
        fill: impl AsyncFnMut(&mut Batches<I, F::Output>),
        mut operation: impl FnMut(I) -> F,
    ) -> LoopResult {
        let consume =
            async |inputs: &mut Vec<I>, due: Range<usize>, results: &mut Vec<F::Output>| {
                for input in inputs.drain(due) {
                    results.push(black_box(operation(input).await));
                }
            };
        self.in_async_batches(fill, consume).await
    }

    #[inline(always)]
    async fn in_async_batches<I, R>(
        &mut self,
        mut fill: impl AsyncFnMut(&mut Batches<I, R>),
        mut consume: impl AsyncFnMut(&mut Vec<I>, Range<usize>, &mut Vec<R>),
    ) -> LoopResult {
        self.frame.awaits = true;
        let mut batches = self.batches();
        loop {
            if batches.is_used_up(self) {
                let Some(begun) = batches.begin_refill(self) else {
                    return Ok(());
                };
                fill(&mut batches).await;
                batches.end_refill(self, begun);
            }
            let due = batches.next_chunk();
            self.begin_lap();
            consume(&mut batches.inputs, due, &mut batches.results).await;
            self.end_lap();
        }
    }
}
