//! A bench target's executable, and the folder and variables with which `cargo bench` runs it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use time_bench::Error;
use time_bench::internal::{self, Target};

use super::build::Build;
use super::cargo::Cargo;
use super::files::AtPath;
use super::layouts::Layouts;
use super::select::BenchId;
use super::side::Side;

const LIBRARY_PATH: &str = match cfg!(target_os = "macos") {
    true => "DYLD_FALLBACK_LIBRARY_PATH",
    false => "LD_LIBRARY_PATH",
};

#[derive(Clone)]
pub struct Built {
    /// As cargo linked it.
    pub executable: PathBuf,
    /// The package's folder in this side's copy, to run it in.
    pub folder: PathBuf,
    /// What `cargo bench` would add to the environment.
    pub env: Vec<(OsString, OsString)>,
    /// Where rustc ran.
    pub workspace: PathBuf,
    /// `None` if layout is not controlled.
    pub layouts: Option<Layouts>,
}

/// The old and the new build of a target, in the library's terms.
pub fn target(name: String, sides: [Option<&Built>; 2]) -> Target {
    let have_layouts = sides
        .iter()
        .all(|side| side.is_some_and(|built| built.layouts.is_some()));
    Target {
        name,
        builds: sides.map(|side| Some(side?.to_build(have_layouts))),
        only: None,
    }
}

impl Built {
    /// Those of the side's targets that compiled.
    pub fn all(
        side: &Side,
        build: &Build,
        cargo: &Cargo,
    ) -> Result<BTreeMap<BenchId, Self>, Error> {
        let mut all = BTreeMap::new();
        for bench in &side.benches {
            let Some(package) = side.package(&bench.package) else {
                continue;
            };
            let artifact = build.artifacts.iter().find(|artifact| {
                let target = &artifact.target;
                artifact.package_id == package.id && target.is_bench() && target.name == bench.name
            });
            if let Some(executable) = artifact.and_then(|artifact| artifact.executable.clone()) {
                all.insert(
                    bench.clone(),
                    Self::new(executable.into(), package, side, build, cargo)?,
                );
            }
        }
        Ok(all)
    }

    pub fn to_build(&self, with_layouts: bool) -> internal::Build {
        let layouts = self.layouts.clone().filter(|_| with_layouts);
        internal::Build {
            executable: self.executable.clone(),
            folder: Some(self.folder.clone()),
            env: self.env.clone(),
            layouts: layouts.map(|layouts| Box::new(layouts) as _),
            ..internal::Build::default()
        }
    }

    fn new(
        executable: PathBuf,
        package: &Package,
        side: &Side,
        build: &Build,
        cargo: &Cargo,
    ) -> Result<Self, Error> {
        let mut env = BTreeMap::new();
        for (name, setting) in &cargo.config.env {
            if setting.force || env::var_os(name).is_none() {
                let own = side.settings().env.get(name).map(OsString::from);
                env.insert(name.into(), own.unwrap_or(setting.value.clone()));
            }
        }
        for (name, value) in package_variables(package, build) {
            env.insert(name.into(), value.into());
        }
        let libraries = library_path(&executable, side, build, cargo)?;
        env.insert(LIBRARY_PATH.into(), libraries);
        env.insert("CARGO".into(), cargo.config.cargo().to_owned());
        Ok(Self {
            executable,
            folder: folder_of(package).into(),
            env: env.into_iter().collect(),
            workspace: side.workspace().to_owned(),
            layouts: None,
        })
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
