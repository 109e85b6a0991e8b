//! Writes the files of a commit into a folder, through an index of our own.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use time_bench::{Error, ErrorKind};

use super::files::{make_empty_folder, remove};
use super::git::{Repository, ask, entries, git};
use super::large_files::wanted_whole;
use super::process::{Stderr, run};

/// These would write to the user's repository, run its hooks, or leave files out.
const SETTINGS_OFF: [&str; 4] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];

const FILES_A_COMMAND: usize = 200;

/// The files of a commit.
pub struct Checkout {
    pub folder: PathBuf,
    /// Submodules that were left empty, as the user has not cloned them either.
    pub absent_submodules: Vec<PathBuf>,
    index: PathBuf,
}

/// The repository or one of its submodules, at one commit.
struct Module {
    git_folder: PathBuf,
    commit: String,
    /// From the top of the repository.
    path: PathBuf,
}

impl Checkout {
    /// Everything is written under `scratch`.
    pub fn new(repository: &Repository, commit: &str, scratch: &Path) -> Result<Self, Error> {
        let mut checkout = Self {
            folder: scratch.join("checkout"),
            absent_submodules: Vec::new(),
            index: scratch.join("index"),
        };
        let mut pending = vec![Module {
            git_folder: git_folder_of(&repository.root)?,
            commit: commit.to_owned(),
            path: PathBuf::new(),
        }];
        while let Some(module) = pending.pop() {
            checkout.write_files(&module, &repository.root)?;
            for (path, commit) in checkout.submodules(&module)? {
                let found = checkout.find_submodule(repository, &module, &path)?;
                let path = module.path.join(path);
                match found {
                    Some(git_folder) => pending.push(Module {
                        git_folder,
                        commit,
                        path,
                    }),
                    None => checkout.absent_submodules.push(path),
                }
            }
        }
        Ok(checkout)
    }

    fn git(&self, module: &Module) -> Command {
        let folder = self.folder.join(&module.path);
        let mut command = git(&folder);
        command.env("GIT_DIR", &module.git_folder);
        command.env("GIT_WORK_TREE", &folder);
        command.env("GIT_INDEX_FILE", &self.index);
        for setting in SETTINGS_OFF {
            command.args(["-c", setting]);
        }
        command
    }

    /// Unlike `git archive`, this heeds no `export-ignore`, so the files are those of a clone.
    fn write_files(&self, module: &Module, working_tree: &Path) -> Result<(), Error> {
        let own_folder = self.folder.join(&module.path);
        make_empty_folder(&own_folder)?;
        remove(&self.index)?;
        let (commit, folder) = (&module.commit, Path::new(".").join(&module.path));
        // In a partial clone this fetches all that is missing at once, and `checkout-index` would not.
        let mut read_tree = self.git(module);
        read_tree.args(["read-tree", "--reset", "-u", commit]);
        run(read_tree.env("GIT_LFS_SKIP_SMUDGE", "1"), Stderr::Keep)?.or_refuse(&format!(
            "the base needs commit {commit} in {}. Run `git fetch origin {commit}` in that folder",
            folder.display()
        ))?;

        let listed = ask(self
            .git(module)
            .args(["ls-files", "-z", ":(attr:filter=lfs)"]))?;
        let files = entries(&listed.stdout).map(|file| OsStr::from_bytes(file).into());
        let whole = wanted_whole(
            files.collect(),
            &own_folder,
            &working_tree.join(&module.path),
        );
        for files in whole.chunks(FILES_A_COMMAND) {
            files
                .iter()
                .try_for_each(|file| remove(&own_folder.join(file)))?;
            let mut command = self.git(module);
            command.env_remove("GIT_LFS_SKIP_SMUDGE");
            ask(command.args(["checkout-index", "--"]).args(files))?;
        }
        Ok(())
    }

    /// Adds the likely cause to an error of cargo's, if it lies here.
    pub fn explain(&self, error: Error) -> Error {
        match self.absent_submodules.first() {
            Some(path) if error.kind() != ErrorKind::Interrupted => Error::usage(format!(
                "{error}. Its submodule {} is not cloned here: run `git submodule update --init \
                 --recursive` on a revision that has it",
                path.display()
            )),
            _ => error,
        }
    }

    /// The path and the commit of each submodule.
    fn submodules(&self, module: &Module) -> Result<Vec<(PathBuf, String)>, Error> {
        let listed = ask(self.git(module).args(["ls-tree", "-rz", &module.commit]))?;
        let mut submodules = Vec::new();
        for entry in entries(&listed.stdout) {
            if let Some(rest) = entry.strip_prefix(b"160000 commit ")
                && let Some(tab) = rest.iter().position(|&byte| byte == b'\t')
            {
                let commit = String::from_utf8_lossy(&rest[..tab]).into_owned();
                submodules.push((OsStr::from_bytes(&rest[tab + 1..]).into(), commit));
            }
        }
        Ok(submodules)
    }

    /// The git folder of the user's clone of a submodule.
    fn find_submodule(
        &self,
        repository: &Repository,
        parent: &Module,
        path: &Path,
    ) -> Result<Option<PathBuf>, Error> {
        // git keeps it by name, also after the submodule was moved or removed.
        if let Some(name) = self.submodule_name(parent, path)? {
            let kept = parent.git_folder.join("modules").join(name);
            if kept.is_dir() {
                return Ok(Some(kept));
            }
        }
        let in_place = repository.root.join(&parent.path).join(path);
        let is_cloned = in_place.join(".git").exists();
        is_cloned.then(|| git_folder_of(&in_place)).transpose()
    }

    fn submodule_name(&self, parent: &Module, path: &Path) -> Result<Option<String>, Error> {
        let mut command = self.git(parent);
        command.args(["config", "--file=.gitmodules", "-z", "--list"]);
        let settings = run(&mut command, Stderr::Keep)?.text();
        for setting in settings.split('\0') {
            if let Some((key, value)) = setting.split_once('\n')
                && let Some(rest) = key.strip_prefix("submodule.")
                && let Some(name) = rest.strip_suffix(".path")
                && Path::new(value) == path
            {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(None)
    }
}

fn git_folder_of(working_tree: &Path) -> Result<PathBuf, Error> {
    Ok(ask(git(working_tree).args(["rev-parse", "--absolute-git-dir"]))?.path())
}
