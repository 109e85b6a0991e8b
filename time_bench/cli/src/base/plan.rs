//! Decides what one side's copy of the sources should hold.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use time_bench::Error;

use super::files::{AtPath, children};
use super::git::ignored_paths;
use super::relocate::Relocation;

#[derive(Clone)]
pub enum Entry {
    Folder,
    CopyOf(PathBuf),
    Text(Vec<u8>),
    /// A link among the sources, and where it points.
    Link(PathBuf),
    /// A file or folder that git ignores, which is lent to the copy apart from the rest.
    Ignored(PathBuf),
}

impl Entry {
    /// Of a file that can be read.
    pub fn contents(&self) -> Option<Vec<u8>> {
        match self {
            Self::CopyOf(path) => fs::read(path).ok(),
            Self::Text(contents) => Some(contents.clone()),
            _ => None,
        }
    }
}

/// By path within the copy. A folder comes before what it holds.
#[derive(Clone, Default)]
pub struct Plan(pub BTreeMap<PathBuf, Entry>);

impl Plan {
    /// The files under `source`, which is the working tree or a checkout. `workspace` is the
    /// cargo workspace's folder within it.
    pub fn of(source: &Path, workspace: &Path, relocation: &Relocation) -> Result<Self, Error> {
        let workspace = source.join(workspace);
        let mut plan = Self::default();
        let mut ignored = HashSet::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            let source_folder = source.join(&folder);
            if source_folder.join(".git").exists() {
                ignored.extend(ignored_paths(&source_folder)?);
            }
            for path in children(&source_folder)? {
                // Cargo writes the lock file, so nothing on the way to it may be a link.
                let leads_to_lock = workspace.join("Cargo.lock").starts_with(&path);
                let is_build_output =
                    path == workspace.join("target") || path.join("CACHEDIR.TAG").exists();
                if path.ends_with(".git") || (is_build_output && !leads_to_lock) {
                    continue;
                }
                let place = folder.join(path.file_name().unwrap_or_default());
                let entry = if ignored.contains(&path) && !leads_to_lock {
                    Some(Entry::Ignored(path))
                } else {
                    entry_for(path, &folder, relocation)?
                };
                if matches!(entry, Some(Entry::Folder)) {
                    pending.push(place.clone());
                }
                plan.0.extend(entry.map(|entry| (place, entry)));
            }
        }
        Ok(plan)
    }

    pub fn add(&mut self, place: PathBuf, entry: Entry) {
        for folder in place.ancestors().skip(1) {
            if folder != Path::new("") {
                self.0.insert(folder.to_owned(), Entry::Folder);
            }
        }
        self.0.insert(place, entry);
    }

    /// `place`, and all that it holds.
    pub fn under<'a>(&'a self, place: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        let onwards = self.0.range(place.to_owned()..);
        onwards.take_while(move |(other, _)| other.starts_with(place))
    }

    /// Each place that git ignores, with the user's path.
    pub fn ignored(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.0.iter().filter_map(|(place, entry)| match entry {
            Entry::Ignored(source) => Some((place, source)),
            _ => None,
        })
    }

    /// `place` if it is planned, or else the ignored folder that may hold it.
    pub fn holder_of(&self, place: &Path) -> Option<PathBuf> {
        let holds = |above: &&Path| match self.0.get(*above) {
            Some(entry) => *above == place || matches!(entry, Entry::Ignored(_)),
            None => false,
        };
        place.ancestors().find(holds).map(Path::to_owned)
    }
}

/// `None` for sockets and the like.
fn entry_for(
    path: PathBuf,
    folder: &Path,
    relocation: &Relocation,
) -> Result<Option<Entry>, Error> {
    let kind = path.symlink_metadata().at(&path)?.file_type();
    if path.ends_with("Cargo.lock") && path.is_file() {
        return Ok(Some(Entry::CopyOf(path)));
    }
    if path.ends_with("Cargo.toml")
        && let Ok(text) = fs::read_to_string(&path)
        && let Some(moved) = relocation.manifest(folder, &text)
    {
        return Ok(Some(Entry::Text(moved.into_bytes())));
    }
    Ok(if kind.is_symlink() {
        let target = path.read_link().at(&path)?;
        let moved = relocation.path(folder, &target);
        Some(Entry::Link(moved.unwrap_or(target)))
    } else if kind.is_dir() {
        Some(Entry::Folder)
    } else {
        kind.is_file().then_some(Entry::CopyOf(path))
    })
}
