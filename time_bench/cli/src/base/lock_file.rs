//! Gives both sides the same versions of their dependencies, unless the base pins others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use time_bench::Error;
use toml::{Table, Value};

use super::files::{AtPath, read_toml, tables, write_if_different};

/// Gives the base's lock file the working tree's versions of the packages in `replaced`, and of those
/// that it lacks. Cargo prefers a version that it finds there, and drops what it does not need.
pub fn complete(
    base: &Path,
    working_tree: &Path,
    replaced: &BTreeSet<String>,
) -> Result<(), Error> {
    if !base.exists() {
        return fs::copy(working_tree, base).map(drop).at(base);
    }
    let (before, todays) = (read_toml(base)?, read_toml(working_tree)?);
    let mut packages = Vec::from_iter(tables(&before, "package"));
    packages.retain(|own| {
        let replaces =
            |other: &Table| series(other) == series(own) || !own.contains_key("checksum");
        !(replaced.contains(text(own, "name")) && named(&todays, text(own, "name")).any(replaces))
    });
    let pinned = BTreeSet::from_iter(packages.iter().map(|package| text(package, "name")));
    for package in tables(&todays, "package").filter(|package| package.contains_key("source")) {
        let (name, is_alike) = (text(package, "name"), |own: &&Table| {
            series(own) == series(package)
        });
        if !pinned.contains(name) || replaced.contains(name) && !packages.iter().any(is_alike) {
            packages.push(package);
        }
    }
    let mut lock = before.clone();
    lock.insert(
        "package".into(),
        Vec::from_iter(packages.into_iter().cloned()).into(),
    );
    match lock == before {
        true => Ok(()),
        false => write_if_different(base, lock.to_string().as_bytes()),
    }
}

fn named<'a>(lock: &'a Table, name: &'a str) -> impl Iterator<Item = &'a Table> {
    tables(lock, "package").filter(move |package| text(package, "name") == name)
}

/// The name, and the version up to its first number that is not 0. A build has one of each series.
fn series(package: &Table) -> (&str, Vec<&str>) {
    let mut numbers = Vec::from_iter(text(package, "version").split('.'));
    numbers.truncate(1 + numbers.iter().take_while(|number| **number == "0").count());
    (text(package, "name"), numbers)
}

/// Each package's name with the name of one that it depends on.
fn edges(lock: &Path) -> Result<Vec<(String, String)>, Error> {
    let mut edges = Vec::new();
    for package in tables(&read_toml(lock)?, "package") {
        let listed = package.get("dependencies").and_then(Value::as_array);
        for dependency in listed.into_iter().flatten().filter_map(Value::as_str) {
            let name = dependency.split(' ').next().unwrap_or_default();
            edges.push((text(package, "name").to_owned(), name.to_owned()));
        }
    }
    Ok(edges)
}

fn reached(from: BTreeSet<String>, edges: &[(String, String)]) -> BTreeSet<String> {
    let (mut pending, mut all) = (Vec::from_iter(from.clone()), from);
    while let Some(name) = pending.pop() {
        for (_, next) in edges.iter().filter(|edge| edge.0 == name) {
            if all.insert(next.clone()) {
                pending.push(next.clone());
            }
        }
    }
    all
}

/// `packages`, and all that they depend on.
pub fn needed_by(lock: &Path, packages: &[&str]) -> Result<BTreeSet<String>, Error> {
    Ok(reached(
        packages.iter().map(|name| name.to_string()).collect(),
        &edges(lock)?,
    ))
}

/// `packages`, and all that depend on them.
pub fn needing(lock: &Path, packages: BTreeSet<String>) -> Result<BTreeSet<String>, Error> {
    let turned = Vec::from_iter(edges(lock)?.into_iter().map(|(user, used)| (used, user)));
    Ok(reached(packages, &turned))
}

/// The versions of `packages`.
pub fn pins_of(lock: &Path, packages: &[&str]) -> Result<Vec<String>, Error> {
    let mut versions = versions(&read_toml(lock)?);
    Ok(packages
        .iter()
        .filter_map(|name| versions.remove(*name))
        .flatten()
        .collect())
}

/// The dependencies that both sides have in different versions, as `name 1.0.0 → 1.1.0`.
pub fn changed_versions(old: &Path, new: &Path) -> Result<Vec<String>, Error> {
    let new_versions = versions(&read_toml(new)?);
    let mut changes = Vec::new();
    for (name, old) in versions(&read_toml(old)?) {
        if let Some(new) = new_versions.get(&name).filter(|&new| *new != old) {
            changes.push(format!("{name} {} → {}", old.join("/"), new.join("/")));
        }
    }
    Ok(changes)
}

fn versions(lock: &Table) -> BTreeMap<String, Vec<String>> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for package in tables(lock, "package").filter(|package| package.contains_key("source")) {
        let mut version = text(package, "version").to_owned();
        if let Some((_, commit)) = text(package, "source").rsplit_once('#') {
            version = format!("{version} at {commit:.8}");
        }
        let name = text(package, "name").to_owned();
        versions.entry(name).or_default().push(version);
    }
    versions
}

fn text<'a>(package: &'a Table, key: &str) -> &'a str {
    package.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// A lock file as the last run left it. We and cargo may both rewrite it, and for the new time
/// alone cargo would run again each build script that does not name its inputs.
pub struct Earlier {
    path: PathBuf,
    contents: Vec<u8>,
    modified: SystemTime,
}

impl Earlier {
    pub fn read(path: PathBuf) -> Option<Self> {
        Some(Self {
            contents: fs::read(&path).ok()?,
            modified: path.symlink_metadata().ok()?.modified().ok()?,
            path,
        })
    }

    pub fn restore_time_if_unchanged(self) -> Result<(), Error> {
        let path = &self.path;
        if !path.is_symlink() && fs::read(path).is_ok_and(|present| present == self.contents) {
            let file = File::open(path).at(path)?;
            file.set_modified(self.modified).at(path)?;
        }
        Ok(())
    }
}
