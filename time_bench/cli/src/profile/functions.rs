//! What each function cost by itself, without the functions that it calls.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::symbols::NamedSite;
use crate::symbols::frame::{Frame, Source, owner};

#[derive(Debug, Serialize)]
pub struct Function {
    pub name: String,
    /// From 0 to 1. `None` if time was not profiled.
    pub time_share: Option<f64>,
    pub instructions_per_op: Option<f64>,
    /// Its costliest line.
    pub source: Option<Source>,
    /// The user's functions that this line is inlined into, innermost first.
    pub inlined_into: Vec<String>,
}

/// The sites that one function is charged for.
#[derive(Default)]
struct Account<'a> {
    snapshots: f64,
    instructions: f64,
    /// Its shares of instructions and of snapshots, by the frames down to each of its lines.
    lines: BTreeMap<&'a [Frame], f64>,
}

/// Every function with a cost, the costliest first.
pub fn rank(time: &[NamedSite], instructions: &[NamedSite]) -> Vec<Function> {
    let (all_snapshots, all_instructions) = (total(time), total(instructions));
    let mut accounts = BTreeMap::new();
    for site in time.iter().filter(|site| site.weight > 0.0) {
        charge(&mut accounts, site, all_snapshots).snapshots += site.weight;
    }
    for site in instructions.iter().filter(|site| site.weight > 0.0) {
        charge(&mut accounts, site, all_instructions).instructions += site.weight;
    }
    let mut accounts = Vec::from_iter(accounts);
    accounts.sort_by(|(_, a), (_, b)| {
        (b.snapshots.total_cmp(&a.snapshots)).then(b.instructions.total_cmp(&a.instructions))
    });

    let mut functions = Vec::new();
    for ((name, _), account) in accounts {
        let costliest = (account.lines.iter())
            .max_by(|a, b| has_line(a.0).cmp(&has_line(b.0)).then(a.1.total_cmp(b.1)));
        let (own, outer) = (costliest.and_then(|(frames, _)| frames.split_last()))
            .expect("an account is opened for a frame");
        let callers = outer.iter().rev().filter(|frame| !frame.is_plumbing());
        functions.push(Function {
            name: name.to_owned(),
            time_share: (all_snapshots > 0.0).then(|| account.snapshots / all_snapshots),
            instructions_per_op: (!instructions.is_empty()).then_some(account.instructions),
            source: own.source.clone(),
            inlined_into: callers.map(|frame| frame.name.clone()).collect(),
        });
    }
    functions
}

/// The compiler gives no line to code that it has merged from several.
fn has_line(frames: &[Frame]) -> bool {
    frames.last().is_some_and(Frame::has_line)
}

pub fn total(sites: &[NamedSite]) -> f64 {
    sites.iter().map(|site| site.weight).sum()
}

fn charge<'a, 'm>(
    accounts: &'m mut BTreeMap<(&'a str, Option<&'a str>), Account<'a>>,
    site: &'a NamedSite,
    total: f64,
) -> &'m mut Account<'a> {
    let frames = &site.place.frames[..=owner(&site.place.frames)];
    let own = &frames[frames.len() - 1];
    // Line tables alone name an inlined function without its path, so its file tells it apart.
    let file = own.source.as_ref().map(|source| source.file.as_str());
    let file = file.filter(|_| frames.len() > 1 && !own.name.contains("::"));
    let account = accounts.entry((&own.name, file)).or_default();
    *account.lines.entry(frames).or_default() += site.weight / total;
    account
}
