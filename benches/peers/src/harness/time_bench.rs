//! time_bench's figures are its medians.

use anyhow::Result;
use work::Job;

use super::{Output, Site, named, number};
use crate::trial::{Change, Costs, Finding};

const JSON: &str = "--output=json";

pub fn costs(site: Site) -> Result<Costs> {
    let output = site.bench(Job::Costs, &[JSON])?;
    let json = output.json()?;
    let all = |pointer| output.costs(|name| number(named(&json["results"], name)?, pointer));
    Ok(Costs {
        cycles: Some(all("/cycles_per_op/median")?.ns),
        ..all("/ns_per_op/median")?
    })
}

pub fn paired_change(site: Site, rung: usize) -> Result<Change> {
    change(&site.bench(Job::Pair(rung), &[JSON])?)
}

pub fn versus_change(site: Site, rung: usize) -> Result<Change> {
    let old = site.program(Job::Rung(rung - 1))?;
    let new = site.program(Job::Rung(rung))?;
    let args = ["versus".into(), old, new, JSON.into()];
    change(&site.run(&site.0.programs()[1], args)?)
}

fn change(output: &Output) -> Result<Change> {
    let json = output.json()?;
    let comparison = named(&json["comparisons"], "chain")?;
    let (low, high) = (
        number(comparison, "/change/low")?,
        number(comparison, "/change/high")?,
    );
    let finding = match comparison["verdict"].as_str() {
        Some("slower" | "faster") => Finding::Reported,
        _ if low > 0.0 || high < 0.0 => Finding::BelowThreshold,
        _ => Finding::Nothing,
    };
    Ok(Change {
        estimate: number(comparison, "/change/median")?,
        finding: Some(finding),
        seconds: output.seconds,
    })
}
