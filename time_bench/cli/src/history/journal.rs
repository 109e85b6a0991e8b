//! Keeps all that has been measured, so that a later call costs only what is new.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use time_bench::internal::comparison_label;
use time_bench::{Error, Report};

use super::findings::{Change, Function};
use crate::base::{AtPath, Bound, Fault, digest, mark_as_used, trim};

/// Each set of benchmarks and flags has a journal of its own.
const BOUND: Bound = Bound {
    folders: 16,
    bytes: 2 << 30,
};
const LINES: &str = "journal";

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Benchmark {
    pub target: String,
    pub id: String,
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// The benchmarks of the working tree that has this digest.
    Suite(String, Vec<Benchmark>),
    Fault {
        benchmark: Benchmark,
        commit: String,
        fault: Fault,
    },
    Measured(Measured),
}

#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub benchmark: Benchmark,
    /// The old and the new one.
    pub commits: [String; 2],
    /// The threshold that decided when it had had enough.
    pub threshold: Option<f64>,
    pub is_explained: bool,
    pub rows: Vec<Row>,
    /// The file of its whole report.
    pub report: String,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    #[serde(default)]
    pub label: String,
    pub change: Option<Change>,
    #[serde(default)]
    pub functions: Vec<Function>,
}

pub struct Journal {
    pub entries: Vec<Entry>,
    folder: PathBuf,
}

impl Journal {
    /// `key` stands for all that the results depend on, apart from the commits.
    pub fn open(cache: &Path, key: &str) -> Result<Self, Error> {
        let all = cache.join("histories");
        let folder = all.join(key);
        mark_as_used(&folder)?;
        trim(&all, &BOUND)?;
        mark_as_used(&folder)?;
        let lines = fs::read_to_string(folder.join(LINES)).unwrap_or_default();
        // A run that was killed may have left half a line.
        let entries = lines
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok());
        Ok(Self {
            entries: entries.collect(),
            folder,
        })
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), Error> {
        let path = self.folder.join(LINES);
        let line = format!("\n{}", serde_json::to_string(&entry).at(&path)?);
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .at(&path)?;
        self.entries.push(entry);
        Ok(())
    }

    /// Gives the name of its file, and its rows.
    pub fn keep(&self, report: &Report) -> Result<(String, Vec<Row>), Error> {
        #[derive(Deserialize)]
        struct Saved {
            comparisons: Vec<Row>,
        }
        let json = report.to_json();
        let name = format!("{}.json", digest(&json));
        let path = self.folder.join(&name);
        let mut rows = serde_json::from_str::<Saved>(&json).at(&path)?.comparisons;
        for (row, comparison) in rows.iter_mut().zip(report.comparisons()) {
            row.label = comparison_label(comparison);
            row.change = row.change.filter(|_| comparison.enough_data());
        }
        fs::write(&path, json).at(&path)?;
        Ok((name, rows))
    }

    pub fn report_of(&self, measured: &Measured) -> Result<Report, Error> {
        Report::load(self.folder.join(&measured.report))
    }
}
