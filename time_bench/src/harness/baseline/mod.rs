//! `cargo bench` against an earlier build of the same target, in live turns.

mod store;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::build::Build;
use super::keeper::Keeper;
use super::options::Options;
use super::versus::{Target, Versus};
use crate::analysis::gate::Gate;
use crate::format::{Format, write_stderr};
use crate::model::{Error, ErrorKind, Kind, Report, Verdict, Warning};
use crate::sys::signal::interrupted;
use store::Store;

/// Linking the same code in another order has moved a small loop by 18%.
const LAYOUT_REACH: f64 = 0.2;
/// Nobody asked for the comparison with the last build, so it does not dwell on a row.
const UNASKED_BUDGET: Duration = Duration::from_secs(2);
const LAST: &str = "";

#[derive(Debug)]
pub(super) struct Baselines<'a> {
    options: &'a Options,
    executable: PathBuf,
    store: Store,
}

impl<'a> Baselines<'a> {
    /// `None` where no copies are kept. Fails, before anything is measured, for an unknown name.
    pub fn open(options: &'a Options) -> Result<Option<Self>, Error> {
        let found = Self::locate(options);
        let is_named = options.baseline.is_some() || options.save_baseline.is_some();
        let Some(baselines) = found.filter(|found| is_named || found.store.is_cargos) else {
            return if is_named {
                Err(Error::usage("cannot find this program's own file"))
            } else {
                Ok(None)
            };
        };
        match &options.baseline {
            Some(name) if !baselines.store.path(name).is_file() => {
                let known =
                    Some(baselines.store.names().join(", ")).filter(|names| !names.is_empty());
                Err(Error::usage(format!(
                    "this target has no baseline called {name} (it has {}); make one with --save-baseline",
                    known.as_deref().unwrap_or("none")
                )))
            }
            _ => Ok(Some(baselines)),
        }
    }

    fn locate(options: &'a Options) -> Option<Self> {
        let executable = std::env::current_exe().ok()?;
        let store = Store::of(
            &executable,
            &std::env::var("CARGO_PKG_NAME").unwrap_or_default(),
        )?;
        Some(Self {
            options,
            executable,
            store,
        })
    }

    /// Whether this target has a copy called `name`.
    pub fn has(options: &'a Options, name: &str) -> bool {
        Self::locate(options).is_some_and(|found| found.store.path(name).is_file())
    }

