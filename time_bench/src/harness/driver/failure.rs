//! Why a process gave no samples.

use std::time::Duration;

use crate::model::{Error, Kind};

pub(crate) const TWINS: &str = "another benchmark has the same name and step";

/// What went wrong with one benchmark in one process.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub kind: FailureKind,
    pub cause: String,
    pub reached: Reached,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FailureKind {
    /// It returned an error, panicked on any thread, or ended the process.
    Failed,
    Hung,
    Skipped,
    /// The process went through its suite without meeting it.
    Missing,
}

impl Failure {
    /// The kind of warning that stands for the results that are missing.
    pub fn gap(&self) -> Kind {
        match self.kind {
            FailureKind::Skipped => Kind::Skipped,
            _ => Kind::Failed,
        }
    }
}

/// How far a process has got with the benchmark that it was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reached {
    /// It is still in the program's own set-up.
    Program,
    SetUp,
    Sampling,
}

#[derive(Debug)]
pub(crate) enum Stop {
    Failure(Failure),
    /// The whole run must end.
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(crate) fn overran(timeout: Duration) -> String {
    let timeout = humantime::format_duration(Duration::from_millis(timeout.as_millis() as u64));
    format!("it did not finish within {timeout}; if it is only slow, give a longer --timeout")
}
