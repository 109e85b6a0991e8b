//! `cargo bench` against an earlier build of the same target, in live turns.

mod store;

use std::time::Duration;

use super::driver::{Benchmark, Build, NEW};
use super::keeper::Keeper;
use super::options::Options;
use super::plans::Effort;
use super::versus::{Target, Versus};
use crate::analysis::gate::Gate;
use crate::analysis::grouped;
use crate::format::{Format, write_stderr};
use crate::model::{Error, ErrorKind, Kind, Report, Verdict, Warning};
use store::{Store, name_of_last_build};

/// Linking the same code in another order has moved a small loop by 18%.
const LAYOUT_REACH: f64 = 0.2;
/// Nobody asked for the comparison with the last build, so it does not dwell on a row.
const UNASKED_BUDGET: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Baselines<'a> {
    options: &'a Options,
    this_build: Build,
    store: Store,
}

impl<'a> Baselines<'a> {
    /// `None` where no copies are kept. Fails, before anything is measured, for an unknown name.
    pub fn open(options: &'a Options) -> Result<Option<Self>, Error> {
        let is_named = options.baseline.is_some() || options.save_baseline.is_some();
        match (Self::locate(options), &options.baseline) {
            (None, _) if is_named => Err(Error::usage("cannot find this program's own file")),
            (Some(found), Some(name)) if !found.store.path(name).is_file() => {
                let known = Some(found.store.baselines().join(", ")).filter(|all| !all.is_empty());
                Err(Error::usage(format!(
                    "this target has no baseline called {name} (it has {}); make one with --save-baseline",
                    known.as_deref().unwrap_or("none")
                )))
            }
            (found, _) => Ok(found.filter(|found| is_named || found.keeps_last())),
        }
    }

    fn locate(options: &'a Options) -> Option<Self> {
        let this_build = Build::at(&std::env::current_exe().ok()?).ok()?;
        let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
        Some(Self {
            options,
            store: Store::of(&this_build.executable, &package)?,
            this_build,
        })
    }

    /// Whether this target has a copy called `name`.
    pub fn has(options: &'a Options, name: &str) -> bool {
        Self::locate(options).is_some_and(|found| found.store.path(name).is_file())
    }

    fn keeps_last(&self) -> bool {
        self.store.is_cargos && !self.options.no_baseline
    }

