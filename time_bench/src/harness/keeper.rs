//! Keeps what has finished on disk while a run goes on.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::fellow_targets::FellowTargets;
use crate::format::destination::Destination;
use crate::format::write_stderr;
use crate::model::{Error, Report, Warning};

/// Saving may take about this long, and this share of the run, however large the report grows.
const SAVING_TIME: Duration = Duration::from_millis(500);
const SAVING_SHARE: f64 = 0.05;

#[derive(Debug)]
pub(crate) struct Keeper {
    path: Option<PathBuf>,
    /// Whether it leads to a plain file. A pipe cannot be written twice.
    is_replaceable: bool,
    fellows: Option<FellowTargets>,
    began: Instant,
    spent: Duration,
}

impl Keeper {
    pub fn new(path: Option<&Path>) -> Result<Self, Error> {
        path.map(Report::check_save_path).transpose()?;
        let file = path.filter(|path| matches!(Destination::of(path), Ok(Destination::File(_))));
        Ok(Self {
            path: path.map(Path::to_owned),
            is_replaceable: file.is_some(),
            fellows: file.and_then(FellowTargets::find),
            began: Instant::now(),
            spent: Duration::ZERO,
        })
    }

    /// Saves the run so far, marked as incomplete, in case the process is killed or crashes.
    pub fn checkpoint(&mut self, so_far: &dyn Fn() -> Report) {
        let began = Instant::now();
        let is_due = self.spent < SAVING_TIME + self.began.elapsed().mul_f64(SAVING_SHARE);
        let Some(path) = self.path.as_ref().filter(|_| self.is_replaceable && is_due) else {
            return;
        };
        let mut report = so_far();
        if !report.results().is_empty() {
            report.add_warnings([Warning::cut_short()]);
            // The last save meets the same error, and reports it.
            let _ = self.save(&report, path);
        }
        self.spent += began.elapsed();
    }

    fn save(&self, own: &Report, path: &Path) -> Result<(), Error> {
        match &self.fellows {
            Some(fellows) => fellows.joined_with(own).save(path),
            None => own.save(path),
        }
    }

    /// A run without results leaves an earlier file as it was.
    pub fn finish(self, report: &Report) -> Result<(), Error> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        // Cargo changes folder, and hands one path to every target, so say what went where.
        let shown = std::path::absolute(path).unwrap_or(path.into());
        let rows = report.results().len();
        // An empty shard still has to show that it ran, and a gate has to see what was skipped.
        let is_due = rows > 0
            || report.0.shards.is_some()
            || self.fellows.as_ref().is_some_and(FellowTargets::have_saved);
        if is_due {
            self.save(report, path)?;
            write_stderr(format_args!("saved {rows} rows to {}", shown.display()));
        } else {
            write_stderr(format_args!("nothing to save to {}", shown.display()));
        }
        if let Some(fellows) = &self.fellows {
            fellows.hand_on(report, is_due);
        }
        Ok(())
    }
}
