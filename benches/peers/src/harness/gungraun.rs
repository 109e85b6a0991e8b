//! gungraun's figure is callgrind's count of instructions.

use anyhow::{Context, Result};

use super::site::{Site, by_separate_runs, run};
use crate::trial::{Cost, Findings};

/// It has no limit by default. This one lies halfway to the smallest change that is tried.
const LIMIT: f64 = 0.005;

pub fn findings(site: &Site) -> Result<Findings> {
    let measure = |edit| {
        let output = run(&mut site.command(edit, &[])?, &[0])?;
        Ok(Cost {
            figure: instructions(&output.text).context("gungraun gave no count")?,
            seconds: output.seconds,
            ..Cost::default()
        })
    };
    by_separate_runs(site, &measure, |change| Some(change.abs() > LIMIT))
}

/// The new count stands before the last run's.
fn instructions(text: &str) -> Option<f64> {
    let (_, rest) = text.split_once("Instructions:")?;
    rest.split_once('|')?.0.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_new_count_is_read() {
        let text = "all::job\n  Instructions:   1734|1700   (+2%) [+1.02x]\n  L1 Hits:  2|3";
        assert_eq!(instructions(text), Some(1734.0));
        assert_eq!(instructions("Instructions: N/A|5"), None);
    }
}
