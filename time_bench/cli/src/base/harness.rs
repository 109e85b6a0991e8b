//! Gives another revision the working tree's time_bench, since both sides of a comparison must
//! speak the same protocol.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::manifests::{
    Dependency, Manifests, absolute, package_name, sections, table_at, table_for, text,
};

const LIBRARY: &str = "time_bench";
const FOR_CRITERION: &str = "time_bench_criterion";
pub const LIBRARIES: [&str; 2] = [LIBRARY, FOR_CRITERION];

/// The keys of a dependency that say where it comes from.
const SOURCE_KEYS: [&str; 7] = ["path", "git", "branch", "tag", "rev", "version", "registry"];

/// Where the working tree gets time_bench.
#[derive(Debug, Default)]
pub struct Harness {
    /// By the name of the package.
    sources: BTreeMap<String, Table>,
    /// The `[patch]` tables, with the lines about time_bench alone.
    patches: Table,
}

impl Harness {
    /// `root` is the manifest of the workspace, which lies in `workspace`.
    pub fn of(dependencies: &[Dependency], root: &Table, workspace: &Path) -> Self {
        let mut harness = Self::default();
        for dependency in dependencies
            .iter()
            .filter(|one| LIBRARIES.contains(&one.package()))
        {
            let mut source = dependency.details.clone();
            source.retain(|key, _| SOURCE_KEYS.contains(&key));
            harness.sources.insert(dependency.package().into(), source);
        }
        if let Some(mut source) = harness.sources.get(FOR_CRITERION).cloned() {
            // In a checkout, the library is the folder above.
            if let Some(Value::String(path)) = source.get_mut("path") {
                *path += "/..";
            }
            harness.sources.entry(LIBRARY.into()).or_insert(source);
        }
        for (registry, patches) in table_at(root, &["patch"]).into_iter().flatten() {
            for (key, value) in patches.as_table().into_iter().flatten() {
                if LIBRARIES.contains(&package_of(key, value)) {
                    let details = absolute(value, workspace).into();
                    table_for(&mut harness.patches, &[registry]).insert(key.clone(), details);
                }
            }
        }
        harness
    }

    /// Its sources, where they are in a folder and so may change without a new version.
    pub fn folders(&self) -> Vec<PathBuf> {
        let paths = self
            .sources
            .values()
            .filter_map(|source| text(source, "path"));
        paths.map(|path| Path::new(path).join("src")).collect()
    }

    /// Points each dependency on time_bench at this one. Those on criterion too, if the working
    /// tree has made that switch.
    pub fn give_to(&self, manifests: &mut Manifests, workspace: &Path) {
        for (folder, manifest) in &mut manifests.0 {
            let mut sections = sections(manifest);
            let shared = vec!["workspace".to_owned(), "dependencies".to_owned()];
            sections.extend(table_at(manifest, &shared).map(|_| shared.clone()));
            for section in sections {
                for (key, value) in table_for(manifest, &section) {
                    self.redirect(key, value);
                }
            }
            // A lock file cannot hold two folders with one name and version.
            if package_name(manifest).is_some_and(|name| self.sources.contains_key(name)) {
                table_for(manifest, &["package"]).insert("version".into(), "0.0.0".into());
            }
            if folder == workspace {
                self.patch(manifest);
            }
        }
    }

    fn redirect(&self, key: &str, value: &mut Value) {
        let package = match package_of(key, value) {
            "criterion" => FOR_CRITERION,
            other => other,
        };
        let Some((package, source)) = self.sources.get_key_value(package) else {
            return;
        };
        let mut details = value.as_table().cloned().unwrap_or_default();
        if !details.contains_key("workspace") {
            details.retain(|key, _| !SOURCE_KEYS.contains(&key));
            details.extend(source.clone());
            details.insert("package".into(), package.as_str().into());
            *value = details.into();
        }
    }

    fn patch(&self, root: &mut Table) {
        let own = root.get_mut("patch").and_then(Value::as_table_mut);
        for (_, patches) in own.into_iter().flatten() {
            if let Some(patches) = patches.as_table_mut() {
                patches.retain(|key, value| !LIBRARIES.contains(&package_of(key, value)));
            }
        }
        for (registry, patches) in &self.patches {
            let patches = patches.as_table().cloned().unwrap_or_default();
            table_for(root, &["patch", registry]).extend(patches);
        }
    }
}

fn package_of<'a>(key: &'a str, value: &'a Value) -> &'a str {
    value.get("package").and_then(Value::as_str).unwrap_or(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(today: &str, then: &str) -> Table {
        let top = Path::new("");
        let [today, mut then] =
            [today, then].map(|text| Manifests([(top.into(), text.parse().unwrap())].into()));
        let dependencies = today.dependencies(top, top, Path::new("/new"));
        Harness::of(&dependencies, &today.0[top], Path::new("/new")).give_to(&mut then, top);
        then.0[top].clone()
    }

    #[test]
    fn criterion_and_an_older_release_become_todays() {
        let today = "dev-dependencies.criterion = { package = 'time_bench_criterion', git = 'u' }";
        let then = "workspace.dependencies.c = { package = 'criterion', version = '0.3', features = ['f'] }
            dev-dependencies = { c.workspace = true, rand = '0.8' }
            target.a.dependencies.time_bench = { git = 'u', tag = 'old', optional = true }";
        let wanted = "workspace.dependencies.c = { package = 'time_bench_criterion', git = 'u', features = ['f'] }
            dev-dependencies = { c.workspace = true, rand = '0.8' }
            target.a.dependencies.time_bench = { package = 'time_bench', git = 'u', optional = true }";
        assert_eq!(given(today, then), wanted.parse().unwrap());
    }

    #[test]
    fn a_patch_comes_along_and_criterion_stays_where_the_working_tree_has_it() {
        let today = "dev-dependencies.time_bench = '0.1'\npatch.crates-io.time_bench.path = '../a'";
        let then = "dev-dependencies.criterion = '0.5'\npatch.crates-io.time_bench.git = 'old'";
        let wanted = "dev-dependencies.criterion = '0.5'\npatch.crates-io.time_bench.path = '/a'";
        assert_eq!(given(today, then), wanted.parse().unwrap());
    }
}
