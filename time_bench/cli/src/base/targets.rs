//! Hands the builds to the library, in its own terms.

use std::path::PathBuf;

use time_bench::internal::{self, Build, Target};
use time_bench::{Error, Report};

use super::args::BaseArgs;
use super::built::Built;
use super::layouts::Layouts;
use super::{Prepared, prepare};

/// Builds both sides, and describes them in `preface`. Keep the second result until the
/// comparison ends. Call [`time_bench::catch_interrupts`] first.
pub fn targets(
    args: &BaseArgs,
    quiet: bool,
    preface: &mut Report,
) -> Result<(Vec<Target>, Prepared), Error> {
    let mut prepared = prepare(args, quiet)?;
    for (name, value) in &prepared.facts {
        preface.set_context(name, value);
    }
    for note in &prepared.notes {
        preface.warn(None, "build_note", note);
    }
    let mut targets = Vec::new();
    for super::Target { name, old, new } in std::mem::take(&mut prepared.targets) {
        if old.is_none() != new.is_none() {
            let side = if old.is_none() {
                "working tree"
            } else {
                "base"
            };
            preface.warn(
                None,
                "build_note",
                format!("only the {side} has the target {name}"),
            );
        }
        targets.push(Target {
            name,
            builds: [old.map(Build::from), new.map(Build::from)],
            only: None,
        });
    }
    Ok((targets, prepared))
}

impl From<Built> for Build {
    fn from(built: Built) -> Self {
        Self {
            executable: built.executable,
            folder: Some(built.folder),
            env: built.env,
            layouts: built.layouts.map(|layouts| Box::new(layouts) as _),
            ..Self::default()
        }
    }
}

impl internal::Layouts for Layouts {
    fn count(&self) -> usize {
        self.count()
    }

    fn executable(&self, index: usize) -> Result<PathBuf, Error> {
        self.executable(index)
    }
}
