//! Figures for people: four digits and a unit.

use crate::model::{CyclesSource, Estimate};

const COUNT_UNITS: [&str; 5] = ["", "k", "M", "G", "T"];
const BYTE_UNITS: [&str; 5] = [" B", " kB", " MB", " GB", " TB"];
const TIME_UNITS: [&str; 4] = [" ns", " µs", " ms", " s"];

/// Four digits, or three below 1.
pub(super) fn digits(value: f64) -> String {
    // Each bound is where rounding would add a digit.
    let decimals = match value.abs() {
        0.0 => 0,
        size if !(0.000_999_5..999_999.5).contains(&size) => return format!("{value:.2e}"),
        ..0.009_995 => 5,
        ..0.099_95 => 4,
        ..9.9995 => 3,
        ..99.995 => 2,
        ..999.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// What to divide `value` by, and the unit that it is then in.
fn unit_for(value: f64, units: &[&'static str]) -> (f64, &'static str) {
    let mut scale = 1.0;
    for unit in &units[..units.len() - 1] {
        if value.abs() / scale < 999.95 {
            return (scale, unit);
        }
        scale *= 1000.0;
    }
    (scale, units[units.len() - 1])
}

pub(super) fn time_unit(ns: f64) -> (f64, &'static str) {
    unit_for(ns, &TIME_UNITS)
}

/// In the unit that suits it.
pub fn time(ns: f64) -> String {
    let (scale, unit) = time_unit(ns);
    digits(ns / scale) + unit
}

/// Every digit up to `9999 B`, then `12.35 kB`.
pub(super) fn bytes(value: f64) -> String {
    if value < 9999.5 {
        return exact(value) + BYTE_UNITS[0];
    }
    let (scale, unit) = unit_for(value, &BYTE_UNITS);
    digits(value / scale) + unit
}

/// `16.00 GB/s`, or `943.0 kB/s`.
pub(super) fn throughput(gb_per_s: f64) -> String {
    let (scale, unit) = unit_for(gb_per_s * 1e9, &BYTE_UNITS[..4]);
    format!("{}{unit}/s", digits(gb_per_s * 1e9 / scale))
}

/// How often an operation has some event. A rare one reads `1 in 30.77k`.
pub(super) fn frequency(per_op: f64) -> String {
    match per_op > 0.0 && per_op < 0.001 {
        true => format!("1 in {}", count(1.0 / per_op)),
        false => count(per_op),
    }
}

/// `1234`, then `12.35k`.
pub(super) fn count(value: f64) -> String {
    if value.abs() < 9999.5 {
        return digits(value);
    }
    let (scale, unit) = unit_for(value, &COUNT_UNITS);
    digits(value / scale) + unit
}

/// What stands before a count of cycles that no PMU made.
pub(super) const ESTIMATED: char = '~';

pub(super) fn cycles(value: f64, source: Option<CyclesSource>) -> String {
    match source {
        Some(CyclesSource::Pmu) => count(value),
        _ => format!("{ESTIMATED}{}", count(value)),
    }
}

/// A figure whose unit only the user knows. It may be a count, whose every digit matters.
pub(super) fn amount(value: f64) -> String {
    match value.fract() == 0.0 && value.abs() < 1e9 {
        true => format!("{value:.0}"),
        false => count(value),
    }
}

pub(super) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A count, or a mean of counts, with every digit before the point and at most two after it.
pub fn exact(value: f64) -> String {
    let text = match value.abs() {
        0.0 => return "0".into(),
        ..0.1 => return digits(value),
        ..1000.0 => format!("{value:.2}"),
        _ => format!("{value:.1}"),
    };
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// A fraction, as a percentage.
pub fn share(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// The longer side of the interval.
pub(super) fn reach(estimate: Estimate) -> f64 {
    let side = (estimate.high - estimate.median).max(estimate.median - estimate.low);
    side.max(0.0)
}

/// The interval's reach, rounded up.
pub(super) fn spread(estimate: Estimate) -> String {
    let tenths = (1000.0 * reach(estimate) / estimate.median.abs() - 1e-9).ceil();
    match tenths {
        ..100.0 => format!("±{:.1}%", tenths.abs() / 10.0),
        ..=9990.0 => format!("±{:.0}%", (tenths / 10.0).ceil()),
        _ => ">999%".into(),
    }
}

/// A fraction of the baseline: `+1.01%`, or a factor where a percentage would be hard to read.
pub fn change(fraction: f64) -> String {
    match 100.0 * fraction {
        _ if needs_factor(fraction) => factor(fraction),
        percent @ -9.995..9.995 => format!("{percent:+.2}%"),
        percent @ -99.95..99.95 => format!("{percent:+.1}%"),
        percent => format!("{percent:+.0}%"),
    }
}

/// An interval of changes, with both ends written in one way.
pub fn change_range(low: f64, high: f64) -> String {
    let show = match needs_factor(low) || needs_factor(high) {
        true => factor,
        false => change,
    };
    format!("{} to {}", show(low), show(high))
}

fn needs_factor(fraction: f64) -> bool {
    fraction >= 9.995 || fraction < -0.99 && fraction > -1.0
}

fn factor(fraction: f64) -> String {
    match 1.0 + fraction {
        ratio if ratio > 0.0 && ratio < 0.01 => format!("÷{}", count(1.0 / ratio)),
        ratio => format!("×{}", count(ratio)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_adds_a_digit() {
        let times = [0.3064, 9.9996, 999.94, 999.96, 1.5e6, 2e9, 7.2e12].map(time);
        let expected = [
            "0.306 ns",
            "10.00 ns",
            "999.9 ns",
            "1.000 µs",
            "1.500 ms",
            "2.000 s",
            "7200 s",
        ];
        assert_eq!(times, expected);
        let counts = [0.0, 2e-5, 0.0123, 1234.4, 9999.6, 999_960.0, -3.5].map(count);
        let expected = [
            "0", "2.00e-5", "0.0123", "1234", "10.00k", "1.000M", "-3.500",
        ];
        assert_eq!(counts, expected);
        assert_eq!(
            [12.0, 123_456.0, 0.5].map(amount),
            ["12", "123456", "0.500"]
        );
    }

    #[test]
    fn an_interval_never_reads_narrower_than_it_is() {
        let around_100 = |low, high| {
            spread(Estimate {
                median: 100.0,
                low,
                high,
                mean: 100.0,
            })
        };
        assert_eq!(around_100(99.999, 100.0), "±0.1%");
        assert_eq!(around_100(99.0, 102.01), "±2.1%");
        assert_eq!(around_100(50.0, 101.0), "±50%");
        assert_eq!(around_100(100.0, 100.0), "±0.0%");
    }

    #[test]
    fn large_changes_are_factors() {
        let changes = [0.0101, -0.25, 1.5, 999.0, -0.999].map(change);
        assert_eq!(changes, ["+1.01%", "-25.0%", "+150%", "×1000", "÷1000"]);
        assert_eq!(change_range(-0.239, 40.0), "×0.761 to ×41.00");
        assert_eq!(change_range(-0.239, 0.4), "-23.9% to +40.0%");
    }

    #[test]
    fn no_rate_or_size_needs_an_exponent() {
        let rates = [9.43e-4, 0.5, 16.0, 4100.0].map(throughput);
        assert_eq!(
            rates,
            ["943.0 kB/s", "500.0 MB/s", "16.00 GB/s", "4100 GB/s"]
        );
        assert_eq!([0.0, 1000.0, 1e5].map(bytes), ["0 B", "1000 B", "100.0 kB"]);
        assert_eq!(
            [0.0, 3.25e-5, 0.5].map(frequency),
            ["0", "1 in 30.77k", "0.500"]
        );
    }
}
