//! The files of the working tree that make up a bench target, apart from the code that it measures.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::manifests::MANIFEST;
use super::plan::Plan;
use super::relocate::without_dots;

/// Each is a place within the working tree's copy, and may be a folder.
#[derive(Debug, PartialEq)]
pub struct BenchFiles {
    pub main: PathBuf,
    /// The folder around `main`, or `main` alone if it lies among the package's code.
    pub home: PathBuf,
    /// What its sources name in quotes, as in `include_str!("../data/a.json")`.
    pub named: BTreeSet<PathBuf>,
    /// Those of them that are no part of the code that is measured.
    pub inputs: BTreeSet<PathBuf>,
}

impl BenchFiles {
    pub fn find(plan: &Plan, package: &Path, main: PathBuf) -> Self {
        let (usual, code) = (package.join("benches"), package.join("src"));
        let is_apart = |place: &Path| !package.starts_with(place) && !place.starts_with(&code);
        let home = match main.parent() {
            _ if main.starts_with(&usual) => usual,
            Some(folder) if is_apart(folder) => folder.to_owned(),
            _ => main.clone(),
        };
        let mut named = BTreeSet::new();
        for (place, _) in plan.under(&home).filter(|(place, _)| is_rust(place)) {
            named.extend(named_in(place, package, plan));
        }
        named.retain(|place| {
            let is_code = place.starts_with(&code) && (is_rust(place) || *place == code);
            let is_package =
                place.ends_with(MANIFEST) || plan.0.contains_key(&place.join(MANIFEST));
            !is_code && !is_package && !package.starts_with(place) && !place.starts_with(&home)
        });
        let inputs = only_inputs(&named, &home, plan);
        Self {
            main,
            home,
            named,
            inputs,
        }
    }

    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.home].into_iter().chain(&self.named)
    }
}

/// The places that the source at `place` names, from its own folder or from its package's.
fn named_in(place: &Path, package: &Path, plan: &Plan) -> Vec<PathBuf> {
    let (source, mut named) = (plan.0[place].contents().unwrap_or_default(), Vec::new());
    // What stands between two quotes is tried too, which saves us from reading Rust.
    for quoted in String::from_utf8_lossy(&source).split('"') {
        // After `env!("CARGO_MANIFEST_DIR")`, a path starts with a slash.
        let path = quoted.trim_start_matches('/');
        for start in [&place.with_file_name(""), package] {
            named.extend(plan.holder_of(&without_dots(&start.join(path))));
        }
    }
    named
}

/// Those of `named` that hold no code but tests, and that no library or build script names.
fn only_inputs(named: &BTreeSet<PathBuf>, home: &Path, plan: &Plan) -> BTreeSet<PathBuf> {
    let is_code = |place: &&PathBuf| {
        let is_for_tests = |part| {
            ["tests", "benches", "examples"]
                .map(OsStr::new)
                .contains(&part)
        };
        is_rust(place) && !place.starts_with(home) && !place.iter().any(is_for_tests)
    };
    let mut inputs = named.clone();
    for source in plan.0.keys().filter(is_code) {
        if inputs.is_empty() {
            break;
        }
        let has_manifest = |folder: &&Path| plan.0.contains_key(&folder.join(MANIFEST));
        let package = source
            .ancestors()
            .find(has_manifest)
            .unwrap_or(Path::new(""));
        let mut used = named_in(source, package, plan);
        // An empty string or a slash names a folder that the source lies in.
        used.retain(|place| !source.starts_with(place));
        used.push(source.clone());
        for place in used {
            inputs.retain(|input| !place.starts_with(input) && !input.starts_with(&place));
        }
    }
    inputs
}

pub fn is_rust(place: &Path) -> bool {
    place.extension().is_some_and(|end| end == "rs")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::plan::Entry;

    #[test]
    fn data_that_a_benchmark_names_is_its_own_and_the_library_is_not() {
        let source = r#"#[path = "../src/lib.rs"] mod lib; bench("src", ".", "", "nothing");
            include_str!("../../spec.md"); read(concat!(env!("DIR"), "/corpus/a"))"#;
        let mut plan = Plan::default();
        for place in [
            "app/benches/speed.rs",
            "app/src/lib.rs",
            "spec.md",
            "app/other.md",
        ] {
            plan.add(place.into(), Entry::Text(source.into()));
        }
        plan.add("app/corpus".into(), Entry::Ignored("/mine".into()));
        let found = BenchFiles::find(&plan, Path::new("app"), "app/benches/speed.rs".into());
        assert_eq!(
            Vec::from_iter(found.places()),
            ["app/benches", "app/corpus", "spec.md"].map(Path::new)
        );
    }
}
