//! Where the user's project lies in its repository.

use std::path::{Path, PathBuf};

use time_bench::Error;

use super::cargo::Cargo;
use super::git::Repository;
use super::relocate::Relocation;

pub struct Sources {
    pub repository: Repository,
    /// The folder of the manifest that the user's cargo finds, from the top of the repository.
    pub package: PathBuf,
    /// The folder of its workspace, likewise.
    pub workspace: PathBuf,
}

impl Sources {
    pub fn find(repository: Repository, cargo: &Cargo) -> Result<Self, Error> {
        let package = cargo.locate(&[])?;
        let workspace = cargo.locate(&["--workspace"])?;
        let root = &repository.root;
        let (Ok(package), Ok(inside)) = (package.strip_prefix(root), workspace.strip_prefix(root))
        else {
            return Err(Error::usage(format!(
                "the cargo workspace {} reaches outside the git repository {}. Run this in a \
                 repository that holds the whole workspace",
                workspace.display(),
                root.display()
            )));
        };
        Ok(Self {
            package: package.to_owned(),
            workspace: inside.to_owned(),
            repository,
        })
    }

    pub fn relocation<'a>(&'a self, copy: &'a Path) -> Relocation<'a> {
        Relocation {
            repository: &self.repository.root,
            copy,
        }
    }
}
