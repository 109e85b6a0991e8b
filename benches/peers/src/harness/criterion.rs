//! criterion's figure is the slope that it prints as `time:`. It compares with its last run.

use anyhow::{Context, Result};
use serde_json::Value;
use work::{Job, LADDER};

use super::{Site, number};
use crate::trial::{Change, Costs, Finding};

/// Drawing changes no figure, and would count against its time.
const NO_PLOTS: &str = "--noplot";

fn estimates(site: Site, folder: &str) -> Result<Value> {
    let json = std::fs::read(site.1.join(folder).join("estimates.json"))?;
    Ok(serde_json::from_slice(&json)?)
}

pub fn costs(site: Site) -> Result<Costs> {
    site.bench(Job::Costs, &[NO_PLOTS])?.costs(|name| {
        let json = estimates(site, &format!("{name}/new"))?;
        number(&json, "/slope/point_estimate")
    })
}

pub fn changes(site: Site) -> Result<Vec<Change>> {
    let mut before = site.bench(Job::Rung(0), &[NO_PLOTS])?.seconds;
    let step = |rung| {
        let output = site.bench(Job::Rung(rung), &[NO_PLOTS])?;
        Ok(Change {
            estimate: number(&estimates(site, "chain/change")?, "/mean/point_estimate")?,
            finding: Some(finding(&output.text)?),
            seconds: std::mem::replace(&mut before, output.seconds) + output.seconds,
        })
    };
    (1..LADDER.len()).map(step).collect()
}

fn finding(text: &str) -> Result<Finding> {
    let phrases = [
        ("No change in performance detected", Finding::Nothing),
        ("Change within noise threshold", Finding::BelowThreshold),
        ("Performance has", Finding::Reported),
    ];
    let found = phrases.iter().find(|(phrase, _)| text.contains(phrase));
    Ok(found.context("criterion gave no verdict")?.1)
}
