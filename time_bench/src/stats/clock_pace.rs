//! Code that is paced by a clock, such as a rate limiter, on a CPU that other tasks share.
//!
//! Its clock runs on while the thread is away, so it catches up afterwards, and leaving the stolen time
//! out makes it read too cheap. Just before it loses the CPU again, it is back at its own pace.

use super::median;
use crate::model::Piece;

/// Less than this is an interrupt, and not another task's time slice.
pub(crate) const MIN_STOLEN_NS: f64 = 200e3;
const MIN_PREEMPTIONS: usize = 8;
/// Other code is dearer after a preemption, if anything, since the caches are cold.
const CATCHING_UP: f64 = 0.87;

/// What an operation costs at its own pace, if nearly every preemption is followed by catching up.
pub(super) fn own_pace_ns(pieces: &[Piece]) -> Option<f64> {
    let own_ns = |piece: &Piece| (piece.ns - piece.stolen_ns) / piece.ops as f64;
    let (mut before_ns, mut caught_up) = (Vec::new(), 0);
    for three in pieces.windows(3) {
        if three[0].stolen_ns < MIN_STOLEN_NS && three[1].stolen_ns >= MIN_STOLEN_NS {
            let after_ns = (own_ns(&three[1]) + own_ns(&three[2])) / 2.0;
            caught_up += usize::from(after_ns < CATCHING_UP * own_ns(&three[0]));
            before_ns.push(own_ns(&three[0]));
        }
    }
    let is_paced = before_ns.len() >= MIN_PREEMPTIONS && 3 * caught_up >= 2 * before_ns.len();
    median(before_ns).filter(|_| is_paced)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::random::Random;
    use crate::stats::stretch::Stretch;

    /// The cost of a stretch that has the CPU for 4 ms in every 8. An operation works for `work_ns`, after
    /// a limiter that lets one through every `gap_ns`, with bursts of `burst`.
    fn cost_ns(gap_ns: f64, burst: f64, work_ns: &mut dyn FnMut() -> f64) -> f64 {
        let (mut pieces, mut now_ns, mut due_ns) = (Vec::new(), 0.0_f64, 0.0_f64);
        for _ in 0..2000 {
            let (began_ns, each_ns, mut stolen_ns) = (now_ns, work_ns(), 0.0);
            for _ in 0..350 {
                due_ns = due_ns.max(now_ns) + gap_ns;
                now_ns = now_ns.max(due_ns - burst * gap_ns) + each_ns;
                if now_ns % 8e6 >= 4e6 {
                    (now_ns, stolen_ns) = (now_ns + 4e6, stolen_ns + 4e6);
                }
            }
            pieces.push(Piece {
                ops: 350,
                ns: now_ns - began_ns,
                stolen_ns,
                ..Piece::default()
            });
        }
        let stretch = Stretch {
            pieces: &pieces,
            calm_width: None,
            without_stolen: true,
        };
        stretch.cost(stretch.operations()).unwrap().ns
    }

    #[test]
    fn a_limiter_and_a_queue_read_their_pace_on_a_shared_cpu() {
        for burst in [1000.0, 40_000.0] {
            let ns = cost_ns(1200.0, burst, &mut || 450.0);
            assert!((ns / 1200.0 - 1.0).abs() < 0.02, "{burst}: {ns}");
        }
    }

    #[test]
    fn other_code_is_not_charged_the_stolen_time_however_it_varies() {
        assert_eq!(cost_ns(0.0, 0.0, &mut || 450.0).round(), 450.0);
        let mut random = Random::default();
        let ns = cost_ns(0.0, 0.0, &mut || [300.0, 800.0, 800.0][random.below(3)]);
        assert!((ns / 633.0 - 1.0).abs() < 0.03, "{ns}");
    }
}
