//! What the two builds share or differ in besides their own code, since that bears on a verdict.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use time_bench::Error;

use super::build::Build;
use super::files::{AtPath, read_toml};
use super::git::Repository;
use super::side::Side;

/// Cargo and rustup read these from the user's folder and its parents, for both sides.
const SETTINGS: [&str; 4] = [
    ".cargo/config.toml",
    ".cargo/config",
    "rust-toolchain.toml",
    "rust-toolchain",
];

/// The files of settings that the branch changes.
pub fn other_settings(
    repository: &Repository,
    current_folder: &Path,
    base: &Path,
) -> Result<Vec<PathBuf>, Error> {
    let inside = current_folder.strip_prefix(&repository.root);
    let mut changed = Vec::new();
    for folder in inside.at(current_folder)?.ancestors() {
        for path in SETTINGS.map(|name| folder.join(name)) {
            let old = fs::read(base.join(&path)).ok();
            let new = fs::read(repository.root.join(&path)).ok();
            if old != new && (old.is_some() || repository.tracks(&path)?) {
                changed.push(path);
            }
        }
    }
    Ok(changed)
}

pub fn profiles_differ(old: &Side, new: &Side) -> Result<bool, Error> {
    let old = read_toml(&old.workspace().join("Cargo.toml"))?;
    let new = read_toml(&new.workspace().join("Cargo.toml"))?;
    Ok(old.get("profile") != new.get("profile"))
}

/// The folders of a build's path dependencies.
fn folders_of(build: &Build) -> BTreeSet<PathBuf> {
    let by_path = (build.artifacts.iter()).filter(|one| one.package_id.repr.starts_with("path+"));
    let manifests = by_path.filter_map(|artifact| artifact.manifest_path.canonicalize().ok());
    manifests
        .filter_map(|manifest| Some(manifest.parent()?.to_owned()))
        .collect()
}

/// Those outside the cache. No revision covers them.
pub fn shared_path_dependencies(base: &Build, cache: &Path) -> Vec<String> {
    let outside = folders_of(base)
        .into_iter()
        .filter(|folder| !folder.starts_with(cache));
    outside.map(|folder| folder.display().to_string()).collect()
}

/// Refuses a path dependency that leads back into the repository. The base would hold the working
/// tree's code, and a change to that code would read as none.
pub fn check_it_has_its_own_code(
    base: &Build,
    cache: &Path,
    repository: &Repository,
) -> Result<(), Error> {
    let is_the_users =
        |folder: &PathBuf| folder.starts_with(&repository.root) && !folder.starts_with(cache);
    match folders_of(base).into_iter().find(is_the_users) {
        None => Ok(()),
        Some(folder) => Err(Error::usage(format!(
            "the base would be built with the working tree's {}, through cargo's configuration or a \
             package outside the repository. Name that path only in the repository's own Cargo.toml \
             files",
            folder.display()
        ))),
    }
}
