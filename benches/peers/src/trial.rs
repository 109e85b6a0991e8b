//! The four things that a harness is asked to do, and what comes of them.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::Harness;
use crate::load::Load;
use crate::{cargo, target};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Trial {
    /// Three chains of known cost, and a sort
    Costs,
    /// Comparisons of chains that differ by 0, 0.1%, 0.5% and 1%
    Changes,
    /// The gap between two threads' starts
    Skew,
    /// A cold build
    Build,
}

/// The benchmarks of [`Trial::Costs`], in the order that [`Costs`] holds them.
pub const BENCHMARKS: [&str; 4] = ["chain_1", "chain_10", "chain_100", "sort"];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Costs(Costs),
    /// One for each step of [`work::LADDER`].
    Changes(Vec<Change>),
    SkewNs(f64),
    Build {
        crates: usize,
        cpu_seconds: f64,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Costs {
    pub ns: Vec<f64>,
    pub cycles: Option<Vec<f64>>,
    pub seconds: f64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// As a fraction of the old cost.
    pub estimate: f64,
    /// `None` for a harness that does not compare.
    pub finding: Option<Finding>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Nothing,
    /// The statistical test found a change, but the harness hides one so small by default.
    BelowThreshold,
    /// The harness tells its user of a change.
    Reported,
}

impl Trial {
    pub fn is_due(self, harness: Harness, load: Load, round: u32) -> bool {
        use Harness::{Criterion, Tango, Versus};
        match (self, harness) {
            (Self::Costs | Self::Skew | Self::Build, Versus) => false,
            // These have no way to run a benchmark on several threads.
            (Self::Skew, Criterion | Tango) => false,
            (Self::Build, _) => round == 0 && load == Load::Quiet,
            (_, Criterion) => round.is_multiple_of(5),
            (_, Versus) => round.is_multiple_of(2),
            _ => true,
        }
    }

    /// Runs in an empty folder, so that no harness finds an earlier trial's files.
    pub fn run(self, harness: Harness) -> Result<Outcome> {
        let scratch = target().join(format!("scratch-{}", std::process::id()));
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        fs::create_dir_all(&scratch)?;
        let outcome = match self {
            Self::Costs => harness.costs(&scratch).map(Outcome::Costs),
            Self::Changes => harness.changes(&scratch).map(Outcome::Changes),
            Self::Skew => harness.skew_ns(&scratch).map(Outcome::SkewNs),
            Self::Build => cargo::cold_build(harness, &scratch),
        };
        fs::remove_dir_all(scratch)?;
        outcome
    }
}
