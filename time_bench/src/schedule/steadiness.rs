//! Whether a cost holds steady, from the timings of one sampler's calls.

use crate::measure::Timing;
use crate::model::Drift;
use crate::stats::{blocks, median};

const PARTS: usize = 10;
/// With fewer samples a part, its median is noise.
const MIN_PART: usize = 3;
/// A part that costs this many times the last ones has not settled.
const UNSETTLED: f64 = 1.15;
/// A rise counts if it is this large in all, and goes on from each fifth to the next.
const RISE: f64 = 1.15;
const RISE_A_STEP: f64 = 1.015;
/// Cold caches do not make a run of calls this much dearer.
const COLLAPSE: f64 = 8.0;
/// How many calls show what an operation cost at first.
const FIRST_CALLS: usize = 12;

/// The typical sample of each of `count` parts: as timed, and as if the core had been calm.
///
/// The second overdoes it for most code. A busy sibling moves the two in opposite directions, so
/// only a trend that both show is the code's.
fn levels(samples: &[Timing], count: usize) -> [Vec<f64>; 2] {
    let is_probed = samples.iter().filter(|s| s.core_width.is_some()).count() * 2 > samples.len();
    let of_parts = |value: &dyn Fn(&Timing) -> Option<f64>| {
        blocks(samples, count)
            .map(|part| median(part.iter().filter_map(value)).unwrap_or(f64::NAN))
            .collect()
    };
    [
        of_parts(&|sample| Some(sample.timed_ns - sample.stolen_ns)),
        of_parts(&|sample| {
            Some(
                (sample.timed_ns - sample.stolen_ns)
                    * if is_probed { sample.core_width? } else { 1.0 },
            )
        }),
    ]
}

/// How many of the first samples cost clearly more than the last.
pub(super) fn unsettled(samples: &[Timing]) -> usize {
    if samples.len() < PARTS * MIN_PART {
        return 0;
    }
    let leading = levels(samples, PARTS).map(|parts| {
        let last = parts[PARTS - 1].max(parts[PARTS - 2]);
        parts
            .iter()
            .take_while(|&&part| part > UNSETTLED * last)
            .count()
    });
    leading[0].min(leading[1]) * samples.len() / PARTS
}

/// How long the warm-up's calls cost clearly more than the samples, as while a cache fills. The
/// very first call is left out, since it may hold set-up that any warm-up pays for.
pub(super) fn filling_ns(warm_up: &[(u64, Timing)], samples: &[Timing], loops: u64) -> f64 {
    let typical_ns = median(samples.iter().map(|sample| sample.timed_ns)).unwrap_or_default();
    let typical_width = median(samples.iter().filter_map(|sample| sample.core_width));
    let is_dear = |(own_loops, call): &&(u64, Timing)| {
        let widths = call.core_width.zip(typical_width);
        let if_calm = widths.map_or(1.0, |(own, typical)| (own / typical).min(1.0));
        if_calm * (call.timed_ns - call.stolen_ns) / *own_loops as f64
            > UNSETTLED * typical_ns / loops as f64
    };
    let dear = warm_up.iter().skip(1).take_while(is_dear);
    dear.map(|(_, call)| call.elapsed_ns - call.stolen_ns).sum()
}

pub(super) fn rise(samples: &[Timing]) -> Option<Drift> {
    let [timed, as_if_calm] = levels(samples, 5);
    let rises = |parts: &[f64]| {
        parts.windows(2).all(|step| step[1] > RISE_A_STEP * step[0]) && parts[4] > RISE * parts[0]
    };
    (samples.len() >= 5 * MIN_PART && timed[0] > 0.0 && rises(&timed) && rises(&as_if_calm))
        .then(|| Drift::Rises(timed[4] / timed[0]))
}

