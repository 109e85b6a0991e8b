//! One side's copy of the sources as cargo sees it: its packages, its bench targets, and a build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Artifact, Metadata, MetadataCommand, Package};
use time_bench::Error;

use super::build::{Build, cause_in, package_of};
use super::cargo::Cargo;
use super::files::AtPath;
use super::harness::LIBRARIES;
use super::lock_file;
use super::process::{Finished, Stderr, run};
use super::select::{self, BenchId, Features, Obstacle};
use super::settings::Settings;
use super::store::Store;

/// Where a side lies, and how to run cargo on it.
pub struct Project<'a> {
    pub cargo: &'a Cargo<'a>,
    /// This side's part of the cache.
    pub folder: PathBuf,
    pub manifest: PathBuf,
    /// The folder that holds its own packages.
    pub sources: PathBuf,
    /// Where the builds of other packages are kept for all sides.
    pub store: PathBuf,
    pub settings: Settings,
    /// What to tell the user when cargo fails on this side.
    pub complaint: String,
}

pub struct Side<'a> {
    project: Project<'a>,
    pub metadata: Metadata,
    packages: BTreeSet<String>,
    pub benches: BTreeSet<BenchId>,
    pub passed_over: Vec<(BenchId, Obstacle)>,
}

impl Project<'_> {
    fn command(&self, subcommand: &str) -> Result<Command, Error> {
        let mut command = self.cargo.command(subcommand, &self.manifest, &self.folder);
        self.settings.apply(&mut command)?;
        Ok(command)
    }

    fn run(&self, command: &mut Command) -> Result<Finished, Error> {
        let finished = run(command, Stderr::Keep)?;
        match finished.status.success() {
            true => Ok(finished),
            false => Err(Error::usage(format!(
                "{}: {}",
                self.complaint,
                cause_in(&finished.stderr)
            ))),
        }
    }

    /// The packages' dependencies, one a line in `format`.
    fn tree(&self, format: &str) -> Result<Command, Error> {
        let mut command = self.command("tree")?;
        command.args(["--edges=normal,dev", "--prefix=none", "--color=never"]);
        command.args(["--format", format]);
        // Cargo remembers what rustc told it about itself, but only until the wrapper changes.
        self.cargo.add_our_flags(&mut command, &self.folder)?;
        Ok(command)
    }
}

impl<'a> Side<'a> {
    pub fn open(project: Project<'a>) -> Result<Self, Error> {
        let mut command = project.command("metadata")?;
        command.args(["--no-deps", "--format-version=1"]);
        let printed = project.run(&mut command)?.text();
        Ok(Self {
            metadata: MetadataCommand::parse(printed).at(&project.manifest)?,
            project,
            packages: BTreeSet::new(),
            benches: BTreeSet::new(),
            passed_over: Vec::new(),
        })
    }

