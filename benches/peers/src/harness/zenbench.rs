//! zenbench's figure is the mean that it prints. It compares two arms of one process.

use anyhow::Result;

use super::site::{Site, interval, named, number};
use crate::trial::{Change, Edit, Findings};

pub fn findings(site: &Site) -> Result<Findings> {
    let mut findings = Findings::default();
    for &edit in site
        .round
        .edits
        .iter()
        .filter(|&&edit| edit != Edit::Layout)
    {
        let output = site.bench(Some(edit), &["--format=json"])?;
        let group = &output.json()?["comparisons"][0];
        // Every run has the job as it is, and two count as for the other harnesses.
        if findings.costs.len() < 2 {
            let old = named(&group["benchmarks"], "old")?;
            let ends = interval(old, ["/mean_ci/lower", "/mean_ci/upper"])?;
            (findings.costs).push(output.cost(number(old, "/summary/mean")?, ends));
        }
        let analysis = &group["analyses"][0][2];
        let change = Change {
            estimate: number(analysis, "/pct_change")? / 100.0,
            is_reported: Some(analysis["significant"] == true),
            is_significant: Some(
                number(analysis, "/ci_lower")? > 0.0 || number(analysis, "/ci_upper")? < 0.0,
            ),
            seconds: output.seconds,
        };
        findings.changes.push((edit, change));
    }
    Ok(findings)
}
