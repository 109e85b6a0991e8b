//! Two or more loop functions in turn, so that all see the same noise.

use std::fmt;

use super::bench::Bench;
use super::planning::Pace;
use crate::measure::{LoopFunction, Recorder};
use crate::model::{Error, LoopResult, Report};

/// A paired comparison that is being put together; see [`Bench::compare`].
#[must_use = "nothing is measured until `run` is called"]
pub struct Compare<'a> {
    bench: Bench,
    arms: Vec<Arm<'a>>,
}

struct Arm<'a> {
    name: String,
    function: Box<LoopFunction<'a>>,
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
    /// #   .samples(7)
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
        check_arms(&Vec::from_iter(self.arms.iter().map(|arm| &*arm.name)))?;
        let mut arms: Vec<(_, &mut LoopFunction)> = Vec::new();
        for arm in &mut self.arms {
            arms.push((Some(arm.name.clone()), &mut arm.function));
        }
        self.bench.run_here(Pace::PAIRED, arms)
    }
}

pub(super) fn check_arms(names: &[&str]) -> Result<(), Error> {
    let mut seen = std::collections::HashSet::new();
    match names.iter().find(|name| !seen.insert(**name)) {
        Some(twin) => Err(Error::usage(format!("two arms are called {twin:?}"))),
        None if names.len() < 2 => Err(Error::usage("a comparison needs two arms or more")),
        None => Ok(()),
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
