//! Lends the working tree's bench targets to another revision. The code that they measure is never
//! lent, or a change to it would read as none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::bench_files::{BenchFiles, is_rust};
use super::files::tables;
use super::harness::LIBRARIES;
use super::manifests::{
    DEV_DEPENDENCIES, Dependency, Manifests, push, sections, table_at, table_for, text,
};
use super::plan::Plan;
use super::relocate::{relative, without_dots};
use super::select::BenchId;

/// A package of the working tree, with those of its bench targets that are measured.
pub struct Package {
    pub name: String,
    /// Within the copy.
    pub folder: PathBuf,
    pub edition: String,
    pub version: String,
    pub dependencies: Vec<Dependency>,
    pub benches: BTreeMap<String, BenchFiles>,
}

/// The files of one side, and where they are to lie.
pub struct Tree {
    pub plan: Plan,
    pub manifests: Manifests,
    pub copy: PathBuf,
    /// Within the copy.
    pub workspace: PathBuf,
}

pub struct Loan<'a> {
    pub lender: &'a Tree,
    pub borrower: &'a mut Tree,
    /// Whether the lender's targets replace the borrower's own, and do not just fill in for them.
    pub replaces: bool,
}

impl Loan<'_> {
    /// Returns the targets that were lent.
    pub fn lend(&mut self, package: &Package) -> Vec<BenchId> {
        let found = self
            .borrower
            .manifests
            .folder_of(&package.name, &package.folder);
        let is_new = found.is_none();
        let Some(folder) = found.or_else(|| self.lend_package(package)) else {
            return Vec::new();
        };
        let mut names = Vec::from_iter(package.benches.keys());
        names.retain(|name| is_new || self.replaces || !self.has_own(package, &folder, name));
        if names.is_empty() {
            return Vec::new();
        }
        if self.replaces {
            self.remove_own_targets(package, &folder);
        }
        for name in &names {
            self.lend_target(package, &folder, name);
        }
        self.lend_dependencies(package, &folder, is_new);
        let id = |name: &String| BenchId {
            package: package.name.clone(),
            name: name.clone(),
        };
        names.into_iter().map(id).collect()
    }

    fn manifest(&mut self, folder: &Path) -> &mut Table {
        self.borrower.manifests.0.entry(folder.into()).or_default()
    }

    fn own_dependencies(&self, folder: &Path) -> Vec<Dependency> {
        let own = &self.borrower;
        own.manifests
            .dependencies(folder, &own.workspace, &own.copy)
    }

    /// Whether the borrower has such a target, on time_bench.
    fn has_own(&self, package: &Package, folder: &Path, name: &str) -> bool {
        let lacks_time_bench = package.dependencies.iter().any(is_harness)
            && !self.own_dependencies(folder).iter().any(is_harness);
        let declared = declaration(&self.borrower.manifests.0[folder], name);
        !lacks_time_bench && declared.is_some_and(|own| own.get("harness") == Some(&false.into()))
    }

    fn remove_own_targets(&mut self, package: &Package, folder: &Path) {
        for files in package.benches.values() {
            for own in [&files.home].into_iter().chain(&files.inputs) {
                let own = moved(own, &package.folder, folder);
                (self.borrower.plan.0).retain(|place, _| !place.starts_with(&own));
            }
        }
        let manifest = self.manifest(folder);
        manifest.remove("bench");
        table_for(manifest, &["package"]).insert("autobenches".into(), false.into());
    }

    fn lend_target(&mut self, package: &Package, folder: &Path, name: &str) {
        let files = &package.benches[name];
        let main = moved(&files.main, &package.folder, folder);
        self.borrower.plan.0.remove(&main);
        for place in files.places() {
            let own_place = moved(place, &package.folder, folder);
            if *place == files.home || !self.borrower.plan.0.contains_key(&own_place) {
                self.lend_files(place, &own_place);
            }
        }

        let lenders = &self.lender.manifests.0[&package.folder];
        let mut declared = declaration(lenders, name).cloned().unwrap_or_default();
        let path = relative(&main, folder).to_string_lossy().into_owned();
        declared.insert("path".into(), path.into());
        declared
            .entry("edition")
            .or_insert(package.edition.as_str().into());
        let manifest = self.manifest(folder);
        if let Some(Value::Array(own)) = manifest.get_mut("bench") {
            own.retain(|bench| bench.get("name") != declared.get("name"));
        }
        push(manifest, "bench", declared);
    }

    /// Adds what lies under `place`, wherever the borrower has nothing.
    fn lend_files(&mut self, place: &Path, own_place: &Path) {
        for (file, entry) in self.lender.plan.under(place) {
            let own_file = moved(file, place, own_place);
            if !self.borrower.plan.0.contains_key(&own_file) && !own_file.starts_with("..") {
                self.borrower.plan.add(own_file, entry.clone());
            }
        }
    }

    fn lend_dependencies(&mut self, package: &Package, folder: &Path, is_new: bool) {
        let own = self.own_dependencies(folder);
        for mut dependency in package.dependencies.clone() {
            let is_replaceable = |one: &Dependency| self.replaces && one.is_for_tests();
            let has_own = (own.iter()).any(|one| one.key == dependency.key && !is_replaceable(one));
            if has_own || !self.point_at_own_copy(&mut dependency) {
                continue;
            }
            // The borrower's library is to be built as it was.
            if !is_new {
                let kind = dependency.section.pop().unwrap_or_default();
                if kind.starts_with("build")
                    || dependency.details.contains_key("optional") && !is_harness(&dependency)
                {
                    continue;
                }
                dependency.details.remove("optional");
                dependency.section.push(DEV_DEPENDENCIES.into());
            }
            let table = table_for(self.manifest(folder), &dependency.section);
            table.insert(dependency.key, dependency.details.into());
        }

        // A target may require a feature, and a flag may name one, that the borrower lacks.
        let lenders = table_at(&self.lender.manifests.0[&package.folder], &["features"]);
        for (feature, _) in lenders.into_iter().flatten() {
            if !own
                .iter()
                .any(|one| one.key == *feature && !one.is_for_tests())
            {
                let features = table_for(self.manifest(folder), &["features"]);
                features.entry(feature).or_insert(Value::Array(Vec::new()));
            }
        }
    }

    /// Says whether the borrower can have it: not if it is a package that only the lender holds.
    fn point_at_own_copy(&self, dependency: &mut Dependency) -> bool {
        let Some(usual) = self.place_of(dependency) else {
            return true;
        };
        let Some(folder) = self
            .borrower
            .manifests
            .folder_of(dependency.package(), &usual)
        else {
            return false;
        };
        let path = self
            .borrower
            .copy
            .join(folder)
            .to_string_lossy()
            .into_owned();
        dependency.details.insert("path".into(), path.into());
        dependency.details.remove("version");
        true
    }

    /// Where it lies in the lender's copy, if it is a part of the repository.
    fn place_of(&self, dependency: &Dependency) -> Option<PathBuf> {
        let path = text(&dependency.details, "path").filter(|_| !is_harness(dependency))?;
        Some(Path::new(path).strip_prefix(&self.lender.copy).ok()?.into())
    }

    /// Adds a package that exists to hold benchmarks of others, with none of its dependencies yet.
    fn lend_package(&mut self, package: &Package) -> Option<PathBuf> {
        let (folder, workspace) = (&package.folder, self.borrower.workspace.clone());
        let own = &self.borrower.manifests.0;
        let mut measured = package
            .dependencies
            .iter()
            .filter(|one| self.place_of(one).is_some());
        if own.contains_key(folder)
            || !own.contains_key(&workspace)
            || !measured.any(|one| self.point_at_own_copy(&mut one.clone()))
            || !self.holds_only_benchmarks(package)
        {
            return None;
        }
        self.lend_files(folder, folder);

        let mut manifest = self.lender.manifests.0[folder].clone();
        for section in sections(&manifest) {
            table_for(&mut manifest, &section).clear();
        }
        manifest.remove("lints");
        let about = table_for(&mut manifest, &["package"]);
        about.retain(|_, value| value.get("workspace").is_none());
        about.insert("edition".into(), package.edition.as_str().into());
        about.insert("version".into(), package.version.as_str().into());
        *self.manifest(folder) = manifest;

        let member = relative(folder, &workspace).to_string_lossy().into_owned();
        push(
            table_for(self.manifest(&workspace), &["workspace"]),
            "members",
            member,
        );
        Some(folder.clone())
    }

    /// A little code besides is taken for their helpers, unless it may be a package that was renamed.
    fn holds_only_benchmarks(&self, package: &Package) -> bool {
        let homes = BTreeSet::from_iter(package.benches.values().map(|files| &files.home));
        let (mut bench_bytes, mut other_bytes) = (0, 0);
        for (place, entry) in self.lender.plan.under(&package.folder) {
            let source = is_rust(place).then(|| entry.contents()).flatten();
            let bytes = source.map_or(0, |source| source.trim_ascii().len());
            match homes.iter().any(|home| place.starts_with(home)) {
                true => bench_bytes += bytes,
                false => other_bytes += bytes,
            }
        }
        let none_is_gone = package_names(self.borrower).is_subset(&package_names(self.lender));
        other_bytes == 0 || other_bytes < bench_bytes && none_is_gone
    }
}

fn package_names(tree: &Tree) -> BTreeSet<&str> {
    let packages = (tree.manifests.0.values()).filter_map(|one| table_at(one, &["package"]));
    packages.filter_map(|about| text(about, "name")).collect()
}

fn is_harness(dependency: &Dependency) -> bool {
    LIBRARIES.contains(&dependency.package())
}

fn declaration<'a>(manifest: &'a Table, name: &str) -> Option<&'a Table> {
    tables(manifest, "bench").find(|bench| text(bench, "name") == Some(name))
}

/// Where `place` comes to lie if the folder `from` is at `to`.
pub fn moved(place: &Path, from: &Path, to: &Path) -> PathBuf {
    without_dots(&to.join(relative(place, from)))
}
