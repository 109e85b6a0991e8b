//! Student's t distribution.

use std::f64::consts::FRAC_PI_2;

/// The value that the size of a t statistic exceeds with chance `alpha`.
pub fn critical_value(freedom: usize, alpha: f64) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..50 {
        let angle = f64::midpoint(low, high);
        match chance_within(freedom, angle) < 1.0 - alpha {
            true => low = angle,
            false => high = angle,
        }
    }
    (freedom as f64).sqrt() * high.tan()
}

/// The chance that the statistic's size is under `√freedom × tan(angle)`. For whole degrees of
/// freedom it is a finite series (Abramowitz and Stegun, 26.7.3 and 26.7.4).
fn chance_within(freedom: usize, angle: f64) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (freedom % 2..freedom).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    match is_odd {
        true => (angle + sin * sum) / FRAC_PI_2,
        false => sin * sum,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_tables() {
        for (freedom, alpha, expected) in [
            (1, 0.05, 12.706),
            (2, 0.05, 4.303),
            (5, 0.01, 4.032),
            (10, 0.001, 4.587),
            (23, 0.001, 3.768),
            (1000, 0.05, 1.962),
        ] {
            let found = critical_value(freedom, alpha);
            assert!((found - expected).abs() < 1e-3, "{freedom}: {found}");
        }
    }
}
