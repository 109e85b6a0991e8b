//! What a history comes to, as it is saved under the key `history`.

use serde::{Deserialize, Serialize};

/// Of one row of one benchmark.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub name: String,
    /// The name, with whatever tells the row from the benchmark's others.
    pub label: String,
    /// From the first of `points` to the last.
    pub total: Option<Change>,
    pub steps: Vec<Step>,
    /// Whether a part of the total lies in no single commit.
    pub gradual: bool,
    /// That part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gradual_change: Option<Change>,
    /// How many commits follow the first of the range.
    pub commits: usize,
    pub points: Vec<Point>,
    /// The commits that were tried, and could not be measured.
    pub skipped: Vec<Skipped>,
}

/// As fractions: 0.01 is 1% slower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commit {
    #[serde(rename = "commit")]
    pub hash: String,
    pub subject: String,
    /// In the range, whose first commit has 0.
    pub place: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The first that was measured with the new cost.
    #[serde(flatten)]
    pub commit: Commit,
    pub change: Change,
    /// The last that was measured with the old cost. Any between the two could not be measured.
    pub after: Commit,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
}

/// As among the `functions` of a comparison.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub baseline: f64,
    pub candidate: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    #[serde(flatten)]
    pub commit: Commit,
    /// Since the first point.
    pub change: Change,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    #[serde(flatten)]
    pub commit: Commit,
    pub cause: String,
}
