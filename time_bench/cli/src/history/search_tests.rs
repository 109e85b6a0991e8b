//! The search, on made-up histories with seeded noise.

use super::*;

/// About that of a comparison on a noisy guest.
const ERROR: f64 = 0.004;

/// Roughly normal, with a standard deviation of 1.
fn noise(state: &mut u64) -> f64 {
    let mut sum = -6.0;
    for _ in 0..12 {
        *state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        sum += (*state >> 11) as f64 / (1_u64 << 53) as f64;
    }
    sum
}

/// `cost` is the logarithm of a commit's cost, or `None` if it does not build.
fn finish(evidence: &mut Evidence, mut seed: u64, cost: impl Fn(usize) -> Option<f64>) {
    while let Some(pair) = evidence.next_request() {
        assert!(pair[0] < pair[1] && evidence.comparisons.len() < 200);
        match pair.map(&cost) {
            [Some(old), Some(new)] => {
                let log = new - old + ERROR * noise(&mut seed);
                let rows = [("row".to_owned(), Shift { log, error: ERROR })];
                evidence.comparisons.push((pair, rows.into()));
            }
            [_, new] => assert!(evidence.unusable.insert(pair[usize::from(new.is_none())])),
        }
    }
}

fn searched(last: usize, seed: u64, cost: impl Fn(usize) -> Option<f64>) -> Evidence {
    let mut evidence = Evidence {
        last,
        ..Evidence::default()
    };
    finish(&mut evidence, seed, cost);
    evidence
}

fn steps(evidence: &Evidence) -> Vec<Pair> {
    evidence
        .steps(&evidence.row("row"))
        .into_iter()
        .map(|step| step.0)
        .collect()
}

fn is_gradual(evidence: &Evidence) -> bool {
    let row = evidence.row("row");
    let total = row
        .comparisons
        .iter()
        .find(|one| Some(one.0) == evidence.ends());
    evidence.gradual(&row, total.unwrap().1).is_some()
}

fn from(step: usize, size: f64, place: usize) -> f64 {
    if place >= step { size } else { 0.0 }
}

#[test]
fn one_step_among_64_is_named_in_few_builds() {
    let mut named = 0;
    for seed in 0..640 {
        let step = 1 + seed as usize % 64;
        let evidence = searched(64, seed, |place| Some(from(step, 0.03, place)));
        let is_exact = steps(&evidence) == [[step - 1, step]] && !is_gradual(&evidence);
        // The working tree is built too.
        named += usize::from(is_exact && evidence.measured().len() < 16);
    }
    assert!(named >= 608, "{named} of 640");
}

#[test]
fn many_small_steps_are_gradual_and_none_are_nothing() {
    let (mut gradual, mut false_alarms) = (0, 0);
    for seed in 0..200 {
        let creeping = searched(20, seed, |place| Some(0.002 * place as f64));
        gradual += usize::from(is_gradual(&creeping) && steps(&creeping).is_empty());
        let flat = searched(64, seed, |_| Some(0.0));
        false_alarms += usize::from(is_gradual(&flat) || !steps(&flat).is_empty());
    }
    assert!(
        gradual >= 190 && false_alarms <= 10,
        "{gradual} and {false_alarms} of 200"
    );
}

#[test]
fn a_loss_and_a_later_gain_do_not_hide_each_other() {
    let evidence = searched(64, 1, |place| {
        Some(from(19, 0.1, place) - from(30, 0.1, place))
    });
    assert_eq!(steps(&evidence), [[18, 19], [29, 30]]);
    assert!(!is_gradual(&evidence));
}

#[test]
fn commits_that_do_not_build_leave_the_smallest_range() {
    let cost = |broken: &'static [usize]| {
        move |place| (!broken.contains(&place)).then(|| from(34, 0.1, place))
    };
    assert_eq!(steps(&searched(64, 1, cost(&[32, 33, 34, 35]))), [[31, 36]]);
    assert_eq!(
        steps(&searched(64, 1, cost(&[31, 32, 34, 35, 36, 40]))),
        [[33, 37]]
    );
    assert_eq!(
        steps(&searched(64, 1, cost(&[0, 16, 32, 63, 64]))),
        [[33, 34]]
    );
}

#[test]
fn the_ends_move_in_to_the_commits_that_build() {
    for works in [37..=50, 62..=64, 0..=1] {
        let evidence = searched(64, 1, |place| works.contains(&place).then_some(0.0));
        assert_eq!(evidence.ends(), Some([*works.start(), *works.end()]));
        assert!(evidence.unusable.len() < 16);
    }
    let hopeless = searched(1000, 1, |_| None);
    assert!(hopeless.ends().is_none() && hopeless.unusable.len() < 16);
}

#[test]
fn a_longer_range_costs_only_what_is_new() {
    let cost = |place| Some(from(21, 0.1, place) + from(67, 0.1, place));
    let mut evidence = searched(64, 1, cost);
    let before = evidence.measured();
    evidence.last = 68;
    finish(&mut evidence, 2, cost);
    assert_eq!(steps(&evidence), [[20, 21], [66, 67]]);
    assert_eq!(evidence.measured(), [before, vec![66, 67, 68]].concat());
}
