//! Builds the commits of a range with the working tree's bench targets, each in a folder of its own.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use time_bench::internal::{Build, Target, interruption};
use time_bench::{Error, ErrorKind, Report};

use super::builder::{Borrowing, Builder};
use super::built::{self, Built};
use super::cache::{Bound, mark_as_used, trim};
use super::cargo::Cargo;
use super::files::remove;
use super::git::Repository;
use super::relink::give_layouts;
use super::select::{BenchId, unique_name};
use super::sources::Sources;

const FOLDER: &str = "commits";
/// Beyond it, the builds that were used longest ago are removed.
const BOUND: Bound = Bound {
    folders: 24,
    bytes: 6 << 30,
};

/// Why a benchmark cannot be measured at a commit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The commit runs, and has no such benchmark.
    Absent,
    /// Its code does not compile.
    Code,
    /// It was not built for another cause, which may be gone at the next call.
    Build,
    Run,
}

impl Fault {
    pub fn of_run(cause: impl Display) -> Self {
        Self {
            kind: FaultKind::Run,
            cause: format!("it does not run: {cause}"),
        }
    }
}

pub struct Commits<'a> {
    builder: Builder<'a>,
    cargo: &'a Cargo<'a>,
    built: HashMap<String, BTreeMap<BenchId, Result<Built, Fault>>>,
}

impl<'a> Commits<'a> {
    pub fn new(repository: Repository, cargo: &'a Cargo, quiet: bool) -> Result<Self, Error> {
        Ok(Self {
            builder: Builder::new(Sources::find(repository, cargo)?, cargo, quiet)?,
            cargo,
            built: HashMap::new(),
        })
    }

    /// This workspace's part of the cache, which is ours for as long as `self` lives.
    pub fn folder(&self) -> &Path {
        &self.builder.cache.folder
    }

    /// While it stays the same, so does the build of any commit.
    pub fn digest(&self) -> Result<String, Error> {
        self.builder.digest()
    }

    pub fn digest_of_working_tree(&self) -> String {
        self.builder.digest_of_working_tree()
    }

    pub fn describe(&self, report: &mut Report) -> Result<(), Error> {
        self.builder.describe(report);
        self.cargo.describe(report)
    }

    /// Builds the working tree. Each of its targets comes with its name.
    pub fn working_tree(&self) -> Result<Vec<(String, Build)>, Error> {
        let side = &self.builder.working_tree;
        let build = side.build()?;
        build.check("the working tree does not build", "")?;
        let all = Built::all(side, &build, self.cargo)?;
        let named = |(bench, built): (_, &Built)| {
            (unique_name(bench, &side.benches), built.to_build(false))
        };
        Ok(all.iter().map(named).collect())
    }

    pub fn has_built(&self, commit: &str) -> bool {
        self.built.contains_key(commit) && self.folder().join(folder_of(commit)).exists()
    }

    /// Builds `commit` unless that has been done.
    pub fn build(&mut self, commit: &str, target: &str) -> Result<Result<Build, Fault>, Error> {
        let has_built = self.has_built(commit);
        mark_as_used(&self.folder().join(folder_of(commit)))?;
        if !has_built {
            let all = self.build_all(commit)?;
            self.built.insert(commit.to_owned(), all);
        }
        let built = self.built[commit][self.bench(target)].as_ref();
        Ok(built
            .map(|built| built.to_build(false))
            .map_err(Fault::clone))
    }

    /// Two builds of a target, in layouts that no comparison has had. `notes` says if they have none.
    pub fn pair(
        &self,
        commits: [&str; 2],
        target: &str,
        notes: &mut Report,
    ) -> Result<Target, Error> {
        let bench = self.bench(target);
        let mut sides = commits.map(|commit| self.built[commit][bench].clone().ok());
        for (side, name) in sides
            .iter_mut()
            .flatten()
            .zip(["layouts-old", "layouts-new"])
        {
            let folder = self.builder.cache.scratch().join(name);
            remove(&folder)?;
            give_layouts(vec![(bench, side)], self.cargo.args, &folder, notes)?;
        }
        Ok(built::target(
            target.to_owned(),
            sides.each_ref().map(Option::as_ref),
        ))
    }

    /// Call it between comparisons.
    pub fn make_room(&self) -> Result<(), Error> {
        let folder = self.folder().join(FOLDER);
        if folder.exists() {
            trim(&folder, &BOUND)
        } else {
            Ok(())
        }
    }

    fn bench(&self, target: &str) -> &BenchId {
        let benches = &self.builder.working_tree.benches;
        let named = benches
            .iter()
            .find(|bench| unique_name(bench, benches) == target);
        named.expect("the name is one of the working tree's")
    }

    fn build_all(&self, commit: &str) -> Result<BTreeMap<BenchId, Result<Built, Fault>>, Error> {
        let opened = self
            .builder
            .open(commit, "it", &folder_of(commit), Borrowing::All);
        let outcome = opened.and_then(|revision| {
            let build = self.builder.build(&revision)?;
            Ok((
                Built::all(&revision.side, &build, self.cargo)?,
                build,
                revision.side.benches,
            ))
        });
        let fault = |cause: String, kind| Err(Fault { kind, cause });
        let mut all = BTreeMap::new();
        for bench in &self.builder.working_tree.benches {
            let own = match &outcome {
                Err(error) if error.kind() == ErrorKind::Interrupted => {
                    return Err(interruption());
                }
                Err(error) => fault(error.to_string(), FaultKind::Build),
                Ok((built, ..)) if built.contains_key(bench) => Ok(built[bench].clone()),
                Ok((_, build, benches)) if benches.contains(bench) => {
                    let cause = format!("it does not build: {}", build.cause_for(bench));
                    match build.has_faulty_code() {
                        true => fault(cause, FaultKind::Code),
                        false => fault(cause, FaultKind::Build),
                    }
                }
                Ok(_) => fault(
                    format!("it has no package {}", bench.package),
                    FaultKind::Code,
                ),
            };
            all.insert(bench.clone(), own);
        }
        Ok(all)
    }
}

fn folder_of(commit: &str) -> PathBuf {
    Path::new(FOLDER).join(format!("{commit:.12}"))
}