    /// What the earlier build shows, to add to the run's report, and the gate's outcome. `took` is
    /// how long this build's own run took. The `unrepeatable` benchmarks are compared only if asked.
    pub fn compare(
        &self,
        took: Duration,
        unrepeatable: Vec<String>,
    ) -> (Option<Report>, Result<(), Error>) {
        let name = match &self.options.baseline {
            Some(name) => name,
            None if self.wants_last() => LAST,
            None => return (None, Ok(())),
        };
        // Failing that, it only makes room a little sooner.
        let _ = self.store.mark_used(name);
        let title = if name == LAST { "the last build" } else { name };
        let gate = Gate {
            threshold: self.options.fail_above,
            strict: false,
        };
        let left_out = if name == LAST {
            unrepeatable
        } else {
            Vec::new()
        };
        match self.take_turns(name, gate, took, left_out) {
            Ok(mut both) => {
                let judged = gate.apply(&mut both);
                (Some(changes_only(both, title, name != LAST)), judged)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => (None, Ok(())),
            Err(error) => {
                let mut note = Report::new();
                let message = format!("not compared with {title}: {error}");
                note.warn(None, Kind::BaselineUnusable.name(), &message);
                let cannot_judge =
                    |_| Err(Error::usage(format!("the gate cannot judge: {message}")));
                (Some(note), gate.threshold.map_or(Ok(()), cannot_judge))
            }
        }
    }

    /// Keeps this build for later runs. Only a copy that was asked for by name can fail.
    pub fn keep(&self) -> Result<(), Error> {
        if interrupted() {
            return Ok(());
        }
        if self.keeps_last()
            && self.last_differs() != Some(false)
            && let Err(error) = self.keep_as(LAST)
        {
            write_stderr(format_args!("note: {error}; --no-baseline stops trying"));
        }
        if let Some(name) = &self.options.save_baseline {
            self.keep_as(name)?;
            write_stderr(format_args!("kept this build as the baseline {name}"));
        }
        Ok(())
    }

    fn keep_as(&self, name: &str) -> Result<(), Error> {
        let removed = self.store.keep(&self.executable, name).map_err(|error| {
            Error::usage(format!(
                "cannot keep this build as {}: {error}",
                self.store.path(name).display()
            ))
        })?;
        for path in removed {
            write_stderr(format_args!(
                "note: removed {} to make room",
                path.display()
            ));
        }
        Ok(())
    }

    fn keeps_last(&self) -> bool {
        self.store.is_cargos && !self.options.no_baseline
    }

    fn wants_last(&self) -> bool {
        self.keeps_last()
            && self.options.output == Format::Table
            && self.options.processes != Some(1)
            && self.last_differs() == Some(true)
    }

    fn last_differs(&self) -> Option<bool> {
        Some(fs::read(self.store.path(LAST)).ok()? != fs::read(&self.executable).ok()?)
    }

    fn take_turns(
        &self,
        name: &str,
        gate: Gate,
        took: Duration,
        left_out: Vec<String>,
    ) -> Result<Report, Error> {
        let build = |path: &Path| {
            Ok::<_, Error>(Some(Build {
                name: std::env::args_os().next(),
                ..Build::at(path)?
            }))
        };
        let builds = [build(&self.store.path(name))?, build(&self.executable)?];
        let versus = Versus {
            arguments: self.options.for_child(),
            suspect_budget: (name == LAST).then_some(UNASKED_BUDGET),
            patience: Some(Duration::from_secs(3) + 10 * took),
            timeout: self.options.timeout,
            shard: self.options.shard,
            gate,
            left_out,
            quiet: self.options.quiet,
            ..Versus::default()
        };
        versus.measure(
            vec![Target {
                name: String::new(),
                builds,
            }],
            &mut Keeper::new(None)?,
        )
    }
}

/// The comparisons, without the two sides' rows or what the run's own report says already.
fn changes_only(Report(both): Report, title: &str, is_named: bool) -> Report {
    const OF_COMPARISONS: [Kind; 5] = [
        Kind::MethodDiffers,
        Kind::WholeProcesses,
        Kind::StraddlesThreshold,
        Kind::SettingsDiffer,
        Kind::MeansDiffer,
    ];
    let mut changes = Report::new();
    changes.set_context("compared with", title);
    for warning in both.warnings {
        // A side that fails here is no failure of the run's own.
        if warning.kind.is_gap() {
            // A gate on the saved run must see what it could not look at.
            let hides_change =
                is_named && !matches!(warning.kind, Kind::Skipped | Kind::BaselineIncomplete);
            let kind = if hides_change {
                Kind::NotCompared
            } else {
                Kind::BaselineUnusable
            };
            let message = format!("not compared with {title}: {}", warning.message);
            changes.add_warnings([Warning {
                kind,
                message,
                ..warning
            }]);
        } else if OF_COMPARISONS.contains(&warning.kind) {
            changes.add_warnings([warning]);
        }
    }
    for found in &both.comparisons {
        let is_small = found
            .change
            .is_some_and(|change| change.median.abs() < LAYOUT_REACH);
        if is_small && matches!(found.verdict, Verdict::Slower | Verdict::Faster) {
            let message = "a change this small may come from where the linker put the code; \
                `time_bench versus --base REV` rules that out";
            changes.add_warnings([Warning::about(
                &found.name,
                found.step,
                Kind::MayBeLayout,
                message,
            )]);
        }
    }
    (changes.0.comparisons, changes.0.added, changes.0.removed) =
        (both.comparisons, both.added, both.removed);
    changes
}
