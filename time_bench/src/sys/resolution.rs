//! How far a clock's readings step at a time. An Arm counter that is said to tick at 1 GHz may
//! advance by 32 or more, and Windows's wall clock advances by 100 ns.

use std::hint::black_box;

use crate::model::ascending;

/// `time` gives the ticks that some work took. The step is in ticks too.
pub(super) fn measure_step(time: impl Fn(&dyn Fn()) -> u64) -> u64 {
    let spin = |passes: u32| (0..passes).for_each(|pass| _ = black_box(pass));
    step_of((0..256).map(|passes| time(&|| spin(passes))).collect())
}

/// From the lengths of stretches that grow bit by bit. Those of a stepping clock fall in clumps,
/// two ticks wide where the step is no whole number.
fn step_of(lengths: Vec<u64>) -> u64 {
    let mut lengths = ascending(lengths);
    if lengths.windows(3).any(|run| run[2] - run[0] == 2) {
        return 1;
    }
    // Every length is a number of steps, so an interrupt cannot make the step look longer.
    lengths.insert(0, 0);
    let gaps = lengths.windows(2).map(|pair| pair[1] - pair[0]);
    match lengths.contains(&1) {
        true => 1,
        false => gaps.filter(|&gap| gap > 1).min().unwrap_or(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a counter of `ticks_per_ns`, which is updated every `update_ns`, would show.
    fn step_seen(ticks_per_ns: f64, update_ns: f64) -> u64 {
        let read = |ns: f64| ((ns / update_ns).floor() * update_ns * ticks_per_ns) as u64;
        let (mut now, mut lengths) = (0.0, Vec::new());
        for passes in 0..256 {
            let interrupt_ns = if passes == 100 { 50e3 } else { 0.0 };
            let end = now + 20.0 + 0.3 * f64::from(passes) + interrupt_ns;
            lengths.push(read(end) - read(now));
            now = end + 23.7;
        }
        step_of(lengths)
    }

    #[test]
    fn the_step_is_measured_and_not_taken_to_be_one_tick() {
        assert_eq!(step_seen(1.0, 32.0), 32);
        assert_eq!(step_seen(1.0, 1000.0 / 24.0), 41);
        assert_eq!(step_seen(1.0, 100.0), 100);
        assert_eq!(step_seen(1.0, 1.0), 1);
        assert_eq!(step_seen(0.025, 40.0), 1);
        assert_eq!(step_seen(0.01, 100.0), 1);
    }
}
