//! How much of a change between two builds may be due to where the linker put their code.
//!
//! A count of instructions does not depend on that. So a change that the count shares is the
//! code's own, and for any other the interval allows for layout.

use crate::model::{Comparison, Cost, Estimate};

/// Linking the same code in another order has moved a small loop by 18%. It acts through fetching
/// and predicting instructions, so it does less to code that mostly waits.
pub(super) const MOST: f64 = 0.2;
const FOR_EACH_INSTRUCTION_A_CYCLE: f64 = 0.08;
/// Code that is too long to count, or is concurrent, has many loops whose luck averages out.
const WITHOUT_A_COUNT: f64 = 0.025;
/// A count shares a change if it moves the same way by this part of it, and by more than a random
/// hash seed does.
const SHARE: f64 = 0.25;
const LEAST_COUNT_CHANGE: f64 = 0.003;

/// The part of the logarithm `typical` that layout may account for.
pub(super) fn reach(comparison: &Comparison, typical: f64) -> f64 {
    let count = |cost: Cost| cost.instructions_per_op.as_ref().map(Estimate::mean);
    let (old, new) = (comparison.baseline_cost, comparison.candidate_cost);
    let most = match count(old).zip(count(new)) {
        None => WITHOUT_A_COUNT,
        Some((old_count, new_count)) => {
            let alongside = (new_count / old_count).ln() * typical.signum();
            let cycles = old.cycles_per_op.map(|cycles| cycles.median);
            match alongside > LEAST_COUNT_CHANGE.max(SHARE * typical.abs()) {
                true => 0.0,
                false => cycles.map_or(MOST, |cycles| {
                    FOR_EACH_INSTRUCTION_A_CYCLE * old_count / cycles
                }),
            }
        }
    };
    typical.clamp(-most.min(MOST), most.min(MOST))
}

/// Whether counting instructions could change what is said of it. Stepping takes about 0.1 s for
/// each microsecond of an operation.
pub(crate) fn is_worth_counting(comparison: &Comparison) -> bool {
    const LONGEST_NS: f64 = 60e3;
    let is_short = |cost: Cost| cost.ns_per_op.is_some_and(|ns| ns.median < LONGEST_NS);
    let is_clear = |change: Estimate| change.low > 0.0 || change.high < 0.0;
    let is_in_reach = |change: Estimate| (0.005..1.5 * MOST).contains(&change.median.ln_1p().abs());
    comparison.workers.is_none()
        && is_short(comparison.baseline_cost)
        && (comparison.change).is_some_and(|change| is_clear(change) && is_in_reach(change))
}

#[cfg(test)]
mod tests {
    use crate::analysis::between::{Basis, compare_runs};
    use crate::analysis::instructions::set_count;
    use crate::analysis::synthetic::run;
    use crate::model::{Design, Estimate, InstructionsSource, Verdict};

    /// An operation of the old build takes 400 cycles.
    fn verdict(new_ns: f64, counts: Option<[f64; 2]>) -> Verdict {
        let mut sides = [run(24, 100.0), run(24, new_ns)];
        for (side, count) in sides.iter_mut().zip(counts.into_iter().flatten()) {
            let count = Estimate::of([(0, count)]).unwrap();
            set_count(&mut side.0.results[0], count, InstructionsSource::Stepped);
        }
        let basis = Basis {
            design: Design::Turns,
            rows: 1,
            has_moved_code: true,
        };
        let [old, new] = sides;
        compare_runs(old, new, basis).comparisons()[0].verdict
    }

    #[test]
    fn a_small_change_is_a_verdict_only_if_the_count_shares_it() {
        for ns in [90.0, 102.0, 115.0] {
            assert_eq!(verdict(ns, Some([1200.0; 2])), Verdict::Unresolved);
        }
        assert_eq!(verdict(102.0, Some([1200.0, 1220.0])), Verdict::Slower);
        assert_eq!(verdict(102.0, Some([1200.0, 1100.0])), Verdict::Unresolved);
        assert_eq!(verdict(130.0, Some([1200.0; 2])), Verdict::Slower);
    }

    #[test]
    fn layout_does_little_to_code_that_waits_or_is_too_long_to_count() {
        assert_eq!(verdict(105.0, Some([40.0; 2])), Verdict::Slower);
        assert_eq!(verdict(105.0, None), Verdict::Slower);
        assert_eq!(verdict(102.0, None), Verdict::Unresolved);
    }
}
