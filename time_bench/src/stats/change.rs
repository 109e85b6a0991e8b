//! From an interval around a change to a word.

use super::Interval;
use crate::model::{Estimate, Verdict};

/// Two copies of the same code can differ by this much, just for where they lie in memory.
pub(crate) const RESOLUTION: f64 = 0.0005;
/// An interval inside this margin means `same`.
pub(crate) const MARGIN: f64 = 0.005;

/// An estimate this far over a gate's threshold never passes, however wide its interval.
pub(crate) const FAR_OVER: f64 = 0.1;

/// A change in cost, as natural logarithms of candidate over baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub centre: f64,
    pub interval: Interval,
}

impl Change {
    /// As fractions of the baseline's cost. `mean` is a logarithm too.
    pub fn estimate(&self, mean: f64) -> Option<Estimate> {
        Estimate {
            median: self.centre.exp_m1(),
            low: self.interval.low.min(self.centre).exp_m1(),
            high: self.interval.high.max(self.centre).exp_m1(),
            mean: mean.exp_m1(),
        }
        .finite()
    }

    /// The change if the candidate's cost is multiplied by `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        for part in [
            &mut self.centre,
            &mut self.interval.low,
            &mut self.interval.high,
        ] {
            *part += factor.ln();
        }
        self
    }

    /// Whether this is a change, and another one than `other` can account for.
    pub fn overrules(&self, other: &Self) -> bool {
        let (own, other) = (self.interval, other.interval);
        matches!(self.verdict(), Verdict::Slower | Verdict::Faster)
            && (own.low > other.high + MARGIN || own.high < other.low - MARGIN)
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict_within(MARGIN)
    }

    /// An interval inside `margin` means `same`, unless it excludes no change.
    pub fn verdict_within(&self, margin: f64) -> Verdict {
        match self
            .estimate(self.centre)
            .filter(|_| self.interval.confident)
        {
            Some(change) if change.low > RESOLUTION => Verdict::Slower,
            Some(change) if change.high < -RESOLUTION => Verdict::Faster,
            Some(change) if change.low > -margin && change.high < margin => Verdict::Same,
            _ => Verdict::Unresolved,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_interval_gets_its_word() {
        let verdict = |low: f64, high: f64, confident| {
            let centre = low.midpoint(high);
            let interval = Interval {
                low,
                high,
                confident,
            };
            Change { centre, interval }.verdict()
        };
        assert_eq!(verdict(0.001, 0.003, true), Verdict::Slower);
        assert_eq!(verdict(-0.3, -0.1, true), Verdict::Faster);
        assert_eq!(verdict(-0.001, 0.002, true), Verdict::Same);
        assert_eq!(verdict(0.0004, 0.002, true), Verdict::Same);
        assert_eq!(verdict(-0.001, 0.02, true), Verdict::Unresolved);
        assert_eq!(verdict(0.1, 0.3, false), Verdict::Unresolved);
    }
}
