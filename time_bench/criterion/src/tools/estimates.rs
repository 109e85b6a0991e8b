//! The statistics of criterion's `estimates.json`. critcmp refuses a file that lacks any of them.
//!
//! The mean, the median and the median's interval are the row's own. The rest comes from the row's
//! repetitions: its processes, or stretches of its only one. Single samples would not do, since
//! neighbours share their noise.

use nojson::DisplayJson;
use time_bench::Row;
use time_bench::internal::{Random, by_process_or_sample, critical_value, mean, median, variance};

const CONFIDENCE: f64 = 0.95;
const RESAMPLES: usize = 200;
/// criterion scales the median deviation, so that in normal noise it is the standard deviation.
const DEVIATION_SCALE: f64 = 1.4826;

type Formula = fn(&[f64]) -> Option<f64>;

#[derive(Clone, Copy, Debug)]
struct Statistic {
    point: f64,
    low: f64,
    high: f64,
    standard_error: f64,
}

/// `None` if the row has no time, or only one sample and so no spread.
pub(super) fn to_json(row: &Row) -> Option<String> {
    let ns = row.ns_per_op()?;
    let (mut means, mut medians) = (Vec::new(), Vec::new());
    for repetition in by_process_or_sample(row) {
        means.extend(repetition.ns_per_op().map(|ns| ns.mean()));
        medians.extend(repetition.ns_per_op().map(|ns| ns.median()));
    }
    let of_means = |point, formula| Statistic::around(point, &means, formula);
    let own_median = Statistic {
        point: ns.median(),
        low: ns.low(),
        high: ns.high(),
        standard_error: standard_error(&medians, middle)?,
    };
    let statistics = [
        ("mean", of_means(ns.mean(), average)?),
        ("median", own_median),
        (
            "median_abs_dev",
            of_means(median_deviation(&means)?, median_deviation)?,
        ),
        (
            "std_dev",
            of_means(standard_deviation(&means)?, standard_deviation)?,
        ),
    ];
    let json = nojson::object(|object| {
        object.members(statistics)?;
        object.member("slope", None::<f64>)
    });
    Some(json.to_string())
}

impl Statistic {
    /// With Student's interval, from how much `formula` varies over samples such as `values`.
    fn around(point: f64, values: &[f64], formula: Formula) -> Option<Self> {
        let standard_error = standard_error(values, formula)?;
        let reach = standard_error * critical_value(values.len() - 1, 1.0 - CONFIDENCE);
        Some(Self {
            point,
            low: (point - reach).max(0.0),
            high: point + reach,
            standard_error,
        })
    }
}

impl DisplayJson for Statistic {
    fn fmt(&self, f: &mut nojson::JsonFormatter<'_, '_>) -> std::fmt::Result {
        let interval = [
            ("confidence_level", CONFIDENCE),
            ("lower_bound", self.low),
            ("upper_bound", self.high),
        ];
        f.object(|object| {
            object.member(
                "confidence_interval",
                nojson::object(|inner| inner.members(interval)),
            )?;
            object.member("point_estimate", self.point)?;
            object.member("standard_error", self.standard_error)
        })
    }
}

/// By the bootstrap. `None` for fewer than two values.
fn standard_error(values: &[f64], formula: Formula) -> Option<f64> {
    let count = Some(values.len()).filter(|&count| count > 1)?;
    let (mut random, mut results) = (Random::default(), Vec::new());
    for _ in 0..RESAMPLES {
        let drawn = Vec::from_iter((0..count).map(|_| values[random.below(count)]));
        results.push(formula(&drawn)?);
    }
    // Resamples vary less than fresh samples would, by this factor.
    let correction = count as f64 / (count - 1) as f64;
    Some((variance(&results)? * correction).sqrt())
}

fn average(values: &[f64]) -> Option<f64> {
    mean(values.iter().copied())
}

fn middle(values: &[f64]) -> Option<f64> {
    median(values.iter().copied())
}

fn standard_deviation(values: &[f64]) -> Option<f64> {
    variance(values).map(f64::sqrt)
}

fn median_deviation(values: &[f64]) -> Option<f64> {
    let centre = middle(values)?;
    Some(DEVIATION_SCALE * median(values.iter().map(|value| (value - centre).abs()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_statistics_agree_with_their_textbook_values() {
        let values = [9.0, 10.0, 11.0, 12.0, 18.0];
        assert_eq!(standard_deviation(&values), Some(12.5_f64.sqrt()));
        assert_eq!(median_deviation(&values), Some(DEVIATION_SCALE));
        let mean = Statistic::around(12.0, &values, average).unwrap();
        let exact_error = (12.5_f64 / 5.0).sqrt();
        assert!((mean.standard_error / exact_error - 1.0).abs() < 0.15);
        assert!(((mean.high - 12.0) / mean.standard_error - 2.776).abs() < 1e-3);
    }

    #[test]
    fn one_value_has_no_spread_and_not_a_spread_of_zero() {
        assert!(Statistic::around(9.0, &[9.0], average).is_none());
    }
}
