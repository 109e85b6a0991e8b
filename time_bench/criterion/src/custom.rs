//! Routines that time themselves.
//!
//! Their time often holds a cost that each call has once, such as starting threads. In samples of
//! the usual 80 µs that would be most of the figure.

use std::time::Duration;

use time_bench::internal::{warn_about, with_long_samples};
use time_bench::{Bench, LoopResult, Recorder, Report};

/// Does so many operations, and returns their time.
pub(crate) type Routine<'a> = dyn FnMut(u64) -> Duration + 'a;

/// Long enough for threads that start one after another to run together for most of it.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(4);
const LONGEST_SAMPLE: Duration = Duration::from_millis(20);
/// A sample is to last this many times the fixed cost.
const DILUTION: u32 = 100;
/// Above this share of a sample, the fixed cost gets a warning.
const TOLERATED_SHARE: f64 = 0.05;
/// The operations of the longer of the two calls that tell the fixed cost from the rest.
const SEVERAL: u32 = 4;

pub(crate) fn sample(recorder: &mut Recorder, routine: &mut Routine) -> LoopResult {
    let loops = recorder.loops();
    recorder.start();
    let elapsed = routine(loops);
    recorder.stop(loops);
    recorder.set_elapsed(elapsed);
    Ok(())
}

/// The part of a routine's time that does not grow with its operations.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FixedCost(Duration);

impl FixedCost {
    pub fn of(routine: &mut Routine) -> Self {
        // Interruptions only add time, so the shorter of two calls is the one to go by.
        let one = routine(1).min(routine(1));
        let several = match routine(SEVERAL.into()) {
            long if long > LONGEST_SAMPLE => long,
            short => short.min(routine(SEVERAL.into())),
        };
        let fixed = one.saturating_mul(SEVERAL).saturating_sub(several) / (SEVERAL - 1);
        // So few calls cannot tell less than a fifth from noise.
        match fixed > one / 5 {
            true => Self(fixed.min(one)),
            false => Self::default(),
        }
    }

    pub fn lengthen_samples(self, bench: Bench) -> Bench {
        let each = self.0.saturating_mul(DILUTION);
        with_long_samples(bench, each.clamp(SHORTEST_SAMPLE, LONGEST_SAMPLE))
    }

    pub fn warn_if_it_shows(self, report: &mut Report) {
        let Some(row) = report
            .results()
            .first()
            .filter(|row| !row.records().is_empty())
        else {
            return;
        };
        let records = row.records();
        let sample_ns =
            records.iter().map(|record| record.ns()).sum::<f64>() / records.len() as f64;
        let share = self.0.as_nanos() as f64 / sample_ns;
        if share > TOLERATED_SHARE && !self.0.is_zero() {
            let message = format!(
                "about {:.0}% of the figure is a cost that each call of iter_custom has once; \
                 start its clock later, or raise --loops",
                100.0 * share.min(1.0)
            );
            let (name, step) = (row.name().to_owned(), row.step());
            warn_about(report, &name, step, "too_short", message);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cost_of_a_call_is_told_from_that_of_its_operations() {
        let fixed_us = |fixed: u64, each: u64| {
            let FixedCost(found) =
                FixedCost::of(&mut |loops| Duration::from_micros(fixed + each * loops));
            found.as_micros()
        };
        assert_eq!(
            [fixed_us(90, 1), fixed_us(1000, 2000), fixed_us(0, 7)],
            [90, 1000, 0]
        );
    }
}
