//! Shares out a change in instructions, or in time, among functions.

use time_bench::internal::{FunctionChange, FunctionUnit};

use super::payers::{Round, accounts};

/// Less than this is rounding.
const NO_CHANGE: f64 = 1e-6;
/// A margin is so many standard errors, since many functions are looked at.
const ERRORS: f64 = 3.0;

/// The functions whose count differs.
pub fn of_instructions(sides: Round) -> Vec<FunctionChange> {
    let mut changes = Vec::new();
    for (name, account) in accounts(&[sides]) {
        let [baseline, candidate] = account.weights[0];
        changes.push(FunctionChange {
            name: name.to_owned(),
            baseline,
            candidate,
            includes: account.includes(),
            ..FunctionChange::default()
        });
    }
    changes.retain(|change| change.size() > NO_CHANGE);
    ranked(changes)
}

/// The likeliest function, and any other whose time has clearly changed. An operation takes `ns` in
/// each build, and the snapshots give only shares of that, so the machine's speed cancels out.
pub fn of_time(rounds: &[Round], ns: [f64; 2]) -> Vec<FunctionChange> {
    let total =
        |round: &Round, side: usize| round[side].iter().map(|site| site.weight).sum::<f64>();
    let totals = Vec::from_iter(
        rounds
            .iter()
            .map(|round| [total(round, 0), total(round, 1)]),
    );
    let mut changes = Vec::new();
    for (name, account) in accounts(rounds) {
        let mut times = Vec::new();
        for (own, all) in account.weights.iter().zip(&totals) {
            if !all.contains(&0.0) {
                times.push([0, 1].map(|side| ns[side] * own[side] / all[side]));
            }
        }
        let count = times.len() as f64;
        let mean = |side: usize| times.iter().map(|time| time[side]).sum::<f64>() / count;
        let (baseline, candidate) = (mean(0), mean(1));
        let square = |[old, new]: &[f64; 2]| (new - old - (candidate - baseline)).powi(2);
        let variance = times.iter().map(square).sum::<f64>() / (count - 1.0);
        changes.push(FunctionChange {
            name: name.to_owned(),
            baseline,
            candidate,
            includes: account.includes(),
            unit: Some(FunctionUnit::Ns),
            margin: Some(ERRORS * (variance / count).sqrt()),
        });
    }
    changes.retain(|change| change.margin.is_some_and(f64::is_finite));
    let mut changes = ranked(changes);
    let mut others = changes.split_off(changes.len().min(1));
    others.retain(|change| change.margin < Some(change.size()));
    [changes, others].concat()
}

/// Those that moved most in the direction of the whole change come first.
fn ranked(mut changes: Vec<FunctionChange>) -> Vec<FunctionChange> {
    let growth = |change: &FunctionChange| change.candidate - change.baseline;
    let is_growing = changes.iter().map(growth).sum::<f64>() >= 0.0;
    let goes_along = |change: &FunctionChange| (growth(change) > 0.0) == is_growing;
    changes.sort_by(|a, b| (goes_along(b).cmp(&goes_along(a))).then(b.size().total_cmp(&a.size())));
    changes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbols::NamedSite;

    fn explained<const OLD: usize, const NEW: usize>(
        old: [NamedSite; OLD],
        new: [NamedSite; NEW],
    ) -> Vec<(String, f64, Vec<String>)> {
        let brief = |c: FunctionChange| (c.name, c.candidate - c.baseline, c.includes);
        of_instructions([old.into(), new.into()])
            .into_iter()
            .map(brief)
            .collect()
    }

    #[test]
    fn a_change_in_inlining_is_not_a_change_in_cost() {
        let old = [
            NamedSite::made_up(None, &["parse"], 500.0),
            NamedSite::made_up(Some(0), &["check"], 10.0),
        ];
        let new = [
            NamedSite::made_up(None, &["parse"], 100.0),
            NamedSite::made_up(Some(0), &["check"], 40.0),
            NamedSite::made_up(Some(0), &["token"], 402.0),
        ];
        let expected = [
            ("check".into(), 30.0, vec![]),
            ("parse".into(), 2.0, vec!["token".into()]),
        ];
        assert_eq!(explained(old, new), expected);
    }

    #[test]
    fn the_functions_that_made_it_faster_come_first() {
        let side = |[main, lookup, insert]: [f64; 3]| {
            [
                NamedSite::made_up(None, &["main"], main),
                NamedSite::made_up(Some(0), &["lookup"], lookup),
                NamedSite::made_up(Some(0), &["insert"], insert),
            ]
        };
        let changes = explained(side([90.0, 80.0, 10.0]), side([50.0, 30.0, 70.0]));
        let names: Vec<_> = changes.iter().map(|change| change.0.as_str()).collect();
        assert_eq!(names, ["lookup", "main", "insert"]);
        assert_eq!(explained(side([1.0; 3]), side([1.0; 3])), []);
    }

    #[test]
    fn shares_of_time_name_the_function_whatever_the_machine_does() {
        let side = |speed: f64, [parse, check]: [f64; 2]| {
            vec![
                NamedSite::made_up(None, &["parse"], speed * parse),
                NamedSite::made_up(Some(0), &["check"], speed * check),
            ]
        };
        let mut rounds = Vec::new();
        for (speed, chance) in [(1.0, 1.0), (3.0, -1.0), (0.5, 0.5), (2.0, -0.5), (0.0, 0.0)] {
            rounds.push([
                side(1.0, [80.0, 20.0]),
                side(speed, [80.0 + chance, 30.0 - chance]),
            ]);
        }
        let [found] = &of_time(&rounds, [1000.0, 1100.0])[..] else {
            panic!("the noise in `parse` is no change");
        };
        let figures = [found.baseline, found.candidate, found.margin.unwrap()].map(f64::round);
        assert_eq!((&*found.name, figures), ("check", [200.0, 300.0, 14.0]));
    }
}
