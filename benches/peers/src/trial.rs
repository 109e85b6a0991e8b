//! What a harness is asked to do, and what comes of it.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::harness::Harness;
use crate::load::Load;
use crate::{cargo, target};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Trial {
    /// One job of ordinary code: measured twice, and compared after each edit
    Code,
    /// A regression that only a long run pays
    LongRun,
    /// The cost of one repeated input, against a plain loop's on fresh ones
    Fresh,
    /// The gap between two threads' starts
    Skew,
    /// A cold build
    Build,
}

/// How a second build differs from the first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    None,
    /// Code that never runs is added, which moves the rest.
    Layout,
    /// The job does this many percent more work.
    More(usize),
}

pub const EDITS: [Edit; 5] = [
    Edit::None,
    Edit::Layout,
    Edit::More(1),
    Edit::More(2),
    Edit::More(5),
];

/// The bytes of [`Edit::Layout`]. Their count shares no factor with that of the jobs, so that the
/// rounds go through every combination.
pub const PADDINGS: [usize; 4] = [48, 160, 1104, 2592];

/// What one round of a trial works on.
#[derive(Clone, Copy)]
pub struct Round {
    pub job: &'static str,
    pub padding: usize,
    pub edits: &'static [Edit],
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Code(Findings),
    LongRun(Change),
    Fresh { cost: Cost, true_ns: f64 },
    SkewNs(f64),
    Build { crates: usize, cpu_seconds: f64 },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub job: String,
    /// Of the job as it is, each from a run of its own.
    pub costs: Vec<Cost>,
    pub changes: Vec<(Edit, Change)>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    /// What the harness has its user go by: cycles, nanoseconds or instructions.
    pub figure: f64,
    pub interval: Option<[f64; 2]>,
    pub ns: Option<f64>,
    /// A second figure, which the harness gives for new input.
    pub untrained_ns: Option<f64>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Change {
    /// As a fraction of the old cost.
    pub estimate: f64,
    /// Whether the harness tells its user of a change. `None` if it gives no verdicts.
    pub is_reported: Option<bool>,
    /// Whether its statistical test found one, which it may still think too small to report.
    pub is_significant: Option<bool>,
    pub seconds: f64,
}

impl Edit {
    pub fn percent(self) -> usize {
        match self {
            Self::More(more) => 100 + more,
            Self::None | Self::Layout => 100,
        }
    }
}

impl Trial {
    pub fn is_due(self, harness: Harness, load: Load, round: usize) -> bool {
        use Harness::{Base, Divan, Gungraun, TimeBench, Zenbench};
        match self {
            Self::Code | Self::LongRun => true,
            // The others give no time for one build.
            Self::Fresh => !matches!(harness, Base | Gungraun),
            // The others have no way to run a benchmark on several threads.
            Self::Skew => matches!(harness, TimeBench | Divan | Zenbench),
            Self::Build => harness != Base && round == 0 && load == Load::Quiet,
        }
    }

    /// Runs in an empty folder, so that no harness finds an earlier trial's files.
    pub fn run(self, harness: Harness, round: usize) -> Result<Outcome> {
        let scratch = target().join(format!("scratch-{}", std::process::id()));
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        fs::create_dir_all(&scratch)?;
        let job = |jobs: &[&'static str]| jobs[round % jobs.len()];
        let findings = |job, edits| {
            let padding = PADDINGS[round % PADDINGS.len()];
            harness.findings(
                &scratch,
                Round {
                    job,
                    padding,
                    edits,
                },
            )
        };
        let outcome = match self {
            Self::Code => findings(job(&work::JOBS), &EDITS).map(Outcome::Code),
            Self::LongRun => findings(job(&work::LONG_RUN_JOBS), &[Edit::More(20)])
                .map(|found| Outcome::LongRun(found.changes[0].1)),
            Self::Fresh => {
                let job = job(&work::LEARNED_JOBS);
                findings(job, &[Edit::None]).map(|found| Outcome::Fresh {
                    cost: found.costs[0],
                    true_ns: plain_loop_ns(&job.replace("learned", "fresh")),
                })
            }
            Self::Skew => harness.skew_ns(&scratch).map(Outcome::SkewNs),
            Self::Build => cargo::cold_build(harness, &scratch),
        };
        fs::remove_dir_all(scratch)?;
        outcome
    }
}

/// The quickest of three loops, since a noisy moment would only widen the gap to a repeated input.
fn plain_loop_ns(name: &str) -> f64 {
    const CALLS: u32 = 20_000;
    let (mut job, mut least_ns) = (work::job(name, 100), f64::MAX);
    for _ in 0..3 {
        let began = Instant::now();
        for _ in 0..CALLS {
            std::hint::black_box(job());
        }
        least_ns = least_ns.min(began.elapsed().as_nanos() as f64 / f64::from(CALLS));
    }
    least_ns
}
