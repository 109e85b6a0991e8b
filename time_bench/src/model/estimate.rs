//! A measured quantity with its uncertainty.

use super::accessors::accessors;
use super::codec::encoded;

encoded! {
    /// A median with its 95% interval, and the mean.
    ///
    /// The median is the typical sample. The mean also holds rare slow samples, which a program does
    /// pay for. The interval covers the noise within the run; over several processes it covers the
    /// differences between them. With fewer than six samples of one process it is just their range.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Estimate {
        pub(crate) median: f64,
        pub(crate) low: f64,
        pub(crate) high: f64,
        pub(crate) mean: f64,
    }
}

impl Estimate {
    accessors! {
        /// The middle value.
        median: f64;
        /// The low end of the median's interval.
        low: f64;
        /// The high end of the median's interval.
        high: f64;
        /// The mean. For a cost, it is the total over the number of operations in a long run,
        /// less any time that other tasks took.
        mean: f64;
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        let [median, low, high, mean] =
            [self.median, self.low, self.high, self.mean].map(|x| x * factor);
        Self {
            median,
            low,
            high,
            mean,
        }
    }

    /// JSON has no infinity, and a reader would refuse the `null` written in its place.
    pub(crate) fn finite(self) -> Option<Self> {
        let values = [self.median, self.low, self.high, self.mean];
        values.iter().all(|value| value.is_finite()).then_some(self)
    }
}
