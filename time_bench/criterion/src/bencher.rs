//! The timing loops.

use std::fmt;
use std::marker::PhantomData;

use time_bench::internal::{call_once, limit_batch};
use time_bench::{Bench, Error, LoopResult, Recorder, Report};

use crate::custom::{self, FixedCost};
use crate::measurement::{Measurement, WallTime};
use crate::settings::BatchSize;

/// Times the routine of one benchmark.
///
/// A benchmark's function is called twice in each process. The first time, its loop runs the
/// routine once. The second time, it takes all the samples. So set-up before the loop is neither
/// repeated for each sample, nor leaves each with cold caches.
pub struct Bencher<'a, M: Measurement = WallTime> {
    pub(crate) pass: &'a mut Pass,
    measurement: PhantomData<&'a M>,
}

/// One call of a benchmark's function.
#[derive(Default)]
pub(crate) struct Pass {
    /// How many loops the function has begun.
    loops: usize,
    /// Which of them to measure, from 1, and how. The others run their routine once.
    measured: Option<(usize, Bench)>,
    report: Option<Report>,
    error: Option<Error>,
}

/// Of several loops in one function, criterion reports the last. A first call shows which that is.
pub(crate) fn run<M: Measurement>(
    bench: Bench,
    only_tests: bool,
    function: &mut dyn FnMut(&mut Bencher<'_, M>),
) -> Result<Report, Error> {
    if !M::IS_WALL_TIME && !only_tests {
        return Err(Error::failed(format!(
            "only wall time can be measured, and not {}; remove with_measurement, as rows have \
             cycles anyway, and --events and --instructions count more",
            std::any::type_name::<M>()
        )));
    }
    let loops = Pass::default().through(function)?.loops;
    if loops == 0 {
        return Err(Error::failed("it never called iter, or any other loop"));
    }
    if only_tests {
        return Ok(Report::new());
    }
    let pass = Pass {
        measured: Some((loops, bench)),
        ..Pass::default()
    };
    match pass.through(function)? {
        Pass {
            loops: this_time,
            report: Some(report),
            ..
        } if this_time == loops => Ok(report),
        _ => Err(Error::failed(
            "the number of its loops differs from call to call; call iter once",
        )),
    }
}

impl Pass {
    fn through<M: Measurement>(
        mut self,
        function: &mut dyn FnMut(&mut Bencher<'_, M>),
    ) -> Result<Self, Error> {
        function(&mut Bencher {
            pass: &mut self,
            measurement: PhantomData,
        });
        match self.error.take() {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }

    /// The benchmark, if the next loop is the one to measure.
    pub fn next_to_measure(&mut self) -> Option<&mut Bench> {
        let (number, bench) = self.measured.as_mut()?;
        (*number == self.loops + 1).then_some(bench)
    }

    /// Runs the function's next loop. All calls go through `function`, so that the routine has
    /// one caller, and is inlined into it.
    pub fn run_loop(&mut self, function: &mut dyn FnMut(&mut Recorder) -> LoopResult) {
        if self.error.is_some() {
            return;
        }
        let outcome = match self.next_to_measure() {
            Some(bench) => bench.run(function).map(Some),
            None => call_once(function).map(|()| None),
        };
        self.loops += 1;
        match outcome {
            Ok(report) => self.report = report,
            Err(error) => self.error = Some(error),
        }
    }
}

impl<M: Measurement> Bencher<'_, M> {
    /// Times `routine`, and the drop of what it returns.
    ///
    /// ```text
    /// time = routine + drop of its result
    /// ```
    pub fn iter<O, R>(&mut self, routine: R)
    where
        R: FnMut() -> O,
    {
        let mut kept = Some(routine);
        self.pass.run_loop(&mut |recorder| {
            // As a local, what it has captured can stay in registers.
            let mut routine = kept.take().ok_or("the routine was lost in a panic")?;
            let outcome = recorder.iter(&mut routine);
            kept = Some(routine);
            outcome
        });
    }

    /// Times `routine` on a fresh input from `setup`. Its results are dropped untimed.
    ///
    /// ```text
    /// time = routine, with the drop of its input unless it returns that
    /// ```
    pub fn iter_batched<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        self.pass.run_loop(&mut |recorder| {
            set_batch(recorder, size)?;
            recorder.iter_with(&mut setup, &mut routine)
        });
    }

    /// Times `routine` on a reference to a fresh input. Inputs and results are dropped untimed.
    pub fn iter_batched_ref<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> O,
    {
        self.pass.run_loop(&mut |recorder| {
            set_batch(recorder, size)?;
            recorder.iter_with_ref(&mut setup, &mut routine)
        });
    }

    /// Times `routine`, and drops its results untimed.
    pub fn iter_with_large_drop<O, R>(&mut self, mut routine: R)
    where
        R: FnMut() -> O,
    {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput);
    }

    /// [`iter_batched`](Self::iter_batched), with one input at a time.
    pub fn iter_with_setup<I, O, S, R>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        self.iter_batched(setup, routine, BatchSize::PerIteration);
    }

    /// [`iter_batched`](Self::iter_batched), with no limit of its own on a batch.
    pub fn iter_with_large_setup<I, O, S, R>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        self.iter_batched(setup, routine, BatchSize::NumBatches(1));
    }

    /// Has `routine` do a given number of operations, and return how long they took. The row then
    /// has a time and no cycles.
    ///
    /// Samples are made long enough that what each call costs once, such as starting threads,
    /// counts for little: they last 4 to 20 ms. If it is still over 5%, the row warns `too_short`.
    pub fn iter_custom<R>(&mut self, mut routine: R)
    where
        R: FnMut(u64) -> M::Value,
    {
        let mut timed = |loops| M::as_wall_time(routine(loops));
        let mut fixed_cost = FixedCost::default();
        if let Some(bench) = self.pass.next_to_measure() {
            fixed_cost = FixedCost::of(&mut timed);
            *bench = fixed_cost.lengthen_samples(bench.clone());
        }
        self.pass
            .run_loop(&mut |recorder| custom::sample(recorder, &mut timed));
        if let Some(report) = &mut self.pass.report {
            fixed_cost.warn_if_it_shows(report);
        }
    }
}

pub(crate) fn set_batch(recorder: &mut Recorder, size: BatchSize) -> LoopResult {
    limit_batch(recorder, size.inputs(recorder.loops())?);
    Ok(())
}

impl<M: Measurement> fmt::Debug for Bencher<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bencher").finish_non_exhaustive()
    }
}
