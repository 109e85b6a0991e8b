//! Copies of a bench target's earlier builds, under cargo's target folder.
//!
//! A named baseline stays until it is saved again. A last build stays for as long as some benchmark
//! was last measured with it, so a filtered run loses nothing of the others.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::needs::{self, Need};
use crate::harness::cargo_target::CargoTarget;
use crate::model::sort_by;
use crate::sys::os::within_size_limit;

/// For the last builds of all targets of one profile together. The oldest make room.
const MAX_COPIES: usize = 64;
const MAX_BYTES: u64 = 2 << 30;

/// No baseline's name has any of these.
const LAST_BUILD: char = '~';
const INDEX: &str = "=last";
/// Ends the name of the list of what a copy needs.
const NEEDS: &str = "=needs";

#[derive(Debug)]
pub(super) struct Store {
    folder: PathBuf,
    /// What the names of this target's copies begin with.
    prefix: String,
    /// Whether cargo built the program, and so will replace it with the next build.
    pub is_cargos: bool,
}

/// For each benchmark, the name of the copy that last measured it.
pub(super) type LastBuilds = Vec<(String, String)>;

pub(super) fn name_of_last_build(digest: &str) -> String {
    format!("{LAST_BUILD}{digest}")
}

impl Store {
    pub fn of(executable: &Path, package: &str) -> Option<Self> {
        let target = CargoTarget::of(executable);
        let (home, name) = match &target {
            Some(target) => (target.profile.as_path(), target.name.as_str().into()),
            None => (
                executable.parent()?,
                executable.file_stem()?.to_string_lossy(),
            ),
        };
        Some(Self {
            folder: home.join("time_bench_baselines"),
            prefix: format!("{package}-{name}@"),
            is_cargos: target.is_some(),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder
            .join(format!("{}{}", self.prefix, name.replace('/', "%")))
    }

    /// Of this target's files, sorted.
    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let file = file.file_name().to_string_lossy().replace('%', "/");
            names.extend(file.strip_prefix(&self.prefix).map(str::to_owned));
        }
        sort_by(&mut names, &Ord::cmp);
        names
    }

    pub fn baselines(&self) -> Vec<String> {
        let mut names = self.names();
        names.retain(|name| !is_last_build(name) && !name.contains('='));
        names
    }

    /// Replaces the copy whole or not at all.
    pub fn keep(&self, executable: &Path, name: &str) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // One that a kill leaves behind passes for a last build, and goes like any other.
        let draft = self.path(&name_of_last_build(&std::process::id().to_string()));
        let copied = within_size_limit(&mut || fs::copy(executable, &draft).map(drop));
        let kept = copied.and_then(|()| fs::rename(&draft, self.path(name)));
        if kept.is_err() {
            let _ = fs::remove_file(&draft);
        }
        kept
    }

    /// Notes what the copy called `name` needs of the rest of the build, as that is now.
    pub fn keep_needs(
        &self,
        executable: &Path,
        name: &str,
        starts_programs: bool,
    ) -> io::Result<()> {
        // A filtered run of the same build must not forget what a fuller one found.
        let starts_programs = starts_programs || self.needs(name).iter().any(|need| need.is_tool);
        let profile = self.folder.parent().filter(|_| self.is_cargos);
        let needs = profile.map(|profile| needs::of(executable, profile, starts_programs));
        let lines = String::from_iter(needs.iter().flatten().map(Need::line));
        let path = self.path(&format!("{name}{NEEDS}"));
        match lines.is_empty() && !path.exists() {
            true => Ok(()),
            false => within_size_limit(&mut || fs::write(&path, &lines)),
        }
    }

    /// What the copy called `name` needs, and would no longer get.
    pub fn changed_needs(&self, name: &str) -> Vec<Need> {
        Vec::from_iter(self.needs(name).into_iter().filter(Need::has_changed))
    }

    fn needs(&self, name: &str) -> Vec<Need> {
        let lines = fs::read_to_string(self.path(&format!("{name}{NEEDS}"))).unwrap_or_default();
        Vec::from_iter(lines.lines().filter_map(Need::from_line))
    }

    /// Those whose copy is still there.
    pub fn last_builds(&self) -> LastBuilds {
        let index = fs::read_to_string(self.path(INDEX)).unwrap_or_default();
        let entries = index.lines().filter_map(|line| line.split_once(' '));
        let entries = entries.filter(|(copy, _)| self.path(copy).is_file());
        Vec::from_iter(entries.map(|(copy, id)| (id.to_owned(), copy.to_owned())))
    }

    /// Also removes the copies that are no longer needed.
    pub fn set_last_builds(&self, last_builds: &LastBuilds) -> io::Result<()> {
        let lines = last_builds
            .iter()
            .map(|(id, copy)| format!("{copy} {id}\n"));
        let index = String::from_iter(lines);
        within_size_limit(&mut || fs::write(self.path(INDEX), &index))?;
        for name in self.names() {
            if is_last_build(&name) && !last_builds.iter().any(|(_, copy)| name.starts_with(copy)) {
                fs::remove_file(self.path(&name))?;
            }
        }
        self.trim(MAX_COPIES, MAX_BYTES)
    }

    fn trim(&self, most_copies: usize, most_bytes: u64) -> io::Result<()> {
        let mut copies = Vec::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.rsplit('@').next().is_some_and(is_last_build) && !name.ends_with(NEEDS) {
                let facts = file.metadata()?;
                copies.push((facts.modified()?, facts.len(), file.path()));
            }
        }
        sort_by(&mut copies, &|a, b| b.0.cmp(&a.0));
        let mut bytes = 0;
        for (newer, (_, size, path)) in copies.into_iter().enumerate() {
            bytes += size;
            if newer > 0 && (newer >= most_copies || bytes > most_bytes) {
                fs::remove_file(&path)?;
            }
        }
        Ok(())
    }
}

/// A baseline's name has at least one character.
fn is_last_build(name: &str) -> bool {
    name.chars().next().is_none_or(|first| first == LAST_BUILD)
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_targets_copies_are_beside_its_profiles_others() {
        let store = Store::of(Path::new("/t/release/deps/my-bench-0a"), "pack").unwrap();
        let expected = Path::new("/t/release/time_bench_baselines/pack-my-bench@fix%it");
        assert_eq!(store.path("fix/it"), expected);
        assert!(!Store::of(Path::new("/bin/my-bench"), "").unwrap().is_cargos);
    }

    #[test]
    fn the_oldest_last_builds_make_room_and_no_baseline_does() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("program");
        fs::write(&program, [0; 100]).unwrap();
        let store = Store::of(&program, "").unwrap();
        for (age, name) in [(50, "a"), (40, "b"), (30, "~1"), (20, "~2"), (10, "~3")] {
            store.keep(&program, name).unwrap();
            let then = SystemTime::now() - Duration::from_secs(age);
            let copy = File::open(store.path(name)).unwrap();
            copy.set_modified(then).unwrap();
        }
        store.trim(2, 1000).unwrap();
        assert_eq!(store.names(), ["a", "b", "~2", "~3"]);
        store.trim(2, 50).unwrap();
        assert_eq!(store.names(), ["a", "b", "~3"]);
        store.set_last_builds(&Vec::new()).unwrap();
        assert_eq!(store.names(), [INDEX, "a", "b"]);
    }
}
