//! The manifests among one side's files, and the dependencies that they name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::plan::{Entry, Plan};
use super::relocate::without_dots;

pub const MANIFEST: &str = "Cargo.toml";
/// Marks a package that `cargo vendor` wrote.
pub const CHECKSUMS: &str = ".cargo-checksum.json";
pub const DEV_DEPENDENCIES: &str = "dev-dependencies";
const KINDS: [&str; 5] = [
    "dependencies",
    DEV_DEPENDENCIES,
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
];

/// By their folders within the copy. Vendored packages, and templates that do not parse, are left out.
#[derive(Clone)]
pub struct Manifests(pub BTreeMap<PathBuf, Table>);

/// One line of a table of dependencies, with nothing left to inherit, and an absolute `path`.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The keys that lead to its table, such as `target`, `cfg(unix)`, `dependencies`.
    pub section: Vec<String>,
    pub key: String,
    pub details: Table,
}

impl Dependency {
    pub fn package(&self) -> &str {
        text(&self.details, "package").unwrap_or(&self.key)
    }

    pub fn is_for_tests(&self) -> bool {
        self.section
            .last()
            .is_some_and(|kind| kind.starts_with("dev"))
    }
}

impl Manifests {
    pub fn of(plan: &Plan) -> Self {
        let mut manifests = BTreeMap::new();
        for (place, entry) in plan.0.iter().filter(|(place, _)| place.ends_with(MANIFEST)) {
            let text = entry
                .contents()
                .and_then(|bytes| String::from_utf8(bytes).ok());
            if let Some(Ok(manifest)) = text.map(|text| text.parse())
                && !plan.0.contains_key(&place.with_file_name(CHECKSUMS))
            {
                manifests.insert(place.with_file_name(""), manifest);
            }
        }
        Self(manifests)
    }

    /// Puts those that differ from `before` into `plan`. The others keep their text.
    pub fn write_changes(&self, before: &Self, plan: &mut Plan) {
        for (folder, manifest) in &self.0 {
            if before.0.get(folder) != Some(manifest) {
                plan.add(
                    folder.join(MANIFEST),
                    Entry::Text(manifest.to_string().into()),
                );
            }
        }
    }

    /// Where the package `name` is: in `usual` if it is still there, or else nearest to the top.
    pub fn folder_of(&self, name: &str, usual: &Path) -> Option<PathBuf> {
        let named = (self.0.iter()).filter(|(_, manifest)| package_name(manifest) == Some(name));
        let folders = named.map(|(folder, _)| folder);
        let rank = |folder: &&PathBuf| (*folder != usual, folder.components().count());
        folders.min_by_key(rank).cloned()
    }

    /// Of the package in `folder`, whose workspace is in `workspace`. Both lie in `copy`.
    pub fn dependencies(&self, folder: &Path, workspace: &Path, copy: &Path) -> Vec<Dependency> {
        let mut all = Vec::new();
        let Some(manifest) = self.0.get(folder) else {
            return all;
        };
        let root = self.0.get(workspace);
        let shared = root.and_then(|root| table_at(root, &["workspace", "dependencies"]));
        for section in sections(manifest) {
            for (key, value) in table_at(manifest, &section).into_iter().flatten() {
                let mut details = absolute(value, &copy.join(folder));
                if details.remove("workspace").is_some()
                    && let Some(inherited) = shared.and_then(|shared| shared.get(key))
                {
                    details = joined(absolute(inherited, &copy.join(workspace)), details);
                }
                all.push(Dependency {
                    section: section.clone(),
                    key: key.clone(),
                    details,
                });
            }
        }
        all
    }
}

/// A dependency as a table, whose `path` no longer starts from `folder`.
pub fn absolute(value: &Value, folder: &Path) -> Table {
    let mut details = match value {
        Value::Table(details) => details.clone(),
        version => Table::from_iter([("version".to_owned(), version.clone())]),
    };
    if let Some(Value::String(path)) = details.get_mut("path") {
        *path = without_dots(&folder.join(&*path)).to_string_lossy().into();
    }
    details
}

/// A member adds features to those that it inherits.
fn joined(mut inherited: Table, own: Table) -> Table {
    for (key, value) in own {
        match (inherited.get_mut(&key), value) {
            (Some(Value::Array(features)), Value::Array(more)) => features.extend(more),
            (_, value) => drop(inherited.insert(key, value)),
        }
    }
    inherited
}

/// The keys that lead to each table of dependencies that a package has.
pub fn sections(manifest: &Table) -> Vec<Vec<String>> {
    let mut holders = vec![Vec::new()];
    for (platform, _) in table_at(manifest, &["target"]).into_iter().flatten() {
        holders.push(vec!["target", platform.as_str()]);
    }
    let mut sections = Vec::new();
    for holder in holders {
        for kind in KINDS {
            let keys = [&holder[..], &[kind]].concat();
            if table_at(manifest, &keys).is_some() {
                sections.push(keys.into_iter().map(str::to_owned).collect());
            }
        }
    }
    sections
}

pub fn package_name(manifest: &Table) -> Option<&str> {
    text(table_at(manifest, &["package"])?, "name")
}

pub fn text<'a>(table: &'a Table, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}

pub fn table_at<'a>(mut table: &'a Table, keys: &[impl AsRef<str>]) -> Option<&'a Table> {
    for key in keys {
        table = table.get(key.as_ref())?.as_table()?;
    }
    Some(table)
}

/// Makes the table if it is not there.
pub fn table_for<'a>(mut table: &'a mut Table, keys: &[impl AsRef<str>]) -> &'a mut Table {
    for key in keys {
        let value = table.entry(key.as_ref()).or_insert(Value::Boolean(false));
        if !value.is_table() {
            *value = Table::new().into();
        }
        table = value.as_table_mut().expect("it has just become one");
    }
    table
}

/// Adds `item` to the array `key`, which is made if it is not there.
pub fn push(table: &mut Table, key: &str, item: impl Into<Value>) {
    let array = table.entry(key).or_insert(Value::Array(Vec::new()));
    if let Some(items) = array.as_array_mut() {
        items.push(item.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_is_read_whole_wherever_it_is_declared() {
        let root = "workspace.dependencies.a = { path = 'libs/a', features = ['x'] }";
        let member = "dependencies.a = { workspace = true, features = ['y'], optional = true }
            target.'cfg(unix)'.dev-dependencies.b = '1'";
        let parsed =
            [("", root), ("app", member)].map(|(at, text)| (at.into(), text.parse().unwrap()));
        let [app, top, copy] = ["app", "", "/copy"].map(Path::new);
        let [a, b] = &Manifests(parsed.into()).dependencies(app, top, copy)[..] else {
            panic!("it has two");
        };
        let whole = "path = '/copy/libs/a'\nfeatures = ['x', 'y']\noptional = true";
        assert_eq!(a.details, whole.parse().unwrap());
        assert_eq!(b.section, ["target", "cfg(unix)", "dev-dependencies"]);
        assert_eq!(text(&b.details, "version"), Some("1"));
    }
}
