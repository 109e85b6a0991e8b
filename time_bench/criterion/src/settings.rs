//! The plain values that benchmarks are configured with.

use time_bench::Bench;

/// How much one operation handles, which gives its row a rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Throughput {
    /// Shown as bytes, or as elements if they make no whole number of bytes.
    Bits(u64),
    /// Shown in GB/s, of 10⁹ bytes.
    Bytes(u64),
    /// The same.
    BytesDecimal(u64),
    /// Shown as elements a second.
    Elements(u64),
    /// Shown as both.
    ElementsAndBytes {
        /// In one operation.
        elements: u64,
        /// In one operation.
        bytes: u64,
    },
}

impl Throughput {
    pub(crate) fn declare(&self, bench: Bench) -> Bench {
        match *self {
            Self::Bits(bits) if bits % 8 == 0 => bench.bytes(bits / 8),
            Self::Bytes(bytes) | Self::BytesDecimal(bytes) => bench.bytes(bytes),
            Self::Bits(elements) | Self::Elements(elements) => bench.elements(elements),
            Self::ElementsAndBytes { elements, bytes } => bench.elements(elements).bytes(bytes),
        }
    }
}

/// The most inputs that [`iter_batched`](crate::Bencher::iter_batched) makes at a time. It makes
/// fewer where that keeps them in the cache, and never more than 2048.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BatchSize {
    /// Up to 2048.
    SmallInput,
    /// Up to 64.
    LargeInput,
    /// One, so that only one input and one result are ever alive.
    PerIteration,
    /// A sample's inputs are made in at least this many batches.
    NumBatches(u64),
    /// Up to this many.
    NumIterations(u64),
}

impl BatchSize {
    /// The most inputs at a time, in a sample of `loops` operations.
    pub(crate) fn inputs(self, loops: u64) -> Result<u64, &'static str> {
        match self {
            Self::SmallInput => Ok(loops),
            Self::LargeInput => Ok(64),
            Self::PerIteration => Ok(1),
            Self::NumBatches(0) | Self::NumIterations(0) => Err("a BatchSize must be 1 or more"),
            Self::NumBatches(batches) => Ok(loops.div_ceil(batches)),
            Self::NumIterations(inputs) => Ok(inputs),
        }
    }
}

/// Has no effect: all samples of a run have the same number of operations.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub enum SamplingMode {
    #[default]
    Auto,
    Linear,
    Flat,
}

/// Has no effect: the page of `--output html` chooses its own axes.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub enum AxisScale {
    #[default]
    Linear,
    Logarithmic,
}

/// Has no effect.
#[derive(Clone, Debug, Default)]
pub struct PlotConfiguration(());

impl PlotConfiguration {
    /// Has no effect.
    pub fn summary_scale(self, _scale: AxisScale) -> Self {
        self
    }
}

/// Has no effect.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum PlottingBackend {
    Gnuplot,
    Plotters,
    None,
}

/// No call takes this. Baselines are chosen on the command line.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Baseline {
    Compare,
    CompareLenient,
    CompareStrict,
    Save,
    Discard,
}

/// Defines the settings that fight noise, which time_bench does in its own way, for a builder that
/// is passed as `$receiver`.
macro_rules! settings_without_effect {
    ($receiver:ty) => {
        /// Has no effect: sampling goes by time. `--samples` fixes a count.
        pub fn sample_size(self: $receiver, _samples: usize) -> $receiver {
            self
        }

        /// Has no effect: warm-up lasts until the cost is steady. `--warm-up` sets a time.
        pub fn warm_up_time(self: $receiver, _time: std::time::Duration) -> $receiver {
            self
        }

        /// Has no effect: nothing is resampled.
        pub fn nresamples(self: $receiver, _resamples: usize) -> $receiver {
            self
        }

        /// Has no effect. `--fail-above` sets the threshold of a gate.
        pub fn noise_threshold(self: $receiver, _threshold: f64) -> $receiver {
            self
        }

        /// Has no effect: a figure's interval is at 95%.
        pub fn confidence_level(self: $receiver, _level: f64) -> $receiver {
            self
        }

        /// Has no effect: a whole report has about a 1% chance of a false alarm.
        pub fn significance_level(self: $receiver, _level: f64) -> $receiver {
            self
        }
    };
}
pub(crate) use settings_without_effect;
