//! tango's figure is its mean. It prints a tenth of a nanosecond, so its dump is read instead.

use anyhow::{Context, Result};

use super::site::{Site, run};
use crate::trial::{Change, Findings};

/// It exits with 1 when it finds a regression.
const GOOD_CODES: [i32; 2] = [0, 1];

/// Its default `--noise-threshold`. That changes only the last step, from test to verdict, so one
/// run without it gives both.
const THRESHOLD: f64 = 0.01;

/// Its costs are the baseline's in two comparisons, as `solo` writes no dump.
pub fn findings(site: &Site) -> Result<Findings> {
    let (mut findings, old) = (Findings::default(), site.program(None)?);
    let args = [
        "compare",
        old.to_str().context("the path is not UTF-8")?,
        "--dump=.",
        "--noise-threshold=0",
    ];
    for &edit in site.round.edits {
        let dump = site.folder.join("job.csv");
        std::fs::write(&dump, "")?;
        let output = run(&mut site.command(Some(edit), &args)?, &GOOD_CODES)?;
        let both = means(&std::fs::read_to_string(dump)?)?;
        if findings.costs.len() < 2 {
            findings.costs.push(output.cost(both[0], None));
        }
        let (estimate, is_significant) = (both[1] / both[0] - 1.0, output.text.contains("%*"));
        let change = Change {
            estimate,
            is_reported: Some(is_significant && estimate.abs() > THRESHOLD),
            is_significant: Some(is_significant),
            seconds: output.seconds,
        };
        findings.changes.push((edit, change));
    }
    Ok(findings)
}

/// The baseline's and the candidate's, from lines of `baseline ns,candidate ns,operations`.
fn means(dump: &str) -> Result<[f64; 2]> {
    let mut sums = [0.0; 3];
    for line in dump.lines() {
        for (sum, field) in sums.iter_mut().zip(line.split(',')) {
            *sum += field.parse::<f64>()?;
        }
    }
    anyhow::ensure!(sums[2] > 0.0, "tango took no sample");
    Ok([sums[0] / sums[2], sums[1] / sums[2]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_gives_each_side_its_mean() {
        assert_eq!(means("100,200,10\n300,400,10\n").unwrap(), [20.0, 30.0]);
        assert!(means("").is_err());
    }
}
