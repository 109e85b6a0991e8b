//! What a benchmark program is handed.

use std::fmt;
use std::hint::black_box;
use std::marker::PhantomData;
use std::path::Path;
use std::time::Duration;

use crate::bencher::{self, Bencher};
use crate::filter::BenchmarkFilter;
use crate::id::{BenchmarkId, FullName, IntoBenchmarkId};
use crate::measurement::{Measurement, WallTime};
use crate::program::{self, CommandLine, Wishes};
use crate::settings::{PlottingBackend, Throughput, settings_without_effect};

/// Adds benchmarks to the program's suite. Each runs at once, if the command line selects it.
pub struct Criterion<M: Measurement = WallTime> {
    wishes: Wishes,
    measurement: PhantomData<M>,
}

const USUAL_TIME: Duration = Duration::from_millis(600);

impl Default for Criterion {
    fn default() -> Self {
        Self {
            wishes: Wishes::default(),
            measurement: PhantomData,
        }
    }
}

impl<M: Measurement> Criterion<M> {
    /// Adds a benchmark. `function` does its set-up, and calls one of the [`Bencher`]'s loops.
    pub fn bench_function<F>(&mut self, id: &str, mut function: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        let name = FullName::new(None, id.into_benchmark_id());
        self.add(name, None, None, &mut function);
        self
    }

    /// Adds a benchmark whose function is also handed `input`.
    pub fn bench_with_input<F, I>(
        &mut self,
        id: BenchmarkId,
        input: &I,
        mut function: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
        I: ?Sized,
    {
        let mut with_input = |bencher: &mut Bencher<M>| function(bencher, black_box(input));
        self.add(FullName::new(None, id), None, None, &mut with_input);
        self
    }

    pub(crate) fn add(
        &mut self,
        name: FullName,
        throughput: Option<&Throughput>,
        time: Option<Duration>,
        function: &mut dyn FnMut(&mut Bencher<'_, M>),
    ) {
        program::add(name, &self.wishes, &mut |bench, only_tests| {
            let bench = match throughput {
                Some(throughput) => throughput.declare(bench),
                None => bench,
            };
            // criterion needs a short time set for a quick run, and we do not.
            let bench = match time.or(self.wishes.measurement_time) {
                Some(time) if time > USUAL_TIME => bench.time(time),
                _ => bench,
            };
            bencher::run(bench, only_tests, function)
        });
    }

    /// Reads the command line, unless that has been done. It may end the program, as for `--help`.
    pub fn configure_from_args(self) -> Self {
        program::begin(CommandLine::HandsItOver);
        self
    }

    /// Does nothing. The results are printed when the program ends.
    pub fn final_summary(&self) {}

    /// Runs only the benchmarks that match this regular expression, unless the command line has a
    /// filter. Panics if it is none.
    pub fn with_filter<S: Into<String>>(self, filter: S) -> Self {
        self.with_benchmark_filter(BenchmarkFilter::Pattern(filter.into()))
    }

    /// Runs only the benchmarks that `filter` accepts, unless the command line has a filter.
    pub fn with_benchmark_filter(mut self, filter: BenchmarkFilter) -> Self {
        filter.check();
        self.wishes.filter = filter;
        self
    }

    /// With any measurement but [`WallTime`], each benchmark fails when it is to be measured.
    pub fn with_measurement<M2: Measurement>(self, _measurement: M2) -> Criterion<M2> {
        Criterion {
            wishes: self.wishes,
            measurement: PhantomData,
        }
    }

    /// Never calls the profiler, and says so under `--profile-time`; use `time_bench profile`.
    ///
    /// It takes any type, since the profilers of other crates implement criterion's own trait.
    pub fn with_profiler<P: 'static>(mut self, _profiler: P) -> Self {
        self.wishes.has_profiler = true;
        self
    }

    /// Has no effect, and says so; pass `--save-baseline`.
    pub fn save_baseline(self, name: String) -> Self {
        self.leave_to_flag("save_baseline", &format!("--save-baseline {name}"))
    }

    /// Has no effect, and says so; pass `--baseline`.
    pub fn retain_baseline(self, name: String, _strict: bool) -> Self {
        self.leave_to_flag("retain_baseline", &format!("--baseline {name}"))
    }

    /// Has no effect, and says so; pass `--profile-time`.
    pub fn profile_time(self, time: Option<Duration>) -> Self {
        match time {
            Some(_) => self.leave_to_flag("profile_time", "--profile-time SECONDS"),
            None => self,
        }
    }

    /// Has the figures that critcmp reads written here, in place of `target/criterion`.
    pub fn output_directory(mut self, folder: &Path) -> Self {
        self.wishes.output_directory = Some(folder.to_owned());
        self
    }

    fn leave_to_flag(mut self, call: &str, flag: &str) -> Self {
        let note = format!("Criterion::{call} has no effect here; pass {flag}");
        self.wishes.notes.push(note);
        self
    }

    /// Has each benchmark run without a break for this long, if that is longer than the usual 0.6 s.
    pub fn measurement_time(mut self, time: Duration) -> Self {
        self.wishes.measurement_time = Some(time);
        self
    }

    settings_without_effect!(Self);

    /// Has no effect. `--output html` draws charts.
    pub fn with_plots(self) -> Self {
        self
    }

    /// Has no effect.
    pub fn without_plots(self) -> Self {
        self
    }

    /// Has no effect.
    pub fn plotting_backend(self, _backend: PlottingBackend) -> Self {
        self
    }

    /// False, as no plots are written beside the results.
    pub fn can_plot(&self) -> bool {
        false
    }

    /// Has no effect.
    pub fn with_output_color(self, _enabled: bool) -> Self {
        self
    }
}

impl<M: Measurement> fmt::Debug for Criterion<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Criterion").field(&self.wishes).finish()
    }
}
