//! Shares out a change in instructions among functions.
//!
//! An edit often changes what the compiler inlines. A function that is no longer inlined would
//! then seem to have gained all of its instructions, and its caller to have lost them. So a
//! function that runs on one side only is charged to its nearest caller that runs on both.

use std::collections::{BTreeMap, BTreeSet};

use time_bench::internal::FunctionChange;

use crate::symbols::NamedSite;

/// Less than this is rounding.
const NO_CHANGE: f64 = 1e-6;

#[derive(Default)]
struct Account<'a> {
    /// Of the baseline, and of the candidate.
    instructions: [f64; 2],
    includes: BTreeMap<&'a str, f64>,
}

/// The functions whose count differs. Those that moved it most in the direction of the whole
/// change come first.
pub fn attribute(sides: [&[NamedSite]; 2]) -> Vec<FunctionChange> {
    let [old_names, new_names] = sides.map(|sites| BTreeSet::from_iter(sites.iter().map(function)));
    let mut accounts: BTreeMap<&str, Account> = BTreeMap::new();
    for (side, sites) in sides.into_iter().enumerate() {
        let mut payers: Vec<&str> = Vec::new();
        for site in sites {
            let name = function(site);
            let runs_on_both = old_names.contains(name) && new_names.contains(name);
            let caller = site.caller.filter(|_| !runs_on_both);
            let payer = caller.map_or(name, |caller| payers[caller]);
            payers.push(payer);

            let account = accounts.entry(payer).or_default();
            account.instructions[side] += site.weight;
            if payer != name {
                *account.includes.entry(name).or_default() += site.weight;
            }
        }
    }

    let mut changes = Vec::new();
    for (name, account) in accounts {
        let mut includes = Vec::from_iter(account.includes);
        includes.sort_by(|a, b| b.1.total_cmp(&a.1));
        changes.push(FunctionChange {
            name: name.to_owned(),
            baseline: account.instructions[0],
            candidate: account.instructions[1],
            includes: includes.iter().map(|&(name, _)| name.to_owned()).collect(),
        });
    }
    let growth = |change: &FunctionChange| change.candidate - change.baseline;
    changes.retain(|change| growth(change).abs() > NO_CHANGE);
    let is_growing = changes.iter().map(growth).sum::<f64>() >= 0.0;
    let goes_along = |change: &FunctionChange| (growth(change) > 0.0) == is_growing;
    changes.sort_by(|a, b| {
        (goes_along(b).cmp(&goes_along(a))).then(growth(b).abs().total_cmp(&growth(a).abs()))
    });
    changes
}

/// The function with a symbol of its own, which needs no debug information to tell.
fn function(site: &NamedSite) -> &str {
    &site.place.frames[0].name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(old: &[NamedSite], new: &[NamedSite]) -> Vec<(String, f64, Vec<String>)> {
        let brief = |c: FunctionChange| (c.name, c.candidate - c.baseline, c.includes);
        attribute([old, new]).into_iter().map(brief).collect()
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
        assert_eq!(explained(&old, &new), expected);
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
        let changes = explained(&side([90.0, 80.0, 10.0]), &side([50.0, 30.0, 70.0]));
        let names: Vec<_> = changes.iter().map(|change| change.0.as_str()).collect();
        assert_eq!(names, ["lookup", "main", "insert"]);
        assert_eq!(explained(&side([1.0; 3]), &side([1.0; 3])), []);
    }
}
