//! Two or more loop functions in turn, so that all see the same noise.

use std::fmt;
use std::time::Instant;

use super::ns_since;
use super::plan::{Call, Plan, Planner, Purpose};
use super::series::Series;
use super::single::on_this_cpu;
use crate::random::Random;
use crate::settings::Pace;
use crate::stats::paired::samples_needed;
use crate::{Bench, Error, LoopResult, Recorder, Report, Row};

/// Arms whose loop counts are this close share the baseline's, so that whatever a sample costs
/// besides its operations weighs the same in both.
const SHARED_LOOPS_RATIO: u64 = 4;

/// A paired comparison that is being put together; see [`Bench::compare`].
#[must_use = "nothing is measured until `run` is called"]
pub struct Compare<'a> {
    bench: Bench,
    arms: Vec<Arm<'a>>,
}

struct Arm<'a> {
    name: String,
    function: Box<dyn FnMut(&mut Recorder) -> LoopResult + 'a>,
}

impl Bench {
    /// Begins a comparison of two or more loop functions in this process.
    ///
    /// The arms take short turns on the calling thread, so that drift and noise hit them alike.
    /// The first arm is the baseline, and each of the others gets a change and a verdict.
    /// [`time`](Self::time) and [`samples`](Self::samples) count for each arm.
    ///
    /// ```
    /// use std::hint::black_box;
    ///
    /// let numbers: Vec<u32> = (0..1000).collect();
    /// let report = time_bench::Bench::new("find")
    ///     .compare()
    ///     .arm("linear", |rec| rec.iter(|| numbers.contains(black_box(&900))))
    ///     .arm("binary", |rec| rec.iter(|| numbers.binary_search(black_box(&900))))
    ///     .run()?;
    /// println!("binary is {}", report.comparisons()[0].verdict());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    pub fn compare<'a>(&self) -> Compare<'a> {
        Compare {
            bench: self.clone(),
            arms: Vec::new(),
        }
    }
}

impl<'a> Compare<'a> {
    /// Adds an arm. Names must differ.
    pub fn arm(
        mut self,
        name: impl Into<String>,
        function: impl FnMut(&mut Recorder) -> LoopResult + 'a,
    ) -> Self {
        self.arms.push(Arm {
            name: name.into(),
            function: Box::new(function),
        });
        self
    }

    /// Measures the arms, and compares each with the first.
    pub fn run(mut self) -> Result<Report, Error> {
        self.measure().map_err(|error| error.at(self.bench.id()))
    }

    fn measure(&mut self) -> Result<Report, Error> {
        self.check_arms()?;
        let (bench, arms) = (&self.bench, &mut self.arms);
        let plan = bench.plan(Pace::PAIRED)?;
        let _pinned = bench.pin_caller()?;
        let mut recorder = Recorder::new(bench, &bench.asked_events()?, None)?;

        let mut series = Vec::new();
        let mut calls: Vec<Call> = Vec::new();
        for arm in arms.iter_mut() {
            let mut own = Series::new(Row {
                arm: Some(arm.name.clone()),
                ..bench.row()
            });
            let call = arm.warm_up(plan, &mut recorder, &mut own)?;
            let alike = |baseline: &&Call| {
                baseline.loops.max(call.loops) / baseline.loops.min(call.loops) < SHARED_LOOPS_RATIO
            };
            calls.push(*calls.first().filter(alike).unwrap_or(&call));
            series.push(own);
        }

        // Each order is run forwards and then backwards, which cancels drift. Shuffling keeps an
        // arm from always following the same other, or from keeping step with a timer interrupt.
        let (mut order, mut random) = (Vec::from_iter(0..arms.len()), Random::default());
        let (began, mut passes) = (Instant::now(), 0);
        let at_least = samples_needed(arms.len() - 1);
        while !plan.is_complete(passes, at_least, ns_since(began) / arms.len() as f64) {
            match passes % 2 {
                0 => random.shuffle(&mut order),
                _ => order.reverse(),
            }
            for &index in &order {
                arms[index].call(calls[index], &mut recorder, &mut series[index])?;
            }
            passes += 1;
        }
        let measured = series.into_iter().map(|series| series.finish(&recorder));
        Ok(super::report(bench, measured.collect()))
    }

    fn check_arms(&self) -> Result<(), Error> {
        let mut names = std::collections::HashSet::new();
        match self.arms.iter().find(|arm| !names.insert(&arm.name)) {
            Some(twin) => Err(Error::usage(format!("two arms are called {:?}", twin.name))),
            None if names.len() < 2 => Err(Error::usage("a comparison needs two arms or more")),
            None => Ok(()),
        }
    }
}

impl Arm<'_> {
    /// Warms up and calibrates, and returns the call to measure with.
    fn warm_up(
        &mut self,
        plan: Plan,
        recorder: &mut Recorder,
        series: &mut Series,
    ) -> Result<Call, Error> {
        let mut planner = Planner::new(plan);
        let (began, mut call) = (Instant::now(), planner.first());
        while call.purpose != Purpose::Measure {
            let timed_ns = self.call(call, recorder, series)?;
            call = planner
                .next(timed_ns, ns_since(began))
                .expect("measuring follows warming up");
        }
        Ok(call)
    }

    /// Returns the nanoseconds timed.
    fn call(
        &mut self,
        call: Call,
        recorder: &mut Recorder,
        series: &mut Series,
    ) -> Result<f64, Error> {
        let sample = (recorder.call(call.loops, &mut self.function))
            .map_err(|error| on_this_cpu(error).at(format_args!("arm {}", self.name)))?;
        let timed_ns = sample.ns();
        series.push(call, sample);
        Ok(timed_ns)
    }
}

impl fmt::Debug for Compare<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arms: Vec<_> = self.arms.iter().map(|arm| &arm.name).collect();
        f.debug_struct("Compare")
            .field("bench", &self.bench)
            .field("arms", &arms)
            .finish()
    }
}
