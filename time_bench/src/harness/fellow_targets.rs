//! Cargo hands one `--save` path to every bench target. Each adds to what the earlier ones saved.
//!
//! A note in the profile's folder says which run of cargo saved to which file, and for which
//! targets. So a later run still replaces the file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::cargo_target::CargoTarget;
use crate::format::write_stderr;
use crate::model::{Key, Report};
use crate::sys::os::parent_process;
use crate::sys::setting::read_setting;

const NOTE: &str = ".time_bench-saved";
/// Holds the warnings of the first targets, for as long as none has had a row to save.
const UNSAVED: &str = ".time_bench-unsaved.json";

#[derive(Debug)]
pub(super) struct FellowTargets {
    note: PathBuf,
    /// The note once this target has saved: the run and the file, then a line for each target.
    noted: String,
    package: String,
    own_name: String,
    earlier: Option<Report>,
}

impl FellowTargets {
    /// `None` unless this program is a target of cargo's.
    pub fn find(saved_to: &Path) -> Option<Self> {
        let package = std::env::var("CARGO_PKG_NAME").ok()?;
        let executable = std::env::current_exe().ok()?;
        Self::of(&executable, package, &this_run_of_cargo()?, saved_to)
    }

    fn of(executable: &Path, package: String, run: &str, saved_to: &Path) -> Option<Self> {
        let CargoTarget { profile, name } = CargoTarget::of(executable)?;
        let (note, target) = (profile.join(NOTE), executable.to_str()?);
        let heading = format!("{run} {:?}\n", std::path::absolute(saved_to).ok()?);
        // A target that has saved before is being run again, by a script.
        let continued = std::fs::read_to_string(&note)
            .ok()
            .filter(|text| text.starts_with(&heading) && text.lines().all(|line| line != target));
        let earlier = continued.as_ref().and_then(|_| {
            let unsaved = Report::load(note.with_file_name(UNSAVED));
            unsaved.or_else(|_| Report::load(saved_to)).ok()
        });
        Some(Self {
            earlier,
            package,
            noted: format!("{}{target}\n", continued.unwrap_or(heading)),
            own_name: name,
            note,
        })
    }

    pub fn have_saved(&self) -> bool {
        (self.earlier.as_ref())
            .is_some_and(|all| !all.results().is_empty() || all.0.shards.is_some())
    }

    /// What the earlier targets saved, followed by `own`.
    pub fn joined_with(&self, own: &Report) -> Report {
        let (prefix, mut own) = (self.prefix_for(own), own.clone());
        own.0.prefix_names(&prefix);
        for row in &mut own.0.results {
            row.subject.target = Some(format!("{}/{}", self.package, self.own_name));
        }
        let Some(mut all) = self.earlier.clone() else {
            return own;
        };
        if let (Some(shards), Some(own)) = (&mut all.0.shards, &own.0.shards) {
            shards.benchmarks += own.benchmarks;
        }
        all.append(own);
        all
    }

    /// What sets the names of `own` apart, since rows of one name pass for repeats of one benchmark.
    fn prefix_for(&self, own: &Report) -> String {
        let ids = |report: &Report| {
            Vec::from_iter(report.results().iter().map(|row| Key::of_row(row).id()))
        };
        let taken = HashSet::<_>::from_iter(self.earlier.iter().flat_map(ids));
        let own_ids = ids(own);
        let mut prefix = String::new();
        for part in [&self.own_name, &self.package] {
            if own_ids
                .iter()
                .any(|id| taken.contains(&format!("{prefix}{id}")))
            {
                prefix = format!("{part}/{prefix}");
            }
        }
        prefix
    }

    /// Tells the next target that this one has measured `own`, and whether that is in the file.
    pub fn hand_on(&self, own: &Report, is_saved: bool) {
        let prefix = self.prefix_for(own);
        if !prefix.is_empty() {
            write_stderr(format_args!(
                "an earlier target has a benchmark of the same name, so in the file this one's \
                 names begin with {prefix}"
            ));
        }
        // An empty file holds no report, so the next target goes on to the saved one.
        let unsaved = match is_saved {
            true => String::new(),
            false => self.joined_with(own).to_json(),
        };
        let written = crate::sys::os::within_size_limit(&mut || {
            std::fs::write(self.note.with_file_name(UNSAVED), &unsaved)?;
            std::fs::write(&self.note, &self.noted)
        });
        if let Err(error) = written {
            let note = self.note.display();
            write_stderr(format_args!(
                "a later target would replace the file: {note}: {error}"
            ));
        }
    }
}

/// The parent's number and, since numbers repeat from one container to the next, when it began.
fn this_run_of_cargo() -> Option<String> {
    let parent = parent_process()?;
    let status = read_setting(&format!("/proc/{parent}/stat")).unwrap_or_default();
    // proc_pid_stat(5): the name in brackets is field 2, and the start is field 22.
    let after_name = status.rsplit(')').next()?;
    let began = after_name.split_whitespace().nth(19).unwrap_or_default();
    Some(format!("{parent}@{began}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Row;

    #[test]
    fn the_targets_of_one_run_share_the_file_and_the_next_run_replaces_it() {
        let folder = tempfile::tempdir().unwrap();
        let (deps, file) = (folder.path().join("deps"), folder.path().join("run.json"));
        std::fs::create_dir(&deps).unwrap();
        let save = |run, target, name: &str| {
            let fellows =
                FellowTargets::of(&deps.join(target), "tools".into(), run, &file).unwrap();
            let mut own = Report::new();
            own.0
                .results
                .push(Row::default().with(|own| own.subject.name = name.into()));
            let all = fellows.joined_with(&own);
            all.save(&file).unwrap();
            fellows.hand_on(&own, true);
            Vec::from_iter(all.results().iter().map(Row::name)).join(" ")
        };
        assert_eq!(save("7@1", "text-0a", "parse"), "parse");
        assert_eq!(save("7@1", "maths-0b", "sqrt"), "parse sqrt");
        assert_eq!(save("7@1", "json-0c", "parse"), "parse sqrt json/parse");
        let of_a_namesake = "parse sqrt json/parse tools/json/parse";
        assert_eq!(save("7@1", "json-0d", "parse"), of_a_namesake);
        assert_eq!(save("7@1", "text-0a", "parse"), "parse");
        assert_eq!(save("7@2", "maths-0b", "sqrt"), "sqrt");
    }
}
