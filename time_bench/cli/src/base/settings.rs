//! Cargo's settings that lead into the repository: variables under `[env]`, and vendored sources.
//!
//! Cargo reads them from the user's folder, so each side would get the working tree's files. They
//! are overridden to lead into the side's own copy.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use time_bench::Error;
use toml::Value;

use super::cargo::Cargo;
use super::files::{AtPath, children, digest, digest_of_contents, make_empty_folder, read_toml};
use super::harness::LIBRARIES;
use super::manifests::{MANIFEST, package_name, table_at, text};
use super::relocate::Relocation;

#[derive(Default)]
pub struct Settings {
    pub env: BTreeMap<String, PathBuf>,
    /// Each for `--config`.
    overrides: Vec<String>,
    /// By the folder that cargo is sent to.
    vendored: BTreeMap<PathBuf, Vendored>,
}

/// The digest and the folder of each package, by its name and version.
type Vendored = BTreeMap<(String, String), (String, PathBuf)>;

impl Settings {
    /// `store` is the same for every side. Another revision takes time_bench, and whatever package
    /// it lacks, from the settings of the `working_tree`.
    pub fn of(
        cargo: &Cargo,
        relocation: &Relocation,
        store: &Path,
        working_tree: Option<&Self>,
    ) -> Result<Self, Error> {
        let mut settings = Self::default();
        for (name, setting) in &cargo.config.env {
            if let Some(own) = relocation.in_copy(Path::new(&setting.value)) {
                let field = if cargo.has_table_for(name)? {
                    ".value"
                } else {
                    ""
                };
                settings.set(format!("env.{}{field}", Value::from(name.as_str())), &own);
                settings.env.insert(name.clone(), own);
            }
        }
        for (name, source) in &cargo.config.source {
            let Some(own) = source
                .directory
                .as_ref()
                .and_then(|folder| relocation.in_copy(folder))
            else {
                continue;
            };
            let (folder, mut packages) = (store.join(digest(name)), vendored_in(&own)?);
            if let Some(todays) = working_tree.and_then(|today| today.vendored.get(&folder)) {
                packages.retain(|(name, _), _| !LIBRARIES.contains(&name.as_str()));
                packages = todays.clone().into_iter().chain(packages).collect();
            }
            settings.set(
                format!("source.{}.directory", Value::from(name.as_str())),
                &folder,
            );
            settings.vendored.insert(folder, packages);
        }
        Ok(settings)
    }

    fn set(&mut self, key: String, path: &Path) {
        let value = Value::from(&*path.to_string_lossy());
        self.overrides.push(format!("{key}={value}"));
    }

    /// For a command that is about to run.
    ///
    /// Cargo never looks for edits in a vendored package, but builds it again if it has moved. So
    /// each is reached by a link that is named after its contents: one that both sides have is
    /// compiled once, and one that differs is compiled for each.
    pub fn apply(&self, command: &mut Command) -> Result<(), Error> {
        for (folder, packages) in &self.vendored {
            make_empty_folder(folder)?;
            for (contents, package) in packages.values() {
                let link = folder.join(contents);
                symlink(package, &link).at(&link)?;
            }
        }
        for setting in &self.overrides {
            command.args(["--config", setting]);
        }
        Ok(())
    }
}

fn vendored_in(folder: &Path) -> Result<Vendored, Error> {
    let mut packages = Vendored::new();
    for package in children(folder).unwrap_or_default() {
        if let Ok(manifest) = read_toml(&package.join(MANIFEST))
            && let Some(name) = package_name(&manifest)
            && let Ok(package) = fs::canonicalize(package)
        {
            let version =
                table_at(&manifest, &["package"]).and_then(|about| text(about, "version"));
            let key = (name.into(), version.unwrap_or_default().into());
            packages.insert(key, (digest_of_contents(&package)?, package));
        }
    }
    Ok(packages)
}
