//! Benchmarks that share the first part of their names.

use std::fmt;
use std::hint::black_box;
use std::time::Duration;

use crate::bencher::Bencher;
use crate::criterion::Criterion;
use crate::id::{FullName, IntoBenchmarkId};
use crate::measurement::{Measurement, WallTime};
use crate::settings::{PlotConfiguration, SamplingMode, Throughput, settings_without_effect};

/// Adds benchmarks whose names begin with the group's.
pub struct BenchmarkGroup<'a, M: Measurement = WallTime> {
    criterion: &'a mut Criterion<M>,
    name: String,
    throughput: Option<Throughput>,
    measurement_time: Option<Duration>,
}

impl<M: Measurement> Criterion<M> {
    /// Begins a group.
    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup {
            criterion: self,
            name: name.into(),
            throughput: None,
            measurement_time: None,
        }
    }
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    /// Adds a benchmark. `function` does its set-up, and calls one of the [`Bencher`]'s loops.
    pub fn bench_function<ID: IntoBenchmarkId, F>(&mut self, id: ID, mut function: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        let name = FullName::new(Some(&self.name), id.into_benchmark_id());
        (self.criterion).add(
            name,
            self.throughput.as_ref(),
            self.measurement_time,
            &mut function,
        );
        self
    }

    /// Adds a benchmark whose function is also handed `input`.
    pub fn bench_with_input<ID: IntoBenchmarkId, F, I>(
        &mut self,
        id: ID,
        input: &I,
        mut function: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
        I: ?Sized,
    {
        self.bench_function(id, |bencher| function(bencher, black_box(input)))
    }

    /// Says how much one operation handles, in the benchmarks that follow.
    pub fn throughput(&mut self, throughput: Throughput) -> &mut Self {
        self.throughput = Some(throughput);
        self
    }

    /// Ends the group, as dropping it does.
    pub fn finish(self) {}

    /// Has each benchmark run without a break for this long, if that is longer than the usual 0.6 s.
    pub fn measurement_time(&mut self, time: Duration) -> &mut Self {
        self.measurement_time = Some(time);
        self
    }

    settings_without_effect!(&mut Self);

    /// Has no effect.
    pub fn sampling_mode(&mut self, _mode: SamplingMode) -> &mut Self {
        self
    }

    /// Has no effect.
    pub fn plot_config(&mut self, _config: PlotConfiguration) -> &mut Self {
        self
    }
}

impl<M: Measurement> fmt::Debug for BenchmarkGroup<'_, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BenchmarkGroup").field(&self.name).finish()
    }
}
