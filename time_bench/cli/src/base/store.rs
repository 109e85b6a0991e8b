//! Compiles each dependency once, for all sides.
//!
//! Sides cannot share a target folder: cargo would take one side's package for the other's. So what
//! has been built of other people's packages is kept apart, and put into each side's folder before
//! it builds. Cargo then finds it fresh, or builds it again by its own rules.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript};
use time_bench::Error;

use super::files::{AtPath, copy_with_time, remove};

/// Cargo puts a hash of so many digits in the name of each file or folder of one build of a crate.
const HASH_DIGITS: usize = 16;

pub struct Store {
    folder: PathBuf,
    /// It exists while the folder may hold half of a crate.
    unfinished: PathBuf,
}

impl Store {
    pub fn open(folder: PathBuf) -> Result<Self, Error> {
        let unfinished = folder.with_extension("unfinished");
        if unfinished.exists() {
            remove(&folder)?;
            remove(&unfinished)?;
        }
        fs::create_dir_all(&folder).at(&folder)?;
        Ok(Self { folder, unfinished })
    }

    pub fn hand_out(&self, target: &Path) -> Result<(), Error> {
        mirror(&self.folder, target, None).at(target)
    }

    /// Keeps what `artifacts` and `scripts` left in `target`.
    pub fn keep(
        &self,
        target: &Path,
        artifacts: &[&Artifact],
        scripts: &[BuildScript],
    ) -> Result<(), Error> {
        let packages = BTreeSet::from_iter(artifacts.iter().map(|artifact| &artifact.package_id));
        let scripts = scripts
            .iter()
            .filter(|script| packages.contains(&script.package_id));
        let files = artifacts.iter().flat_map(|artifact| &artifact.filenames);
        let mut hashes = HashSet::new();
        for path in files.chain(scripts.map(|script| &script.out_dir)) {
            let inside = path
                .strip_prefix(target)
                .map_or("", |inside| inside.as_str());
            hashes.extend(hashes_in(inside));
        }
        fs::write(&self.unfinished, "").at(&self.unfinished)?;
        mirror(target, &self.folder, Some(&hashes)).at(&self.folder)?;
        remove(&self.unfinished)
    }
}

fn hashes_in(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split(|c: char| !c.is_ascii_hexdigit());
    words.filter(|word| word.len() == HASH_DIGITS)
}

/// Makes `to` hold what `from` does, with the same times. Given `hashes`, only what has one of them
/// in its path.
fn mirror(from: &Path, to: &Path, hashes: Option<&HashSet<&str>>) -> io::Result<()> {
    for child in fs::read_dir(from)? {
        let child = child?;
        let name = child.file_name().to_string_lossy().into_owned();
        let is_wanted = hashes.is_none_or(|all| hashes_in(&name).any(|hash| all.contains(hash)));
        let (from, to) = (child.path(), to.join(child.file_name()));
        if child.file_type()?.is_dir() {
            if is_wanted {
                fs::create_dir_all(&to)?;
            }
            mirror(&from, &to, hashes.filter(|_| !is_wanted))?;
        } else if is_wanted && !is_same(&from, &to) {
            let _ = fs::remove_file(&to);
            // rustc never writes into these, but replaces them. They are most of the bytes.
            let is_library = name.ends_with(".rlib") || name.ends_with(".rmeta");
            if !(is_library && fs::hard_link(&from, &to).is_ok()) {
                copy_with_time(&from, &to)?;
            }
        }
    }
    Ok(())
}

fn is_same(one: &Path, other: &Path) -> bool {
    let stamp = |path: &Path| {
        let facts = path.symlink_metadata().ok()?;
        Some((facts.len(), facts.modified().ok()?))
    };
    stamp(one) == stamp(other)
}
