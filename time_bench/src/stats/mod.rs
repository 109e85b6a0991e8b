//! Statistics on plain numbers. Nothing here reads a clock.

pub(crate) mod calm;
mod change;
pub(crate) mod clock_pace;
mod estimate;
pub(crate) mod paired;
pub(crate) mod process_pairs;
pub(crate) mod random;
pub(crate) mod stretch;
pub(crate) mod student;
pub(crate) mod unpaired;

use crate::model::listed;
pub(crate) use change::{Change, FAR_OVER, MARGIN, RESOLUTION};

// Those that take any iterator hand on a list at once, so that the rest is compiled only once.

pub(crate) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    in_order(listed(values))
}

#[inline(never)]
fn in_order(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// `None` for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (mut sum, mut count) = (0.0, 0.0);
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then_some(sum / count)
}

/// The sample variance. `None` for fewer than two values.
pub fn variance(values: &[f64]) -> Option<f64> {
    let centre = mean(values.iter().copied()).filter(|_| values.len() > 1)?;
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    Some(squares / (values.len() - 1) as f64)
}

/// `None` for no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    middle_of(listed(values))
}

#[inline(never)]
fn middle_of(values: Vec<f64>) -> Option<f64> {
    let values = in_order(values);
    let upper = *values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

/// The standard error of the median, from the values' median distance to it. Odd ones do not count.
pub(crate) fn error_of_median(values: &[f64]) -> Option<f64> {
    // In normal noise, σ is 1.48 of that distance, and the median's error is 1.25 σ / √n.
    const NORMAL_FACTOR: f64 = 1.48 * 1.25;
    let middle = median(values.iter().copied())?;
    let distance = median(values.iter().map(|value| (value - middle).abs()))?;
    Some(NORMAL_FACTOR * distance / (values.len() as f64).sqrt())
}

/// The mean of the middle half: as deaf to outliers as a median, but finer than a counter's step.
pub(crate) fn midmean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    let quarter = (values.len() + 1) / 4;
    mean(values[quarter..values.len() - quarter].iter().copied())
}

/// At most `count` consecutive blocks of nearly equal length.
///
/// Neighbouring samples share their noise, so an interval from single samples would be too
/// narrow. Blocks are much closer to independent.
pub(crate) fn blocks<T>(values: &[T], count: usize) -> impl Iterator<Item = &[T]> {
    let count = count.min(values.len());
    let edge = move |block| block * values.len() / count;
    (0..count).map(move |block| &values[edge(block)..edge(block + 1)])
}

/// A distribution-free interval, and whether there was enough data to reach the confidence asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
    pub confident: bool,
}

impl Interval {
    /// Trims `sorted` from both ends for as long as the chance of cutting off the truth stays
    /// within `alpha`. `chances` are those of exactly 0, 1, 2, … values lying below the truth.
    fn by_rank(sorted: &[f64], chances: impl Iterator<Item = f64>, alpha: f64) -> Option<Self> {
        let (mut tail, mut ranks) = (0.0, 0_usize);
        for chance in chances {
            tail += chance;
            if ranks == sorted.len().div_ceil(2) || 2.0 * tail > alpha {
                break;
            }
            ranks += 1;
        }
        let trimmed = ranks.saturating_sub(1);
        Some(Self {
            low: *sorted.get(trimmed)?,
            high: sorted[sorted.len() - 1 - trimmed],
            confident: ranks > 0,
        })
    }

    /// The sign test's interval for the median of up to a few hundred independent values.
    pub fn of_median(values: impl IntoIterator<Item = f64>, alpha: f64) -> Option<Self> {
        Self::of_sorted_median(&sorted(values), alpha)
    }

    fn of_sorted_median(values: &[f64], alpha: f64) -> Option<Self> {
        let n = values.len() as f64;
        let binomial = (0..values.len()).scan(0.5_f64.powf(n), |chance, below| {
            let next = *chance * (n - below as f64) / (below as f64 + 1.0);
            Some(std::mem::replace(chance, next))
        });
        Self::by_rank(values, binomial, alpha)
    }
}

#[cfg(test)]
pub(crate) mod synthetic {
    use crate::stats::random::Random;

    /// Roughly normal noise with a deviation of 1.
    pub fn noise(random: &mut Random) -> f64 {
        (0..12).map(|_| random.below(1 << 20) as f64).sum::<f64>() / f64::from(1 << 20) - 6.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn centres() {
        assert_eq!(median([3.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([4.0, 1.0, 2.0, 3.0]), Some(2.5));
        assert_eq!(midmean([1.0, 2.0, 4.0, 1e9]), Some(3.0));
        assert_eq!(midmean([1.0, 2.0, 1e9]), Some(2.0));
        assert_eq!((median([]), midmean([]), mean([])), (None, None, None));
    }

    #[test]
    fn blocks_cover_everything_once() {
        let values: Vec<_> = (0..47).collect();
        assert_eq!(blocks(&values, 20).count(), 20);
        assert_eq!(blocks(&values, 20).collect::<Vec<_>>().concat(), values);
        assert_eq!(blocks(&values[..3], 20).count(), 3);
        assert_eq!(blocks(&values[..0], 20).count(), 0);
    }

    #[test]
    fn median_intervals_match_the_sign_test_tables() {
        let ranks = |n: u32, alpha| {
            let interval = Interval::of_median((1..=n).map(f64::from), alpha).unwrap();
            (interval.low, interval.high, interval.confident)
        };
        assert_eq!(ranks(20, 0.05), (6.0, 15.0, true));
        assert_eq!(ranks(20, 0.01), (4.0, 17.0, true));
        assert_eq!(ranks(6, 0.05), (1.0, 6.0, true));
        assert_eq!(ranks(5, 0.05), (1.0, 5.0, false));
    }
}
