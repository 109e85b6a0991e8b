//! Copies the working tree, and any commit, into the cache, ready for cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use time_bench::{Error, Report};

use super::bench_files::BenchFiles;
use super::borrow::{Loan, Package, Tree, moved};
use super::build::Build;
use super::cache::Cache;
use super::cargo::Cargo;
use super::checkout::Checkout;
use super::files::{AtPath, digest, digest_of_contents, remove};
use super::harness::{Harness, LIBRARIES};
use super::ignored::{self, Ignored};
use super::lock_file::{self, Earlier};
use super::manifests::{MANIFEST, Manifests};
use super::plan::{Entry, Plan};
use super::relocate::without_dots;
use super::select::{self, BenchId};
use super::settings::Settings;
use super::side::{Project, Side};
use super::sources::Sources;
use super::{copy, differences};

/// The working tree's folder in the cache. A base's has a name as long, since paths end up in the
/// programs and on their stacks.
const NEW: &str = "new";
const COPY: &str = "tree";

pub struct Builder<'a> {
    pub sources: Sources,
    pub cache: Cache,
    ignored: Ignored,
    pub working_tree: Side<'a>,
    cargo: &'a Cargo<'a>,
    tree: Tree,
    harness: Harness,
    /// Those of the working tree that have bench targets to measure.
    packages: Vec<Package>,
}

/// Which of the working tree's bench targets a commit gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Borrowing {
    None,
    Missing,
    All,
}

/// A commit that cargo has read, and not yet built.
pub struct Revision<'a> {
    pub side: Side<'a>,
    pub borrowed: BTreeSet<BenchId>,
    /// Submodules that were left empty, as the user has not cloned them either.
    pub absent_submodules: Vec<PathBuf>,
    /// Files of settings that it has otherwise than the working tree.
    pub other_settings: Vec<PathBuf>,
    /// The ignored files that it gets once it is built.
    data: Plan,
}

impl<'a> Builder<'a> {
    pub fn new(sources: Sources, cargo: &'a Cargo, quiet: bool) -> Result<Self, Error> {
        let root = &sources.repository.root;
        let cache = Cache::open(&root.join(&sources.workspace), quiet)?;
        let copy = cache.folder.join(NEW).join(COPY);
        let relocation = sources.relocation(&copy);
        let plan = Plan::of(root, &sources.workspace, &relocation)?;
        let ignored = Ignored::of(&plan, &cache.folder.join("ignored"))?;

        let earlier_lock = Earlier::read(copy.join(&sources.workspace).join("Cargo.lock"));
        let head = sources.repository.object("HEAD")?.unwrap_or_default();
        update_copy(&sources, &copy, &plan, &head)?;
        ignored.lend(&plan, &relocation)?;
        let mut side = Side::open(Project {
            cargo,
            folder: cache.folder.join(NEW),
            manifest: copy.join(&sources.package).join(MANIFEST),
            sources: copy.clone(),
            store: cache.folder.clone(),
            settings: Settings::of(cargo, &relocation, &cache.folder.join("vendored"), None)?,
            complaint: "the working tree does not build".to_owned(),
        })?;
        side.workspace_in_copy()?;
        side.check_packages()?;
        side.select(&select::packages(&side.metadata, cargo.args))?;
        earlier_lock.map_or(Ok(()), Earlier::restore_time_if_unchanged)?;
        side.check_selection()?;

        let tree = Tree {
            manifests: Manifests::of(&plan),
            workspace: sources.workspace.clone(),
            plan,
            copy,
        };
        let mut packages = members(&side, &tree)?;
        let dependencies = Vec::from_iter(packages.iter().flat_map(|one| one.dependencies.clone()));
        let root_manifest = tree
            .manifests
            .0
            .get(&tree.workspace)
            .cloned()
            .unwrap_or_default();
        packages.retain(|package| !package.benches.is_empty());
        Ok(Self {
            harness: Harness::of(&dependencies, &root_manifest, side.workspace()),
            working_tree: side,
            sources,
            cache,
            ignored,
            cargo,
            tree,
            packages,
        })
    }

    /// Copies `commit` to `folder` of the cache. Errors call it `name`.
    pub fn open(
        &self,
        commit: &str,
        name: &str,
        folder: &Path,
        borrowing: Borrowing,
    ) -> Result<Revision<'a>, Error> {
        let (sources, cargo) = (&self.sources, self.cargo);
        let checkout = Checkout::new(&sources.repository, commit, &self.cache.scratch())?;
        let copy = self.cache.folder.join(folder).join(COPY);
        let relocation = sources.relocation(&copy);
        let plan = Plan::of(&checkout.folder, &sources.workspace, &relocation)?;
        let (tree, borrowed) = self.equip(plan, &copy, borrowing);
        let Some(package) = (sources.package.ancestors())
            .find(|folder| tree.plan.0.contains_key(&folder.join(MANIFEST)))
        else {
            return Err(Error::usage(format!(
                "{name} has no {}. Choose a revision that has this project",
                sources.package.join(MANIFEST).display()
            )));
        };

