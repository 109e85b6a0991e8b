//! Ready-made loops around a closure.

use std::hint::black_box;
use std::ops::Range;

use super::recorder::Recorder;
use crate::model::LoopResult;
use crate::sys::arch;

impl Recorder {
    /// Times [`loops`](Self::loops) calls of `operation`.
    ///
    /// Each result passes through [`black_box`], and is dropped within the timed part. Pass the
    /// inputs, and whatever is written to, through `black_box` yourself, inside the closure.
    /// Otherwise the compiler may do the work once, outside the loop.
    ///
    /// In a concurrent run, the calls that are left when another worker is done are made untimed.
    ///
    /// An operation that waits for another worker would wait for ever if that one failed. Write
    /// such a loop by hand, and ask [`cancelled`](Self::cancelled) in it.
    ///
    /// ```text
    /// time = loops × (operation + drop of its result, overlapped with the loop's own cycle)
    /// ```
    ///
    /// ```
    /// # use std::hint::black_box;
    /// time_bench::Bench::new("parse").run(|rec| rec.iter(|| black_box("42").parse::<u32>()))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn iter<R>(&mut self, mut operation: impl FnMut() -> R) -> LoopResult {
        let mut done = 0;
        self.start();
        loop {
            let chunk = self.next_chunk(done);
            self.begin_lap();
            repeat(chunk, &mut operation);
            self.end_lap();
            done += chunk;
            if !self.goes_on(done) {
                break;
            }
        }
        self.stop(done);
        Ok(())
    }

    /// Times [`loops`](Self::loops) calls of `operation`, each on the result of the one before.
    ///
    /// The CPU overlaps the independent calls of [`iter`](Self::iter), which so gives throughput.
    /// This gives latency, if the result depends on the input. The value can stay in a register.
    ///
    /// ```text
    /// time = loops × (from an operation's input to its result)
    /// ```
    ///
    /// ```
    /// time_bench::Bench::new("square").run(|rec| rec.iter_chained(3_u64, |x| x.wrapping_mul(x)))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn iter_chained<T>(&mut self, initial: T, mut operation: impl FnMut(T) -> T) -> LoopResult {
        let (mut done, mut value) = (0, opaque(initial));
        self.start();
        loop {
            let chunk = self.next_chunk(done);
            self.begin_lap();
            value = chain(chunk, value, &mut operation);
            self.end_lap();
            done += chunk;
            if !self.goes_on(done) {
                break;
            }
        }
        self.stop(done);
        opaque(value);
        Ok(())
    }

    /// Times `operation` on a fresh input each call. Neither making the inputs nor dropping the
    /// results is timed. To keep an input's drop out too, return it, or use
    /// [`iter_with_ref`](Self::iter_with_ref). Inputs are made in batches that are small enough to
    /// stay in the cache. Workers of a concurrent run make 2048 at a time, or a whole sample's if
    /// they share CPUs. If all make them, they start each batch together.
    ///
    /// ```text
    /// time = loops × (operation + a move of its input and of its result)
    /// ```
    ///
    /// ```
    /// let text = || String::from("some text");
    /// time_bench::Bench::new("shrink").run(|rec| rec.iter_with(text, String::into_boxed_str))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn iter_with<I, R>(
        &mut self,
        make_input: impl FnMut() -> I,
        mut operation: impl FnMut(I) -> R,
    ) -> LoopResult {
        self.in_batches(make_input, |inputs, due, results| {
            results.extend(inputs.drain(due).map(|input| black_box(operation(input))));
        })
    }

    /// Times `operation` on a reference to a fresh input each call. Neither making nor dropping
    /// the inputs is timed, nor is dropping the results.
    ///
    /// ```text
    /// time = loops × (operation + a move of its result)
    /// ```
    ///
    /// ```
    /// let shuffled = || vec![5, 3, 9, 1, 7];
    /// time_bench::Bench::new("sort").run(|rec| rec.iter_with_ref(shuffled, |v| v.sort()))?;
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn iter_with_ref<I, R>(
        &mut self,
        make_input: impl FnMut() -> I,
        mut operation: impl FnMut(&mut I) -> R,
    ) -> LoopResult {
        self.in_batches(make_input, |inputs, due, results| {
            results.extend(
                inputs[due]
                    .iter_mut()
                    .map(|input| black_box(operation(black_box(input)))),
            );
        })
    }

    #[inline(always)]
    fn in_batches<I, R>(
        &mut self,
        mut make_input: impl FnMut() -> I,
        mut consume: impl FnMut(&mut Vec<I>, Range<usize>, &mut Vec<R>),
    ) -> LoopResult {
        let mut batches = self.batches();
        while let Some(due) = batches.next(self, &mut make_input) {
            self.begin_lap();
            consume(&mut batches.inputs, due, &mut batches.results);
            self.end_lap();
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn repeat<R>(count: u64, operation: &mut impl FnMut() -> R) {
    arch::align_code();
    for _ in 0..count {
        black_box(operation());
    }
}

/// `black_box` on the value would add a store and a load to each link. So it hides the count
/// instead: the compiler cannot merge the links of a loop that may end after any of them.
#[inline(always)]
fn chain<T>(count: u64, mut value: T, operation: &mut impl FnMut(T) -> T) -> T {
    let mut done = 0;
    arch::align_code();
    while done < black_box(count) {
        value = operation(value);
        done += 1;
    }
    value
}

/// Out of line, since a variable that `black_box` has filled is kept in memory from then on.
#[inline(never)]
fn opaque<T>(value: T) -> T {
    black_box(value)
}
