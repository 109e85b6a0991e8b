//! Charges each site's weight to a function that both builds have.
//!
//! An edit often changes what the compiler inlines. A function that is no longer inlined would
//! then seem to have gained all of its cost, and its caller to have lost it. So a function that
//! runs on one side only is charged to its nearest caller that runs on both.

use std::collections::{BTreeMap, BTreeSet};

use crate::symbols::NamedSite;
use crate::symbols::frame::owner;

/// What the old and the new build ran.
pub type Round = [Vec<NamedSite>; 2];

pub struct Account<'a> {
    /// For each round, in the old and in the new build.
    pub weights: Vec<[f64; 2]>,
    includes: BTreeMap<&'a str, f64>,
}

impl Account<'_> {
    /// The functions that it pays for, the costliest first.
    pub fn includes(&self) -> Vec<String> {
        let mut includes = Vec::from_iter(&self.includes);
        includes.sort_by(|a, b| b.1.total_cmp(a.1));
        includes.iter().map(|(name, _)| name.to_string()).collect()
    }
}

pub fn accounts(rounds: &[Round]) -> BTreeMap<&str, Account<'_>> {
    let [old_names, new_names] = [0, 1].map(|side| {
        BTreeSet::from_iter(rounds.iter().flat_map(|round| &round[side]).map(function))
    });
    let mut accounts = BTreeMap::new();
    for (number, round) in rounds.iter().enumerate() {
        for (side, sites) in round.iter().enumerate() {
            let mut payers: Vec<&str> = Vec::new();
            for site in sites {
                let name = function(site);
                let runs_on_both = old_names.contains(name) && new_names.contains(name);
                let caller = site.caller.filter(|_| !runs_on_both);
                let payer = caller.map_or(name, |caller| payers[caller]);
                payers.push(payer);

                let account = accounts.entry(payer).or_insert_with(|| Account {
                    weights: vec![[0.0; 2]; rounds.len()],
                    includes: BTreeMap::new(),
                });
                account.weights[number][side] += site.weight;
                if payer != name {
                    *account.includes.entry(name).or_default() += site.weight;
                }
            }
        }
    }
    accounts
}

/// The function with a symbol of its own. But with link-time optimisation, all of an operation may
/// be inlined into our loop, whose name would say nothing.
fn function(site: &NamedSite) -> &str {
    let frames = &site.place.frames;
    match frames[0].is_ours() {
        true => &frames[owner(frames)].name,
        false => &frames[0].name,
    }
}