    pub fn workspace(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    pub fn sources(&self) -> &Path {
        &self.project.sources
    }

    pub fn settings(&self) -> &Settings {
        &self.project.settings
    }

    /// The workspace's folder within the copy. Ask before cargo writes a lock file there.
    pub fn workspace_in_copy(&self) -> Result<PathBuf, Error> {
        let workspace = self.workspace().canonicalize().at(self.workspace())?;
        match workspace.strip_prefix(self.sources()) {
            Ok(inside) => Ok(inside.to_owned()),
            Err(_) => Err(Error::usage(format!(
                "cargo takes our copy {} for a part of the workspace {}. Set XDG_CACHE_HOME to a \
                 folder outside that",
                self.sources().display(),
                workspace.display()
            ))),
        }
    }

    pub fn lock_file(&self) -> PathBuf {
        self.workspace().join("Cargo.lock")
    }

    pub fn package(&self, name: &str) -> Option<&Package> {
        let mut members = self.metadata.packages.iter();
        members.find(|package| *package.name == name)
    }

    /// Finds the bench targets of those of `packages` that this side has. That also brings the
    /// lock file up to date.
    pub fn select(&mut self, packages: &BTreeSet<String>) -> Result<(), Error> {
        self.packages = packages.clone();
        let members = &self.metadata.packages;
        (self.packages).retain(|name| members.iter().any(|member| *member.name == *name));
        if self.packages.is_empty() {
            return Ok(());
        }
        let args = self.project.cargo.args;
        let features = self.enabled_features()?;
        for package in members
            .iter()
            .filter(|member| packages.contains(&*member.name))
        {
            for target in package.targets.iter().filter(|target| target.is_bench()) {
                let mut obstacle = select::obstacle(package, target, &features, args)?;
                if obstacle.is_none() && args.bench.is_empty() && !self.uses_time_bench(package)? {
                    obstacle = Some(Obstacle::NoTimeBench);
                }
                let bench = BenchId {
                    package: package.name.to_string(),
                    name: target.name.clone(),
                };
                match obstacle {
                    Some(obstacle) => self.passed_over.push((bench, obstacle)),
                    None => drop(self.benches.insert(bench)),
                }
            }
        }
        Ok(())
    }

    /// Refuses a package that the user named and that is not there.
    pub fn check_packages(&self) -> Result<(), Error> {
        for name in &self.project.cargo.args.package {
            if self.package(name).is_none() {
                let members = self.metadata.packages.iter();
                let names: Vec<_> = members.map(|member| member.name.as_str()).collect();
                return Err(Error::usage(format!(
                    "the workspace has no package `{name}`. It has: {}",
                    names.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// Refuses a selection that is empty, or lacks a target that the user named.
    pub fn check_selection(&self) -> Result<(), Error> {
        let is_found = |name: &&String| self.benches.iter().any(|bench| bench.name == **name);
        let mut named = self.project.cargo.args.bench.iter();
        let missing = match named.find(|name| !is_found(name)) {
            Some(name) => format!("no bench target `{name}`"),
            None if self.benches.is_empty() => "no bench target".to_owned(),
            None => return Ok(()),
        };
        let packages: Vec<_> = self.packages.iter().map(String::as_str).collect();
        Err(Error::usage(format!(
            "there is {missing} to measure in {}. It takes a [[bench]] with `harness = false` that \
             calls time_bench::main; -p and --workspace choose other packages{}",
            packages.join(", "),
            self.reasons()
        )))
    }

    /// Why each target was passed over, to follow a message.
    pub fn reasons(&self) -> String {
        let mut text = String::new();
        for (bench, obstacle) in &self.passed_over {
            text += "; ";
            text += &obstacle.explain(bench);
        }
        text
    }

    /// `cargo metadata` would give the features for a build of the whole workspace.
    fn enabled_features(&self) -> Result<Features, Error> {
        let mut command = self.project.tree("{f} {p}")?;
        command.arg("--depth=1");
        command.args(self.project.cargo.args.feature_flags());
        for package in &self.packages {
            command.arg(self.package_flag(package));
        }
        let tree = self.project.run(&mut command)?;
        Ok(select::parse_features(&tree.text()))
    }

    fn uses_time_bench(&self, package: &Package) -> Result<bool, Error> {
        let mut direct = package.dependencies.iter();
        if direct.any(|dependency| LIBRARIES.contains(&dependency.name.as_str())) {
            return Ok(true);
        }
        let mut command = self.project.tree("{p}")?;
        command.arg(self.package_flag(&package.name));
        let tree = self.project.run(&mut command)?.text();
        let mut names = tree.lines().filter_map(|line| line.split(' ').next());
        Ok(names.any(|name| LIBRARIES.contains(&name)))
    }

    /// By its whole id, since a dependency may be another version of the package.
    fn package_flag(&self, name: &str) -> String {
        let id = self.package(name).map_or(name, |package| &package.id.repr);
        format!("--package={id}")
    }

    /// One command builds every target, so that features unify as under `cargo bench`. One that does
    /// not compile leaves the others to be built.
    pub fn build(&self) -> Result<Build, Error> {
        let Project { cargo, folder, .. } = &self.project;
        let mut command = self.project.command("build")?;
        command.args(["--keep-going", "--message-format=json"]);
        command.args(cargo.args.feature_flags());
        command.args([
            "--profile",
            cargo.args.profile.as_deref().unwrap_or("bench"),
        ]);
        for package in self
            .packages
            .iter()
            .filter(|name| !self.is_in_the_way(name))
        {
            command.arg(self.package_flag(package));
        }
        for bench in &self.benches {
            command.arg(format!("--bench={}", bench.name));
        }
        cargo.add_our_flags(&mut command, folder)?;

        let target = cargo.target_folder(folder);
        let store = Store::open(cargo.store_folder(&self.project.store))?;
        store.hand_out(&target)?;
        let build = Build::read(run(&mut command, cargo.progress)?)?;
        if !build.artifacts.is_empty() {
            store.keep(&target, &self.shareable(&build)?, &build.scripts)?;
        }
        Ok(build)
    }

    /// What holds none of this side's code.
    fn shareable<'b>(&self, build: &'b Build) -> Result<Vec<&'b Artifact>, Error> {
        let all = build.artifacts.iter();
        let own = all
            .clone()
            .filter(|artifact| artifact.manifest_path.starts_with(self.sources()));
        let tainted = lock_file::needing(&self.lock_file(), own.map(package_of).collect())?;
        Ok(all
            .filter(|artifact| !tainted.contains(&package_of(artifact)))
            .collect())
    }

    /// `--bench NAME` builds that target in every package, also where we pass it over.
    fn is_in_the_way(&self, package: &str) -> bool {
        let is_wanted = |name: &str| self.benches.iter().any(|bench| bench.name == name);
        let mut passed_over = self.passed_over.iter().map(|(bench, _)| bench);
        self.benches.iter().all(|bench| bench.package != package)
            && passed_over.any(|bench| bench.package == package && is_wanted(&bench.name))
    }
}