        let earlier_lock = Earlier::read(copy.join(&sources.workspace).join("Cargo.lock"));
        update_copy(sources, &copy, &tree.plan, commit)?;
        self.ignored
            .lend(&self.data_for(&tree, true), &relocation)?;
        let todays = Some(self.working_tree.settings());
        let mut side = Side::open(Project {
            cargo,
            folder: self.cache.folder.join(folder),
            manifest: copy.join(package).join(MANIFEST),
            sources: copy.clone(),
            store: self.cache.folder.clone(),
            settings: Settings::of(
                cargo,
                &relocation,
                &self.cache.folder.join("vendored"),
                todays,
            )?,
            complaint: format!("{name} does not build"),
        })
        .map_err(|error| checkout.explain(error))?;
        if !checkout
            .folder
            .join(side.workspace_in_copy()?)
            .join("Cargo.lock")
            .exists()
        {
            // Or an earlier run's would pin versions that this revision does not.
            remove(&side.lock_file())?;
        }
        self.select(&mut side, borrowing)
            .map_err(|error| checkout.explain(error))?;
        earlier_lock.map_or(Ok(()), Earlier::restore_time_if_unchanged)?;

        let here = cargo.config.current_dir();
        let other_settings =
            differences::other_settings(&sources.repository, here, &checkout.folder)?;
        remove(&checkout.folder)?;
        Ok(Revision {
            side,
            borrowed,
            absent_submodules: checkout.absent_submodules,
            other_settings,
            data: self.data_for(&tree, false),
        })
    }

    /// Ignored files come after the build, since they may have been made from the working tree's code.
    pub fn build(&self, revision: &Revision) -> Result<Build, Error> {
        let (build, copy) = (revision.side.build()?, revision.side.sources());
        differences::check_it_has_its_own_code(
            &build,
            &self.cache.folder,
            &self.sources.repository,
        )?;
        self.ignored
            .lend(&revision.data, &self.sources.relocation(copy))?;
        Ok(build)
    }

    pub fn into_cache(self) -> Cache {
        self.cache
    }

    pub fn describe(&self, report: &mut Report) {
        let left_out = self.ignored.left_out.iter();
        let names = Vec::from_iter(left_out.map(|place| place.display().to_string()));
        if !names.is_empty() {
            let value = format!(
                "{}, as ignored by git and over 2 GiB or unreadable",
                names.join(", ")
            );
            report.set_context("on neither side", value);
        }
    }

    /// Stands for all that the working tree brings to the build of a commit.
    pub fn digest(&self) -> Result<String, Error> {
        let mut parts = vec![self.cargo.digest()?, format!("{:?}", self.harness)];
        parts.extend(lock_file::pins_of(
            &self.working_tree.lock_file(),
            &LIBRARIES,
        )?);
        for folder in self
            .harness
            .folders()
            .iter()
            .filter(|folder| folder.exists())
        {
            parts.push(digest_of_contents(folder)?);
        }
        for package in &self.packages {
            let for_tests = package.dependencies.iter().filter(|one| one.is_for_tests());
            let for_tests = for_tests.filter(|one| !one.details.contains_key("path"));
            parts.extend(for_tests.map(|one| format!("{one:?}")));
            let places = package.benches.values().flat_map(BenchFiles::places);
            for (place, entry) in places.flat_map(|place| self.tree.plan.under(place)) {
                parts.push(match entry {
                    Entry::Ignored(path) => digest((place, ignored::list(path).ok())),
                    _ => digest((place, entry.contents())),
                });
            }
        }
        Ok(digest(parts))
    }

    /// Stands for all of the working tree's sources, any of which may decide what benchmarks it has.
    pub fn digest_of_working_tree(&self) -> String {
        let each = |(place, entry): (_, &Entry)| digest((place, entry.contents()));
        digest(Vec::from_iter(self.tree.plan.0.iter().map(each)))
    }

    /// Adds time_bench and bench targets to the files of a commit.
    fn equip(&self, plan: Plan, copy: &Path, borrowing: Borrowing) -> (Tree, BTreeSet<BenchId>) {
        let committed = Manifests::of(&plan);
        let mut tree = Tree {
            plan,
            manifests: committed.clone(),
            copy: copy.to_owned(),
            workspace: self.tree.workspace.clone(),
        };
        self.harness.give_to(&mut tree.manifests, &tree.workspace);
        let mut borrowed = BTreeSet::new();
        for package in self
            .packages
            .iter()
            .filter(|_| borrowing != Borrowing::None)
        {
            let mut loan = Loan {
                lender: &self.tree,
                borrower: &mut tree,
                replaces: borrowing == Borrowing::All,
            };
            borrowed.extend(loan.lend(package));
        }
        tree.manifests.write_changes(&committed, &mut tree.plan);
        (tree, borrowed)
    }

    /// The ignored files, each where a commit's benchmarks will look for it: all, or those that
    /// they name and so may need in order to compile.
    fn data_for(&self, tree: &Tree, only_named: bool) -> Plan {
        let mut data = Plan::default();
        for (place, source) in self.tree.plan.ignored() {
            for package in &self.packages {
                let mut named = package.benches.values().flat_map(BenchFiles::places);
                let is_named = named.any(|named| place.starts_with(named));
                let folder = tree.manifests.folder_of(&package.name, &package.folder);
                let own_place =
                    match folder.filter(|_| is_named || place.starts_with(&package.folder)) {
                        Some(folder) => moved(place, &package.folder, &folder),
                        None => place.clone(),
                    };
                if (is_named || !only_named) && !own_place.starts_with("..") {
                    data.0.insert(own_place, Entry::Ignored(source.clone()));
                }
            }
        }
        data
    }

    /// Finds a commit's bench targets, and the versions of its dependencies.
    fn select(&self, side: &mut Side, borrowing: Borrowing) -> Result<(), Error> {
        let (args, today) = (self.cargo.args, &self.working_tree);
        // By name, since a package may have moved. From the top, removed packages count too.
        let mut packages = select::packages(&today.metadata, args);
        let is_from_the_top = self.sources.package == self.sources.workspace || args.workspace;
        if is_from_the_top && borrowing != Borrowing::All {
            packages.extend(select::packages(&side.metadata, args));
        }
        let locks = (side.lock_file(), today.lock_file());
        lock_file::complete(&locks.0, &locks.1, &LIBRARIES.map(str::to_owned).into())?;
        match side.select(&packages) {
            // It pins a package that time_bench needs too, at a version that is too old.
            Err(error) if error.to_string().contains("failed to select a version") => {
                let needed = lock_file::needed_by(&locks.1, &LIBRARIES)?;
                lock_file::complete(&locks.0, &locks.1, &needed)?;
                side.select(&packages)?;
            }
            selected => selected?,
        }
        if borrowing == Borrowing::All {
            side.benches.retain(|bench| today.benches.contains(bench));
        }
        Ok(())
    }
}