    /// What the earlier build shows, to add to the report of `measured`, and the gate's outcome.
    pub fn compare(&self, measured: &[Benchmark]) -> (Option<Report>, Result<(), Error>) {
        let name = self.options.baseline.as_deref();
        let title = name.unwrap_or("the last build");
        let gate = Gate {
            threshold: self.options.fail_above,
            strict: false,
        };
        let copies = match name {
            // A gate must not pass because every benchmark was skipped.
            Some(_) if measured.is_empty() => Vec::new(),
            Some(name) => vec![(name.to_owned(), None)],
            None => self.last_builds_of(measured),
        };
        if copies.is_empty() {
            return (None, Ok(()));
        }
        match self.take_turns(copies, gate) {
            Ok(mut both) => {
                let judged = gate.apply(&mut both);
                (Some(self.changes_only(both, title, measured)), judged)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => (None, Ok(())),
            Err(error) => {
                let remedy =
                    name.map(|name| format!("; make it again with --save-baseline {name}"));
                let remedy = remedy.unwrap_or_default();
                let message = format!("not compared with {title}: {error}{remedy}");
                let mut note = Report::new();
                note.add_warnings([Warning::general(Kind::BaselineUnusable, &message)]);
                let blind = |_| Err(Error::usage(format!("the gate cannot judge: {message}")));
                (Some(note), gate.threshold.map_or(Ok(()), blind))
            }
        }
    }

    /// Each other build that last measured some of these benchmarks, with those that it is for.
    fn last_builds_of(&self, measured: &[Benchmark]) -> Vec<(String, Option<Vec<String>>)> {
        let is_wanted = self.keeps_last()
            && self.options.output == Format::Table
            && self.options.processes != Some(1);
        let Some(Ok(digest)) = is_wanted.then(|| self.this_build.digest()) else {
            return Vec::new();
        };
        let find = |id: &String| measured.iter().find(|benchmark| benchmark.id == *id);
        let is_cheap = |one: &Benchmark| one.is_sound() && !one.is_dear;
        let (last_builds, mut copies) = (self.store.last_builds(), Vec::new());
        let is_known = |id: &String| last_builds.iter().any(|(known, _)| known == id);
        let mut added = Vec::from_iter(measured.iter().map(|one| one.id.clone()));
        added.retain(|id| !is_known(id));
        for entries in grouped(&last_builds, |entry| &entry.1) {
            let mut ids = Vec::from_iter(entries.iter().map(|(id, _)| id.clone()));
            // One that was not measured may have been removed.
            ids.retain(|id| find(id).is_none_or(is_cheap));
            let copy = &entries[0].1;
            if *copy != name_of_last_build(&digest) && ids.iter().any(|id| find(id).is_some()) {
                ids.append(&mut added);
                copies.push((copy.clone(), Some(ids)));
            }
        }
        copies
    }

    fn take_turns(
        &self,
        copies: Vec<(String, Option<Vec<String>>)>,
        gate: Gate,
    ) -> Result<Report, Error> {
        let options = self.options;
        let mut targets = Vec::new();
        for (copy, only) in copies {
            let mut builds = [None, None];
            for (side, path) in [&self.store.path(&copy), &self.this_build.executable]
                .into_iter()
                .enumerate()
            {
                builds[side] = Some(Build {
                    name: std::env::args_os().next(),
                    ..Build::at(path)?.with(&options.for_child())
                });
            }
            targets.push(Target {
                name: String::new(),
                builds,
                only,
            });
        }
        let versus = Versus {
            effort: Effort {
                pairs: None,
                budget: options.budget,
                suspect_budget: options.baseline.is_none().then_some(UNASKED_BUDGET),
                no_turns: options.no_turns,
                gate,
            },
            timeout: options.timeout,
            shard: options.shard,
            quiet: options.quiet,
            ..Versus::default()
        };
        versus.measure(targets, &mut Keeper::new(None)?)
    }

    /// The comparisons, without the two sides' rows or what the run's own report says already.
    fn changes_only(&self, Report(both): Report, title: &str, measured: &[Benchmark]) -> Report {
        let is_named = self.options.baseline.is_some();
        let mut changes = Report::new();
        changes.set_context("compared with", title);
        for mut warning in both.warnings {
            let own = measured.iter().find(|one| Some(&*one.id) == warning.name());
            // The run has found that it fails anyway, or that it cannot be run twice.
            let is_known = own.is_some_and(|one| !one.is_sound());
            let has_failed = own.is_some_and(|one| !one.sides[NEW].notes.is_empty());
            let is_gated = self.options.fail_above.is_some();
            warning.kind = match warning.kind {
                Kind::Failed if !is_known || is_gated && !has_failed => Kind::Failed,
                // A gate on the saved run must see what it could not look at.
                kind if kind.is_shortfall() && is_named => Kind::NotCompared,
                kind if kind.is_gap() => Kind::BaselineUnusable,
                kind @ (Kind::WholeProcesses
                | Kind::StraddlesThreshold
                | Kind::SettingsDiffer
                | Kind::MeansDiffer) => {
                    changes.add_warnings([Warning { kind, ..warning }]);
                    continue;
                }
                _ => continue,
            };
            warning.message = format!("not compared with {title}: {}", warning.message);
            changes.add_warnings([warning]);
        }
        for found in &both.comparisons {
            let is_small = (found.change).is_some_and(|change| change.median.abs() < LAYOUT_REACH);
            if is_small && matches!(found.verdict, Verdict::Slower | Verdict::Faster) {
                let message = "a change this small may come from where the linker put the code; \
                    `time_bench versus --base REV` rules that out";
                let warning = Warning::about(&found.name, found.step, Kind::MayBeLayout, message);
                changes.add_warnings([warning]);
            }
        }
        (changes.0.comparisons, changes.0.added, changes.0.removed) =
            (both.comparisons, both.added, both.removed);
        changes
    }

    /// Keeps this build for later runs. `all` are its benchmarks, selected or not, if that is known.
    /// Only a copy that was asked for by name can fail.
    pub fn keep(&self, measured: &[Benchmark], all: &[String]) -> Result<(), Error> {
        if self.keeps_last()
            && let Err(error) = self.keep_as_last(measured, all)
        {
            write_stderr(format_args!(
                "note: cannot keep this build: {error}; --no-baseline stops trying"
            ));
        }
        if let Some(name) = &self.options.save_baseline {
            let path = self.store.path(name);
            let cannot =
                |e| Error::usage(format!("cannot keep this build as {}: {e}", path.display()));
            (self.store.keep(&self.this_build.executable, name)).map_err(cannot)?;
            write_stderr(format_args!("kept this build as the baseline {name}"));
        }
        Ok(())
    }

    fn keep_as_last(&self, measured: &[Benchmark], all: &[String]) -> std::io::Result<()> {
        let copy = name_of_last_build(&self.this_build.digest()?);
        let mut last_builds = self.store.last_builds();
        last_builds.retain(|(id, _)| all.is_empty() || all.contains(id));
        for benchmark in measured.iter().filter(|one| one.sides[NEW].first.is_some()) {
            match last_builds.iter_mut().find(|(id, _)| *id == benchmark.id) {
                // Its other steps and arms have not been compared yet.
                Some(_) if self.options.selection.takes_part_of(&benchmark.id) => {}
                Some(entry) => entry.1.clone_from(&copy),
                None => last_builds.push((benchmark.id.clone(), copy.clone())),
            }
        }
        if !last_builds.iter().any(|(_, own)| *own == copy) {
            return Ok(());
        }
        if !self.store.path(&copy).is_file() {
            self.store.keep(&self.this_build.executable, &copy)?;
        }
        self.store.set_last_builds(&last_builds)
    }
}
