//! tango's figure is its mean. It prints a tenth of a nanosecond, so its dump is read instead.

use anyhow::{Context, Result};
use work::Job;

use super::Site;
use crate::trial::{Change, Costs, Finding};

/// tango's default `--noise-threshold`.
const THRESHOLD: f64 = 0.01;

/// Compares the program with itself, as `solo` writes no dump.
pub fn costs(site: Site) -> Result<Costs> {
    let output = site.bench(Job::Costs, &["compare", "--dump=."])?;
    output.costs(|name| Ok(dumped(site, name)?[1]))
}

/// The threshold changes only the last step, from test to verdict. So one run gives both.
pub fn change(site: Site, rung: usize) -> Result<Change> {
    let old = site.program(Job::Rung(rung - 1))?;
    let old = old.to_str().context("the path is not UTF-8")?;
    let args = ["compare", old, "--dump=.", "--noise-threshold=0"];
    let output = site.bench(Job::Rung(rung), &args)?;
    let [old_ns, new_ns] = dumped(site, "chain")?;
    let estimate = new_ns / old_ns - 1.0;
    let finding = match output.text.contains("%*") {
        true if estimate.abs() > THRESHOLD => Finding::Reported,
        true => Finding::BelowThreshold,
        false => Finding::Nothing,
    };
    Ok(Change {
        estimate,
        finding: Some(finding),
        seconds: output.seconds,
    })
}

fn dumped(site: Site, name: &str) -> Result<[f64; 2]> {
    means(&std::fs::read_to_string(
        site.1.join(format!("{name}.csv")),
    )?)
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
