//! The two sides of `versus --base`, and what the user should know of how they were built.

use std::path::Path;

use time_bench::internal::{Target, write_stderr};
use time_bench::{Error, ErrorKind, Report};

use super::args::BaseArgs;
use super::build::Build;
use super::builder::{Borrowing, Builder, Revision};
use super::built::{self, Built};
use super::cache::Cache;
use super::cargo::Cargo;
use super::git::Repository;
use super::select::{self, Obstacle};
use super::sources::Sources;
use super::{differences, lock_file, relink};

const OLD: &str = "old";
const NOTE: &str = "build_note";
const REMEDY: &str = "It has only its committed files, and is built with your toolchain and flags. \
    Choose another revision, or fewer targets with --bench or -p";

/// Builds both sides, and describes them in `preface`. Keep the cache until the comparison ends: it
/// holds the lock and the layouts. Call [`time_bench::catch_interrupts`] first.
pub fn targets(
    revision: &str,
    args: &BaseArgs,
    quiet: bool,
    preface: &mut Report,
) -> Result<(Vec<Target>, Cache), Error> {
    let cargo = Cargo::new(args, quiet)?;
    let repository = Repository::holding(cargo.config.current_dir())?;
    let commit = repository.commit(revision)?;
    let base = format!("{revision} ({commit:.12})");
    preface.set_context("base", &base);
    let base = format!("the base {base}");
    let builder = Builder::new(Sources::find(repository, &cargo)?, &cargo, quiet)?;
    let (new, old) = (
        &builder.working_tree,
        open(&builder, &commit, &base, args, preface)?,
    );

    let announce = |side: &str| (!quiet).then(|| write_stderr(format_args!("building {side}")));
    announce("the working tree");
    let new_build = new.build()?;
    new_build.check("the working tree does not build", "")?;
    announce(&base);
    let old_build = builder.build(&old)?;
    let mut sides = [
        Built::all(&old.side, &old_build, &cargo)?,
        Built::all(new, &new_build, &cargo)?,
    ];
    let may_fail = |bench| !args.same_benches && old.borrowed.contains(bench);
    let lacks = |bench| !sides[0].contains_key(bench);
    if new.benches.iter().all(lacks)
        || old
            .side
            .benches
            .iter()
            .any(|bench| lacks(bench) && !may_fail(bench))
    {
        let with = if old.borrowed.is_empty() {
            ""
        } else {
            " with the working tree's bench targets"
        };
        old_build.check(&format!("{base} does not build{with}"), REMEDY)?;
    }

    describe(&builder, &old, &old_build, preface)?;
    cargo.describe(preface)?;
    let benches = &old.side.benches | &new.benches;
    let shared = &old.side.benches & &new.benches;
    for (side, folder) in sides.iter_mut().zip(["layouts-old", "layouts-new"]) {
        let relinked = side.iter_mut().filter(|(bench, _)| shared.contains(bench));
        relink::give_layouts(
            relinked.collect(),
            args,
            &builder.cache.scratch().join(folder),
            preface,
        )?;
    }
    let mut targets = Vec::new();
    for bench in &benches {
        let name = select::unique_name(bench, &benches);
        let builds = sides.each_ref().map(|side| side.get(bench));
        let note = match (builds, old.borrowed.contains(bench)) {
            ([None, _], true) => Some(format!(
                "the base lacks the target {name}, and the working tree's does not compile there: {}",
                old_build.cause_for(bench)
            )),
            ([None, _], false) => Some(format!("only the working tree has the target {name}")),
            ([_, None], _) => Some(format!("only the base has the target {name}")),
            _ => None,
        };
        note.inspect(|note| preface.warn(None, NOTE, note));
        targets.push(built::target(name, builds));
    }
    Ok((targets, builder.into_cache()))
}

/// The base, with at least one of the working tree's targets.
fn open<'a>(
    builder: &Builder<'a>,
    commit: &str,
    base: &str,
    args: &BaseArgs,
    preface: &mut Report,
) -> Result<Revision<'a>, Error> {
    let with = |borrowing| builder.open(commit, base, Path::new(OLD), borrowing);
    let new = &builder.working_tree;
    let old = match with(if args.same_benches {
        Borrowing::All
    } else {
        Borrowing::Missing
    }) {
        // A new target must not keep the others from being compared.
        Err(error) if !args.same_benches && error.kind() != ErrorKind::Interrupted => {
            let own = with(Borrowing::None)?;
            if own.side.benches.is_disjoint(&new.benches) {
                return Err(error);
            }
            preface.warn(
                None,
                NOTE,
                format!("with the targets that it lacks, {error}"),
            );
            own
        }
        opened => opened?,
    };
    if old.side.benches.is_disjoint(&new.benches) {
        let names: Vec<_> = new.benches.iter().map(|bench| &*bench.package).collect();
        return Err(Error::usage(format!(
            "{base} has no bench target to measure in {}. Choose a revision that has that package{}",
            names.join(", "),
            old.side.reasons()
        )));
    }
    Ok(old)
}

fn describe(
    builder: &Builder,
    old: &Revision,
    old_build: &Build,
    preface: &mut Report,
) -> Result<(), Error> {
    let new = &builder.working_tree;
    let borrowed = old.borrowed.iter().map(|bench| bench.name.clone());
    let profiles = differences::profiles_differ(&old.side, new)?
        .then(|| "they differ in Cargo.toml, and each side was built with its own".to_owned());
    let facts = [
        ("targets from the working tree", borrowed.collect()),
        (
            "same on both sides",
            differences::shared_path_dependencies(old_build, &builder.cache.folder),
        ),
        (
            "changed dependencies",
            lock_file::changed_versions(&old.side.lock_file(), &new.lock_file())?,
        ),
        ("profiles", Vec::from_iter(profiles)),
    ];
    for (name, values) in facts.into_iter().filter(|fact| !fact.1.is_empty()) {
        preface.set_context(name, values.join(", "));
    }
    builder.describe(preface);

    let mut notes = Vec::new();
    for (bench, obstacle) in &new.passed_over {
        // Also say why a target that the base has is gone.
        if *obstacle == Obstacle::NoTimeBench || old.side.benches.contains(bench) {
            notes.push(obstacle.explain(bench));
        }
    }
    for path in &old.absent_submodules {
        notes.push(format!(
            "the base lacks its submodule {}, which is not cloned here; `git submodule update \
             --init --recursive` clones it",
            path.display()
        ));
    }
    for path in &old.other_settings {
        notes.push(format!(
            "{} differs in the base, but both sides were built with the working tree's. To measure \
             that change, build each side yourself and compare the executables",
            path.display()
        ));
    }
    notes.iter().for_each(|note| preface.warn(None, NOTE, note));
    Ok(())
}
