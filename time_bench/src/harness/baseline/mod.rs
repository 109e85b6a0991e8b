//! `cargo bench` against an earlier build of the same target, in live turns.

mod changes;
mod needs;
mod store;

use std::time::Duration;

use super::driver::{Benchmark, Build, NEW};
use super::files::digest;
use super::keeper::Keeper;
use super::options::Options;
use super::plans::Effort;
use super::versus::{Target, Versus};
use crate::analysis::gate::Gate;
use crate::analysis::grouped;
use crate::format::{Format, write_stderr};
use crate::model::{Error, ErrorKind, Kind, Report, Warning};
use changes::changes_only;
use store::{Store, name_of_last_build};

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

    /// What the earlier build shows, to add to `own_report` of `measured`, and the gate's outcome.
    pub fn compare(
        &self,
        own_report: &Report,
        measured: &[Benchmark],
    ) -> (Option<Report>, Result<(), Error>) {
        let name = self.options.baseline.as_deref();
        let title = name.unwrap_or("the last build");
        let gate = self.options.gate;
        let copies = match name {
            // A gate must not pass because every benchmark was skipped.
            Some(_) if measured.is_empty() => Vec::new(),
            Some(name) => vec![(name.to_owned(), None)],
            None => self.last_builds_of(measured),
        };
        if copies.is_empty() {
            return (None, Ok(()));
        }
        match self.take_turns(copies, gate, measured) {
            Ok(mut both) => {
                let judged = gate.apply(&mut both);
                (
                    Some(changes_only(
                        both,
                        own_report,
                        measured,
                        self.options,
                        title,
                    )),
                    judged,
                )
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => (None, Ok(())),
            Err(error) => {
                let message = format!("not compared with {title}: {error}");
                let mut note = Report::new();
                note.add_warnings([Warning::general(Kind::BaselineIncomplete, &message)]);
                let judged = match gate.has_threshold() {
                    true => Err(Error::usage(format!("the gate cannot judge: {message}"))),
                    false => Ok(()),
                };
                (Some(note), judged)
            }
        }
    }

    /// Each other build that last measured some of these benchmarks, with those that it is for.
    fn last_builds_of(&self, measured: &[Benchmark]) -> Vec<(String, Option<Vec<String>>)> {
        let is_wanted = self.keeps_last()
            && self.options.output == Format::Table
            && self.options.processes != Some(1);
        let Some(Ok(digest)) = is_wanted.then(|| digest(&self.this_build.executable)) else {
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

    /// Takes out of `only` the benchmarks for which `copy` would run code that has changed since,
    /// with a warning for each. Fails if that holds for all.
    fn leave_out_todays_code(
        &self,
        copy: &str,
        only: &mut Option<Vec<String>>,
        measured: &[Benchmark],
    ) -> Result<Vec<Warning>, Error> {
        let mut warnings = Vec::new();
        for need in self.store.changed_needs(copy) {
            let cause = format!(
                "its copy would use today's {}, which has changed; `time_bench versus --base REV` \
                 builds all of the old code",
                need.path.display()
            );
            // Windows does not tell which benchmarks start programs.
            if !need.is_tool || cfg!(windows) || measured.iter().all(starts_programs) {
                return Err(Error::usage(cause));
            }
            for benchmark in measured.iter().filter(|one| starts_programs(one)) {
                let all = || measured.iter().map(|one| one.id.clone()).collect();
                only.get_or_insert_with(all)
                    .retain(|id| *id != benchmark.id);
                warnings.extend(benchmark.about_each_row(Kind::NotCompared, &cause));
            }
        }
        Ok(warnings)
    }

    fn take_turns(
        &self,
        copies: Vec<(String, Option<Vec<String>>)>,
        gate: Gate,
        measured: &[Benchmark],
    ) -> Result<Report, Error> {
        let options = self.options;
        let (mut targets, mut preface) = (Vec::new(), Report::new());
        for (copy, mut only) in copies {
            preface.add_warnings(self.leave_out_todays_code(&copy, &mut only, measured)?);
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
            preface,
            ..Versus::default()
        };
        let measured = versus.measure(targets, &mut Keeper::new(None)?);
        measured.map_err(|error| match &options.baseline {
            Some(name) if error.kind() != ErrorKind::Interrupted => Error::usage(format!(
                "{error}; make it again with --save-baseline {name}"
            )),
            _ => error,
        })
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
            self.keep_as(name, measured).map_err(cannot)?;
            write_stderr(format_args!("kept this build as the baseline {name}"));
        }
        Ok(())
    }

    fn keep_as(&self, name: &str, measured: &[Benchmark]) -> std::io::Result<()> {
        let executable = &self.this_build.executable;
        // A baseline may later be asked about benchmarks that this run left out.
        let may_start =
            measured.iter().any(starts_programs) || self.options.save_baseline.is_some();
        self.store.keep(executable, name)?;
        self.store
            .keep_needs(executable, name, may_start && !cfg!(windows))
    }

    fn keep_as_last(&self, measured: &[Benchmark], all: &[String]) -> std::io::Result<()> {
        let copy = name_of_last_build(&digest(&self.this_build.executable)?);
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
        self.keep_as(&copy, measured)?;
        self.store.set_last_builds(&last_builds)
    }
}

fn starts_programs(benchmark: &Benchmark) -> bool {
    (benchmark.sides[NEW].first.as_ref()).is_some_and(|first| first.starts_programs)
}
