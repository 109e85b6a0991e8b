//! How a cost changes over a benchmark's steps.

use crate::model::Estimate;
use crate::stats::median;

/// With fewer steps, or a narrower range of them, noise could pass for any growth.
const MIN_STEPS: usize = 4;
const MIN_RANGE: f64 = 16.0;
/// How far the exponent may be from a law's. Caches make most costs grow a little faster.
const MAX_EXCESS: f64 = 0.2;
const MAX_SHORTFALL: f64 = 0.1;
/// A rise of this factor, beyond the usual growth.
const MIN_JUMP: f64 = 1.5;

type Law = (&'static str, fn(f64) -> f64);
const LAWS: [Law; 3] = [("n", |n| n), ("n log n", |n| n * n.ln()), ("n²", |n| n * n)];

/// A step, and its cost.
pub(crate) type Step = (u64, Estimate);

#[derive(Debug, PartialEq)]
pub(crate) struct Growth {
    /// The first and the last step that it goes by.
    pub range: [u64; 2],
    /// What holds between the jumps, if any of the laws does.
    pub law: Option<&'static str>,
    pub jumps: Vec<Jump>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Jump {
    pub between: [u64; 2],
    pub factor: f64,
}

/// `None` if the steps are too few or too close to tell.
pub(crate) fn growth(mut steps: Vec<Step>) -> Option<Growth> {
    // The logarithm of 1 is zero, and a cost that is known only roughly would mislead.
    steps.retain(|(step, cost)| *step > 1 && cost.low > 0.0 && cost.high < 2.0 * cost.low);
    steps.sort_by_key(|(step, _)| *step);
    steps.dedup_by_key(|(step, _)| *step);
    let range = [steps.first()?.0, steps.last()?.0];
    if steps.len() < MIN_STEPS || (range[1] as f64) < MIN_RANGE * range[0] as f64 {
        return None;
    }
    let jumps = jumps(&steps);
    Some(Growth {
        range,
        law: law(&steps, &jumps),
        jumps,
    })
}

/// The power of the step by which the cost outgrows `law`.
fn excess(from: &Step, to: &Step, law: fn(f64) -> f64) -> f64 {
    let (n, m) = (from.0 as f64, to.0 as f64);
    (to.1.median / from.1.median * law(n) / law(m)).ln() / (m / n).ln()
}

fn jumps(steps: &[Step]) -> Vec<Jump> {
    let powers = (steps.windows(2)).map(|pair| excess(&pair[0], &pair[1], |_| 1.0));
    let power = median(powers).unwrap_or_default().max(0.0);
    let usual = |from: &Step, to: &Step| (to.0 as f64 / from.0 as f64).powf(power);
    let rises = |from: &Step, to: &Step| to.1.low / from.1.high >= MIN_JUMP * usual(from, to);
    let mut jumps = Vec::new();
    for at in 1..steps.len() {
        let (from, to) = (&steps[at - 1], &steps[at]);
        // One stray step is no jump, so the steps on either side must show it too.
        let (before, after) = (&steps[at.saturating_sub(2)], steps.get(at + 1));
        if rises(from, to) && rises(before, to) && rises(from, after.unwrap_or(to)) {
            jumps.push(Jump {
                between: [from.0, to.0],
                factor: to.1.median / from.1.median / usual(from, to),
            });
        }
    }
    jumps
}

/// Goes by the median over pairs of steps, as Theil and Sen do, which a stray step hardly moves.
fn law(steps: &[Step], jumps: &[Jump]) -> Option<&'static str> {
    let mut pairs = Vec::new();
    for stretch in steps.chunk_by(|from, _| jumps.iter().all(|jump| jump.between[0] != from.0)) {
        for (at, from) in stretch.iter().enumerate() {
            pairs.extend(stretch[at + 1..].iter().map(|to| (from, to)));
        }
    }
    let (mut best, mut least) = (None, f64::MAX);
    for (name, law) in LAWS {
        let excesses = Vec::from_iter(pairs.iter().map(|(from, to)| excess(from, to, law)));
        let typical = median(excesses.iter().copied())?;
        let scatter = median(excesses.iter().map(|excess| excess.abs()))?;
        if typical > -MAX_SHORTFALL && scatter < MAX_EXCESS && typical.abs() < least {
            (best, least) = (Some(name), typical.abs());
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cost is up to 2% off.
    fn over(steps: &[u64], cost: impl Fn(f64) -> f64) -> Option<Growth> {
        let step = |(&step, noise): (&u64, &f64)| {
            let median = cost(step as f64) * noise;
            let estimate = Estimate {
                median,
                low: 0.98 * median,
                high: 1.02 * median,
                mean: median,
            };
            (step, estimate)
        };
        let noise = [1.02, 0.98, 1.0].iter().cycle();
        growth(steps.iter().zip(noise).map(step).collect())
    }

    const STEPS: [u64; 7] = [64, 128, 256, 512, 1024, 2048, 4096];

    #[test]
    fn each_law_is_named_and_no_other() {
        let law = |cost: fn(f64) -> f64| over(&STEPS, cost).unwrap().law;
        assert_eq!(law(|n| 10.0 + n), Some("n"));
        assert_eq!(law(|n| n * n.log2()), Some("n log n"));
        assert_eq!(law(|n| n * (n + 9.0) / 2.0), Some("n²"));
        let others: [fn(f64) -> f64; 4] = [|_| 5.0, f64::ln, |n| n.powf(1.5), |n| n.powi(3)];
        assert_eq!(others.map(law), [None; 4]);
    }

    #[test]
    fn a_jump_is_placed_and_does_not_hide_the_law() {
        let found = over(&STEPS, |n| if n > 600.0 { 3.0 * n } else { n }).unwrap();
        assert_eq!((found.law, found.jumps.len()), (Some("n"), 1));
        assert_eq!(found.jumps[0].between, [512, 1024]);
        assert_eq!(found.jumps[0].factor.round(), 3.0);
    }

    #[test]
    fn a_stray_step_is_no_jump() {
        for by in [0.5, 2.0] {
            let found = over(&STEPS, |n| if n == 512.0 { by * n } else { n }).unwrap();
            assert_eq!((found.law, found.jumps), (Some("n"), vec![]));
        }
    }

    #[test]
    fn steps_that_are_few_or_close_say_nothing() {
        assert_eq!(over(&[10, 1000, 100_000], |n| n), None);
        assert_eq!(over(&[100, 200, 300, 400, 500], |n| n), None);
    }
}
