//! Warnings that two runs were not measured alike.

use std::collections::HashMap;

use crate::model::{Contents, Error, Key, Kind, Named, Report, Row, Subject, Warning, ascending};

/// The first release ran its reference chain so often that it slowed ordinary code by this much.
const FIRST_RELEASE_EXCESS: f64 = 1.3;
/// What a busy sibling thread can add, and the gap in calm at which one run has had much more of it.
const SHARED_CORE_EXCESS: f64 = 2.0;
const CALM_GAP: f64 = 0.4;

/// A reason why one side's cost may read too high beside the other's.
pub(super) struct Handicap {
    /// The most that it can multiply the cost by.
    pub excess: f64,
    pub warning: Warning,
}

/// The handicap of `row` against `other`. Pairs of processes meet the same siblings, and calm
/// samples meet none: `siblings_cancel` says that one of these holds.
pub(super) fn handicap(row: &Row, other: &Row, siblings_cancel: bool) -> Option<Handicap> {
    let calm_gap = other.calm_share().zip(row.calm_share()).map(|(a, b)| a - b);
    let (excess, kind, message) = if row.raw.first_release && other.raw.warm_up_ns.is_some() {
        let message = "one side was measured by the first release, which reads up to 30% too \
            high, and the interval is widened for that; build both with this release";
        (FIRST_RELEASE_EXCESS, Kind::SettingsDiffer, message)
    } else if !siblings_cancel && calm_gap > Some(CALM_GAP) {
        let message = "another thread shared the core for much more of one run, and some \
            intervals are widened for that; measure it again, or use `time_bench versus`";
        (SHARED_CORE_EXCESS, Kind::MachinesDiffer, message)
    } else {
        return None;
    };
    let warning = Warning::general(kind, message);
    Some(Handicap { excess, warning })
}

/// Fails if some of `reports` compare other things than the rest. A change from one base says
/// nothing about a change from another.
pub fn check_poolable(reports: &[Report]) -> Result<(), Error> {
    let mut seen = HashMap::new();
    let mut bases = Vec::new();
    for Report(report) in reports {
        for comparison in report.comparisons.iter().filter(|c| !c.of_arms) {
            let (key, own) = (Key::of_comparison(comparison), &comparison.between);
            if *seen.entry(key).or_insert(own) != own {
                return Err(Error::usage(format!(
                    "the files compare {} between different builds or runs; show each on its own",
                    key.label()
                )));
            }
            bases.extend(report.context.get("base"));
        }
    }
    // The commit comes after the name that it was asked for by.
    let commit = |base: &str| base.rsplit(' ').next().map(str::to_owned);
    match bases.iter().find(|base| commit(base) != commit(bases[0])) {
        Some(other) => Err(Error::usage(format!(
            "the files are comparisons with different bases, {} and {other}; show each on its own",
            bases[0]
        ))),
        None => Ok(()),
    }
}

pub(super) fn runs_differ(old: &Contents, new: &Contents) -> Vec<Warning> {
    let machines = old.machine.differences(&new.machine).map(|differences| {
        let message = format!("the runs come from different machines: {differences}");
        Warning::general(Kind::MachinesDiffer, message)
    });
    let contexts = differences(&old.context, &new.context).map(|differences| {
        Warning::general(
            Kind::SettingsDiffer,
            format!("the runs differ in {differences}"),
        )
    });
    machines.into_iter().chain(contexts).collect()
}

pub(super) fn settings_differ(a: &Subject, b: &Subject) -> Option<Warning> {
    let settings = |row: &Subject| {
        let mut settings = row.settings.clone();
        let amounts = [("bytes", row.bytes), ("elements", row.elements)];
        settings.extend(
            amounts
                .iter()
                .filter_map(|(k, v)| Some((k.to_string(), (*v)?.to_string()))),
        );
        // Two targets may each have a benchmark of this name.
        if a.target.is_some() && b.target.is_some() {
            settings.extend(row.target.clone().map(|target| ("target".into(), target)));
        }
        settings
    };
    let differences = differences(&settings(a), &settings(b))?;
    let message = format!("measured with different settings: {differences}");
    Some(Warning::about(
        &a.name,
        a.step,
        Kind::SettingsDiffer,
        message,
    ))
}

fn differences(a: &Named<String>, b: &Named<String>) -> Option<String> {
    let keys = ascending(a.keys().chain(b.keys()).map(String::as_str));
    let differing = keys
        .into_iter()
        .filter(|&key| a.get(key) != b.get(key))
        .map(|key| {
            let [a, b] = [a, b].map(|side| side.get(key).map_or("unset", String::as_str));
            format!("{key} ({a} against {b})")
        });
    Some(differing.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
}
