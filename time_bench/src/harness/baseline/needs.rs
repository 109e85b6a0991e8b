//! The other products of the build that a bench target runs or reads. A copy of the target would
//! use today's, and so would measure some of today's code.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::files::digest;

/// What cargo or a build script leaves for the compiler, and no program needs as it runs.
const ONLY_FOR_BUILDING: [&str; 7] = ["a", "d", "o", "pdb", "rlib", "rmeta", "rs"];

/// A file, as it was when a copy was kept.
#[derive(Debug, PartialEq)]
pub(super) struct Need {
    pub path: PathBuf,
    /// Such a file matters only to benchmarks that start programs.
    pub is_tool: bool,
    digest: String,
}

impl Need {
    pub fn has_changed(&self) -> bool {
        digest(&self.path).ok().as_ref() != Some(&self.digest)
    }

    pub fn line(&self) -> String {
        format!("{} {} {}\n", self.is_tool, self.digest, self.path.display())
    }

    pub fn from_line(line: &str) -> Option<Self> {
        let mut words = line.splitn(3, ' ');
        Some(Self {
            is_tool: words.next()?.parse().ok()?,
            digest: words.next()?.to_owned(),
            path: words.next()?.into(),
        })
    }
}

/// The libraries, programs and generated files that `executable` names, and with `starts_programs`
/// all of the package's programs. `profile` is a folder such as `target/release`.
pub(super) fn of(executable: &Path, profile: &Path, starts_programs: bool) -> Vec<Need> {
    let contents = fs::read(executable).unwrap_or_default();
    let contents = String::from_utf8_lossy(&contents);
    let mut needs = Vec::new();
    let mut consider = |path: PathBuf, may_be_tool: bool| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default();
        let is_tool = may_be_tool && extension == std::env::consts::EXE_EXTENSION;
        let is_for_building = ONLY_FOR_BUILDING.iter().any(|end| extension == *end);
        let is_needed = match is_tool {
            true => starts_programs || contents.contains(&*path.to_string_lossy()),
            false => !is_for_building && contents.contains(&*name),
        };
        if is_needed && !name.starts_with('.') && path != executable {
            needs.extend(digest(&path).ok().map(|digest| Need {
                path,
                is_tool,
                digest,
            }));
        }
    };
    for folder in [profile.to_owned(), profile.join("examples")] {
        files_in(&folder, false)
            .into_iter()
            .for_each(|path| consider(path, true));
    }
    // Cargo names the folders of shared libraries, and of what a build script made.
    for variable in ["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "OUT_DIR"] {
        for folder in std::env::split_paths(&std::env::var_os(variable).unwrap_or_default()) {
            if folder.starts_with(profile) && folder != profile {
                let files = files_in(&folder, variable == "OUT_DIR");
                files.into_iter().for_each(|path| consider(path, false));
            }
        }
    }
    needs
}

fn files_in(folder: &Path, with_subfolders: bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true if with_subfolders => files.extend(files_in(&entry.path(), true)),
            true => {}
            false => files.push(entry.path()),
        }
    }
    files
}
