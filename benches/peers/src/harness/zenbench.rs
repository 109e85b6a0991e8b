//! zenbench's figure is the mean that it prints.

use anyhow::Result;
use work::Job;

use super::{Site, named, number};
use crate::trial::{Change, Costs, Finding};

const JSON: &str = "--format=json";

pub fn costs(site: Site) -> Result<Costs> {
    let output = site.bench(Job::Costs, &[JSON])?;
    let benchmarks = &output.json()?["comparisons"][0]["benchmarks"];
    output.costs(|name| number(named(benchmarks, name)?, "/summary/mean"))
}

pub fn change(site: Site, rung: usize) -> Result<Change> {
    let output = site.bench(Job::Pair(rung), &[JSON])?;
    let analysis = &output.json()?["comparisons"][0]["analyses"][0][2];
    let (low, high) = (
        number(analysis, "/ci_lower")?,
        number(analysis, "/ci_upper")?,
    );
    let finding = match analysis["significant"] == true {
        true => Finding::Reported,
        false if low > 0.0 || high < 0.0 => Finding::BelowThreshold,
        false => Finding::Nothing,
    };
    Ok(Change {
        estimate: number(analysis, "/pct_change")? / 100.0,
        finding: Some(finding),
        seconds: output.seconds,
    })
}
