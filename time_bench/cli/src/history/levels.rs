//! What paired comparisons of some commits say about any two of them.

use std::collections::BTreeMap;

use super::findings::Change;

/// An interval reaches about this many standard errors to each side.
const ERRORS: f64 = 3.0;
/// No comparison outweighs the others without limit, however narrow its own interval.
const LEAST_ERROR: f64 = 2e-4;
/// The variance of a cost that nothing is known of.
const UNKNOWN: f64 = 1e3;

/// The logarithm of a ratio of costs, with its standard error.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub log: f64,
    pub error: f64,
}

impl Shift {
    pub fn of(change: Change) -> Option<Self> {
        let log = change.median.ln_1p();
        // An allowance for layout lengthens only one side.
        let reach = (change.high.ln_1p() - log).max(log - change.low.ln_1p());
        let error = (reach / ERRORS).max(LEAST_ERROR);
        (log + reach).is_finite().then_some(Self { log, error })
    }

    /// Of several measurements of one change. Those that disagree widen the interval.
    pub fn pooled(all: &[Self]) -> Option<Self> {
        let weight = |shift: &Self| shift.error.powi(-2);
        let weights: f64 = all.iter().map(weight).sum();
        let log = all.iter().map(|one| one.log * weight(one)).sum::<f64>() / weights;
        let scatter: f64 = all
            .iter()
            .map(|one| (one.log - log).powi(2) * weight(one))
            .sum();
        let excess = (scatter / (all.len() as f64 - 1.0).max(1.0)).max(1.0);
        let error = (excess / weights).sqrt();
        (!all.is_empty()).then_some(Self { log, error })
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            log: self.log - other.log,
            error: self.error.hypot(other.error),
        }
    }

    /// How far its interval stays from no change. Negative if it holds that.
    pub fn clearance(self) -> f64 {
        self.log.abs() - ERRORS * self.error
    }

    pub fn to_change(self) -> Change {
        let at = |errors: f64| (self.log + errors * self.error).exp_m1();
        Change {
            median: at(0.0),
            low: at(-ERRORS),
            high: at(ERRORS),
        }
    }
}

/// The costs that agree best with all comparisons, by weighted least squares. So an error is never
/// handed on along a chain of commits unseen: it shows in the interval.
pub struct Levels {
    /// Of each commit's place.
    index: BTreeMap<usize, usize>,
    logs: Vec<f64>,
    covariance: Vec<Vec<f64>>,
}

impl Levels {
    /// Each comparison has the places of its old and its new commit.
    pub fn fit(comparisons: &[([usize; 2], Shift)]) -> Self {
        let mut index = BTreeMap::new();
        for place in comparisons.iter().flat_map(|(pair, _)| *pair) {
            let next = index.len();
            index.entry(place).or_insert(next);
        }
        let count = index.len();
        let mut levels = Self {
            index,
            logs: vec![0.0; count],
            covariance: vec![vec![0.0; count]; count],
        };
        for (own, row) in levels.covariance.iter_mut().enumerate() {
            row[own] = UNKNOWN;
        }
        for (pair, shift) in comparisons {
            levels.take_in(pair.map(|place| levels.index[&place]), *shift);
        }
        levels
    }

    /// One step of recursive least squares.
    fn take_in(&mut self, [old, new]: [usize; 2], shift: Shift) {
        let leverage = Vec::from_iter(self.covariance.iter().map(|row| row[new] - row[old]));
        let variance = leverage[new] - leverage[old] + shift.error.powi(2);
        let surprise = shift.log - (self.logs[new] - self.logs[old]);
        for (own, row) in self.covariance.iter_mut().enumerate() {
            let gain = leverage[own] / variance;
            self.logs[own] += gain * surprise;
            for (cell, other) in row.iter_mut().zip(&leverage) {
                *cell -= gain * other;
            }
        }
    }

    /// `None` unless comparisons link the two.
    pub fn between(&self, [old, new]: [usize; 2]) -> Option<Shift> {
        let (old, new, of) = (
            *self.index.get(&old)?,
            *self.index.get(&new)?,
            &self.covariance,
        );
        let variance = of[old][old] + of[new][new] - 2.0 * of[old][new];
        (variance < 1.0).then(|| Shift {
            log: self.logs[new] - self.logs[old],
            error: variance.max(0.0).sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shift(log: f64) -> Shift {
        Shift { log, error: 0.01 }
    }

    #[test]
    fn errors_add_along_a_chain_and_shrink_with_another_way_round() {
        let mut comparisons = vec![
            ([0, 5], shift(0.1)),
            ([5, 9], shift(0.2)),
            ([20, 21], shift(0.0)),
        ];
        let found = |all: &[_]| {
            let whole = Levels::fit(all).between([0, 9]).unwrap();
            [whole.log, whole.error].map(|value| (value * 1e4).round())
        };
        assert_eq!(found(&comparisons), [3000.0, 141.0]);
        assert!(Levels::fit(&comparisons).between([9, 20]).is_none());
        comparisons.push(([0, 9], shift(0.33)));
        assert_eq!(found(&comparisons), [3200.0, 82.0]);
    }

    #[test]
    fn measurements_that_disagree_do_not_pool_into_a_change() {
        let pooled = |logs: [f64; 2]| Shift::pooled(&logs.map(shift)).unwrap().clearance();
        assert!(pooled([0.03, 0.03]) > 0.0 && pooled([0.0, 0.1]) < 0.0);
    }
}
