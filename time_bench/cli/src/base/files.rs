//! File operations whose errors name the file, and count as a bad environment.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use time_bench::Error;

pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: std::fmt::Display> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::usage(format!("{}: {error}", path.display())))
    }
}

/// The paths of what a folder holds.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).at(folder)? {
        paths.push(entry.at(folder)?.path());
    }
    Ok(paths)
}

/// Removes whatever is there, if anything. Links are not followed.
pub fn remove(path: &Path) -> Result<(), Error> {
    let is_absent =
        |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).at(path),
        Err(error) if is_absent(&error) => Ok(()),
        _ => fs::remove_file(path).at(path),
    }
}

pub fn make_empty_folder(path: &Path) -> Result<(), Error> {
    remove(path)?;
    fs::create_dir_all(path).at(path)
}

/// Leaves an equal file alone, since cargo rebuilds what is newer than its last build.
pub fn write_if_different(path: &Path, contents: &[u8]) -> Result<(), Error> {
    if !path.is_symlink() && fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    // Writing through a link would change the file that it points to.
    remove(path)?;
    fs::write(path, contents).at(path)
}

/// Copies a file with its time, or a link as a link. The folders on the way are made.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    if let Ok(target) = from.read_link() {
        return std::os::unix::fs::symlink(target, to);
    }
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(from.metadata()?.modified()?)
}

/// A short name that stands for `value`.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Stands for a file, or for the names and contents of all that a folder holds.
pub fn digest_of_contents(path: &Path) -> Result<String, Error> {
    if path.is_symlink() || !path.is_dir() {
        return Ok(digest(fs::read(path).ok()));
    }
    let mut parts = BTreeMap::new();
    for child in children(path)? {
        parts.insert(
            child.file_name().map(ToOwned::to_owned),
            digest_of_contents(&child)?,
        );
    }
    Ok(digest(parts))
}

pub fn read_toml(path: &Path) -> Result<toml::Table, Error> {
    fs::read_to_string(path).at(path)?.parse().at(path)
}

/// The tables of an array such as `[[bench]]`.
pub fn tables<'a>(file: &'a toml::Table, key: &str) -> impl Iterator<Item = &'a toml::Table> {
    let array = file.get(key).and_then(toml::Value::as_array);
    array
        .into_iter()
        .flatten()
        .filter_map(toml::Value::as_table)
}