fn update_copy(sources: &Sources, copy: &Path, plan: &Plan, commit: &str) -> Result<(), Error> {
    let mut plan = plan.clone();
    plan.0
        .retain(|_, entry| !matches!(entry, Entry::Ignored(_)));
    for (path, contents) in sources.repository.borrowing_git_folder(commit)? {
        plan.add(path, Entry::Text(contents));
    }
    ignored::take_back(copy)?;
    copy::update(copy, &plan)
}

fn members(side: &Side, tree: &Tree) -> Result<Vec<Package>, Error> {
    let place_of = |path: &Path| Ok::<_, Error>(path.strip_prefix(&tree.copy).at(path)?.to_owned());
    let mut packages = Vec::new();
    for member in &side.metadata.packages {
        let Ok(manifest) = place_of(member.manifest_path.as_std_path()) else {
            continue;
        };
        let (folder, mut benches) = (manifest.with_file_name(""), BTreeMap::new());
        for bench in side
            .benches
            .iter()
            .filter(|bench| bench.package == *member.name)
        {
            let mut targets = member.targets.iter().filter(|target| target.is_bench());
            if let Some(target) = targets.find(|target| target.name == bench.name)
                && let Ok(main) = place_of(&without_dots(target.src_path.as_std_path()))
            {
                benches.insert(
                    bench.name.clone(),
                    BenchFiles::find(&tree.plan, &folder, main),
                );
            }
        }
        if tree.manifests.0.contains_key(&folder) {
            packages.push(Package {
                name: member.name.to_string(),
                edition: member.edition.as_str().to_owned(),
                version: member.version.to_string(),
                dependencies: tree
                    .manifests
                    .dependencies(&folder, &tree.workspace, &tree.copy),
                folder,
                benches,
            });
        }
    }
    Ok(packages)
}
