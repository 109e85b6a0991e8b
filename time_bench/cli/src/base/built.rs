//! A bench target's executable, and the folder and variables with which `cargo bench` runs it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use time_bench::Error;

use super::cargo::Cargo;
use super::files::AtPath;
use super::layouts::Layouts;
use super::select::BenchId;
use super::side::{Build, Side};

const LIBRARY_PATH: &str = match cfg!(target_os = "macos") {
    true => "DYLD_FALLBACK_LIBRARY_PATH",
    false => "LD_LIBRARY_PATH",
};

pub struct Built {
    /// As cargo linked it.
    pub executable: PathBuf,
    /// The package's folder in this side's copy, to run it in.
    pub folder: PathBuf,
    /// What `cargo bench` would add to the environment.
    pub env: Vec<(OsString, OsString)>,
    /// `None` if layout is not controlled. A target has layouts on both sides, or on neither.
    pub layouts: Option<Layouts>,
}

impl Built {
    /// `None` if the side has no such target.
    pub(super) fn find(
        bench: &BenchId,
        side: &Side,
        build: &Build,
        cargo: &Cargo,
    ) -> Result<Option<Self>, Error> {
        let package = side.package(&bench.package);
        let Some(package) = package.filter(|_| side.benches.contains(bench)) else {
            return Ok(None);
        };
        let artifact = build.artifacts.iter().find(|artifact| {
            let target = &artifact.target;
            artifact.package_id == package.id && target.is_bench() && target.name == bench.name
        });
        let Some(executable) = artifact.and_then(|artifact| artifact.executable.clone()) else {
            let name = &bench.name;
            return Err(Error::usage(format!("cargo made no executable of {name}")));
        };
        let executable = executable.into_std_path_buf();

        let mut env = BTreeMap::new();
        for (name, setting) in &cargo.config.env {
            if setting.force || env::var_os(name).is_none() {
                env.insert(name.into(), setting.value.clone());
            }
        }
        for (name, value) in package_variables(package, build) {
            env.insert(name.into(), value.into());
        }
        let libraries = library_path(&executable, side, build, cargo)?;
        env.insert(LIBRARY_PATH.into(), libraries);
        env.insert("CARGO".into(), cargo.config.cargo().to_owned());
        Ok(Some(Self {
            executable,
            folder: folder_of(package).into(),
            env: env.into_iter().collect(),
            layouts: None,
        }))
    }
}

fn folder_of(package: &Package) -> &str {
    let folder = package.manifest_path.parent();
    folder.map_or("", |folder| folder.as_str())
}

/// See "Environment variables Cargo sets for crates" in the Cargo Book.
fn package_variables(package: &Package, build: &Build) -> Vec<(String, String)> {
    fn or_empty(value: &Option<impl ToString>) -> String {
        value.as_ref().map(ToString::to_string).unwrap_or_default()
    }
    let version = &package.version;
    let of_manifest = [
        ("MANIFEST_DIR", folder_of(package).to_owned()),
        ("MANIFEST_PATH", package.manifest_path.to_string()),
        ("PKG_NAME", package.name.to_string()),
        ("PKG_VERSION", version.to_string()),
        ("PKG_VERSION_MAJOR", version.major.to_string()),
        ("PKG_VERSION_MINOR", version.minor.to_string()),
        ("PKG_VERSION_PATCH", version.patch.to_string()),
        ("PKG_VERSION_PRE", version.pre.to_string()),
        ("PKG_AUTHORS", package.authors.join(":")),
        ("PKG_DESCRIPTION", or_empty(&package.description)),
        ("PKG_HOMEPAGE", or_empty(&package.homepage)),
        ("PKG_REPOSITORY", or_empty(&package.repository)),
        ("PKG_LICENSE", or_empty(&package.license)),
        ("PKG_LICENSE_FILE", or_empty(&package.license_file)),
        ("PKG_RUST_VERSION", or_empty(&package.rust_version)),
        ("PKG_README", or_empty(&package.readme)),
    ];

    let mut variables = Vec::new();
    for script in (build.scripts.iter()).filter(|script| script.package_id == package.id) {
        variables.push(("OUT_DIR".to_owned(), script.out_dir.to_string()));
        variables.extend(script.env.iter().cloned());
    }
    for artifact in &build.artifacts {
        if artifact.package_id == package.id && artifact.target.is_bin() {
            let name = format!("CARGO_BIN_EXE_{}", artifact.target.name);
            variables.push((name, or_empty(&artifact.executable)));
        }
    }
    for (name, value) in of_manifest {
        variables.push((format!("CARGO_{name}"), value));
    }
    variables
}

/// See "Dynamic library paths" in the Cargo Book.
fn library_path(
    executable: &Path,
    side: &Side,
    build: &Build,
    cargo: &Cargo,
) -> Result<OsString, Error> {
    let mut folders = Vec::new();
    for searched in build.scripts.iter().flat_map(|script| &script.linked_paths) {
        // It may start with a kind, as in `native=/some/folder`.
        let text = searched.as_str();
        let with_kind = text.split_once('=').filter(|(kind, _)| !kind.contains('/'));
        let folder = Path::new(with_kind.map_or(text, |(_, folder)| folder));
        if folder.starts_with(&side.metadata.target_directory) {
            folders.push(folder.to_owned());
        }
    }
    // Cargo reports its scripts in the order in which they end.
    folders.sort();
    folders.extend(output_folders(executable));
    folders.push(cargo.standard_library_folder()?);
    if let Some(inherited) = env::var_os(LIBRARY_PATH).filter(|list| !list.is_empty()) {
        folders.extend(env::split_paths(&inherited));
    }
    env::join_paths(folders).at(executable)
}

/// The profile's folder, where cargo puts shared libraries, and the executable's own. That is
/// `PROFILE/deps` or, in cargo's newer layout, `PROFILE/build/PACKAGE/HASH/out`.
fn output_folders(executable: &Path) -> Vec<PathBuf> {
    let Some(own) = executable.parent() else {
        return Vec::new();
    };
    let depth = if own.ends_with("out") { 4 } else { 1 };
    let profile = own.ancestors().nth(depth).unwrap_or(own);
    vec![profile.to_owned(), own.to_owned()]
}
