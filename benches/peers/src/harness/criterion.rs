//! criterion's figure is the slope that it prints as `time:`. It compares with a saved run.

use anyhow::{Context, Result};
use serde_json::Value;

use super::site::{Output, Site, interval, number};
use crate::trial::{Change, Cost, Edit, Findings};

/// Drawing changes no figure, and would count against its time.
const NO_PLOTS: &str = "--noplot";
const NO_CHANGE: &str = "No change in performance detected";

pub fn findings(site: &Site) -> Result<Findings> {
    let mut findings = Findings::default();
    let old = site.bench(None, &[NO_PLOTS, "--save-baseline=old"])?;
    findings.costs.push(cost(site, &old)?);
    for &edit in site.round.edits {
        let new = site.bench(Some(edit), &[NO_PLOTS, "--baseline=old"])?;
        if edit == Edit::None {
            findings.costs.push(cost(site, &new)?);
        }
        let change = Change {
            estimate: number(&estimates(site, "change")?, "/mean/point_estimate")?,
            is_reported: Some(is_reported(&new.text)?),
            is_significant: Some(!new.text.contains(NO_CHANGE)),
            seconds: old.seconds + new.seconds,
        };
        findings.changes.push((edit, change));
    }
    Ok(findings)
}

fn estimates(site: &Site, folder: &str) -> Result<Value> {
    let json = std::fs::read(site.folder.join(format!("job/{folder}/estimates.json")))?;
    Ok(serde_json::from_slice(&json)?)
}

fn cost(site: &Site, output: &Output) -> Result<Cost> {
    let all = estimates(site, "new")?;
    // A slow operation has no slope, and criterion then prints its mean.
    let slope = &all[if all["slope"].is_null() {
        "mean"
    } else {
        "slope"
    }];
    let ends = interval(
        &slope["confidence_interval"],
        ["/lower_bound", "/upper_bound"],
    )?;
    Ok(output.cost(number(slope, "/point_estimate")?, ends))
}

fn is_reported(text: &str) -> Result<bool> {
    let phrases = [
        (NO_CHANGE, false),
        ("Change within noise threshold", false),
        ("Performance has", true),
    ];
    let found = phrases.iter().find(|(phrase, _)| text.contains(phrase));
    Ok(found.context("criterion gave no verdict")?.1)
}