/// Whether two early calls in a row agree on a cost far above that of the samples. One dear call
/// is lazy set-up or an interrupt, and a fixed cost a call falls as the loop count grows.
pub(super) fn collapse(first_calls: &[(u64, Timing)], ns_per_op: f64) -> Option<Drift> {
    let cost = |(loops, timing): &(u64, Timing)| timing.timed_ns / *loops as f64;
    first_calls
        .windows(2)
        .take(FIRST_CALLS - 1)
        .find_map(|calls| {
            let (least, most) = (
                cost(&calls[0]).min(cost(&calls[1])),
                cost(&calls[0]).max(cost(&calls[1])),
            );
            let later = calls[1].1;
            let is_own_cost =
                later.timed_ns > 1000.0 && later.page_faults == 0 && most < 3.0 * least;
            (is_own_cost && ns_per_op > 0.0 && least > COLLAPSE * ns_per_op)
                .then(|| Drift::Collapsed(least / ns_per_op))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 100 samples, each with its time and the probe's reading.
    fn samples(sample: fn(f64) -> (f64, f64)) -> Vec<Timing> {
        let timing = |(timed_ns, width)| Timing {
            timed_ns,
            core_width: Some(width),
            ..Timing::default()
        };
        (0..100).map(|index| timing(sample(index.into()))).collect()
    }

    #[test]
    fn a_cold_start_is_unsettled_and_a_busy_start_is_not() {
        assert_eq!(
            unsettled(&samples(|at| (if at < 30.0 { 50.0 } else { 10.0 }, 6.0))),
            30
        );
        assert_eq!(
            unsettled(&samples(|at| if at < 30.0 {
                (17.0, 3.1)
            } else {
                (10.0, 6.0)
            })),
            0
        );
        assert_eq!(
            unsettled(&samples(|at| (
                if at % 10.0 == 0.0 { 500.0 } else { 10.0 },
                6.0
            ))),
            0
        );
    }

    #[test]
    fn a_cache_that_fills_during_the_warm_up_is_timed() {
        let filling = |call: fn(f64) -> (f64, f64)| {
            let calls = samples(call).into_iter().map(|call| {
                (
                    1,
                    Timing {
                        elapsed_ns: 100.0,
                        ..call
                    },
                )
            });
            filling_ns(&Vec::from_iter(calls), &samples(|_| (10.0, 6.0)), 1)
        };
        assert_eq!(
            filling(|at| (if at <= 30.0 { 20.0 } else { 10.0 }, 6.0)),
            3000.0
        );
        assert_eq!(filling(|_| (17.0, 3.1)), 0.0);
    }

    #[test]
    fn growth_is_a_rise_and_a_step_or_a_sibling_is_not() {
        assert!(matches!(
            rise(&samples(|at| (100.0 + at, 6.0))),
            Some(Drift::Rises(1.7..1.8))
        ));
        assert_eq!(
            rise(&samples(|at| (if at < 50.0 { 10.0 } else { 20.0 }, 6.0))),
            None
        );
        assert_eq!(
            rise(&samples(|at| (100.0 + 0.7 * at, 600.0 / (100.0 + at)))),
            None
        );
    }

    #[test]
    fn an_input_that_runs_out_is_told_from_other_dear_beginnings() {
        let found = |timed: [f64; 4]| {
            let call = |(loops, timed_ns)| {
                (
                    loops,
                    Timing {
                        timed_ns,
                        ..Timing::default()
                    },
                )
            };
            collapse(
                &Vec::from_iter([1, 10, 100, 1000].into_iter().zip(timed).map(call)),
                1.0,
            )
        };
        assert_eq!(
            found([300.0, 900.0, 5000.0, 1000.0]),
            Some(Drift::Collapsed(50.0))
        );
        assert_eq!(found([1e9, 10.0, 100.0, 1000.0]), None);
        assert_eq!(found([5001.0, 5010.0, 5100.0, 6000.0]), None);
        assert_eq!(found([1.0, 10.0, 40e3, 1000.0]), None);
    }
}
