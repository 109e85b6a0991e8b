//! Questions to the user's repository. None of them writes to it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use time_bench::Error;

use super::process::{Finished, Stderr, run};

pub struct Repository {
    /// The top of the working tree.
    pub root: PathBuf,
}

/// git, in the repository that holds `folder`.
pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    // A hook inherits these, and they would send a submodule's commands to its parent.
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
    ] {
        command.env_remove(name);
    }
    // A file system monitor would start a daemon, which keeps its files in the repository.
    command.args(["-c", "core.fsmonitor="]);
    command
}

/// Runs a git command that has no ordinary reason to fail.
pub fn ask(command: &mut Command) -> Result<Finished, Error> {
    run(command, Stderr::Keep)?.or_refuse("git failed, for the reason above")
}

/// The entries of what git prints under `-z`.
pub fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|entry| !entry.is_empty())
}

/// The files and folders that git ignores in the working tree at `root`.
pub fn ignored_paths(root: &Path) -> Result<HashSet<PathBuf>, Error> {
    let flags = ["--others", "--ignored", "--exclude-standard", "--directory"];
    let listed = ask(git(root).args(["ls-files", "-z"]).args(flags))?;
    let paths = entries(&listed.stdout).map(|path| root.join(OsStr::from_bytes(path)));
    Ok(paths.collect())
}

impl Repository {
    pub fn holding(folder: &Path) -> Result<Self, Error> {
        let mut command = git(folder);
        command.args(["rev-parse", "--show-toplevel"]);
        let found = run(&mut command, Stderr::Keep)?.or_refuse(
            "this needs a git repository, and git finds none here. Run it inside one, or \
             compare two executables: time_bench versus OLD_EXE NEW_EXE",
        )?;
        Ok(Self { root: found.path() })
    }

    /// The full name of the commit that the user means.
    pub fn commit(&self, revision: &str) -> Result<String, Error> {
        if revision.is_empty() || revision.starts_with(['-', '^']) {
            return Err(Error::usage(format!(
                "`{revision}` is not a revision: name a branch, tag or commit, such as main"
            )));
        }
        // In two steps, since a suffix would become a part of the pattern in `:/pattern`.
        if let Some(object) = self.object(revision)?
            && let Some(commit) = self.object(&format!("{object}^{{commit}}"))?
        {
            return Ok(commit);
        }
        let remedy = if self.object("HEAD")?.is_none() {
            "there is no commit yet. Commit the version that you want to compare with"
        } else if self.git_path("shallow")?.exists() {
            "this is a shallow clone. Run `git fetch --unshallow`, or run \
             `git fetch --depth=1 origin BRANCH` and name FETCH_HEAD"
        } else {
            "`git branch --all` and `git tag` list the names, and `git fetch` brings new ones"
        };
        Err(Error::usage(format!(
            "git knows no commit `{revision}`: {remedy}"
        )))
    }

    /// The hash and subject of each commit after `from` up to `to`, along first parents, and before
    /// them of the first one's parent.
    pub fn first_parents(&self, from: &str, to: &str) -> Result<Vec<(String, String)>, Error> {
        let list = |flags: &[&str]| {
            let mut command = git(&self.root);
            command.args([
                "rev-list",
                "--first-parent",
                "--no-commit-header",
                "--format=%H %s",
            ]);
            Ok::<_, Error>(ask(command.args(flags).arg(to).arg("--"))?.text())
        };
        let count = list(&[&format!("^{from}")])?.lines().count();
        let listed = list(&[&format!("--max-count={}", count + 1)])?;
        let split = |line: &str| {
            let (hash, subject) = line.split_once(' ').unwrap_or((line, ""));
            (hash.to_owned(), subject.to_owned())
        };
        Ok(listed.lines().rev().map(split).collect())
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> Result<bool, Error> {
        let mut command = git(&self.root);
        command.args(["merge-base", "--is-ancestor", ancestor, of]);
        Ok(run(&mut command, Stderr::Keep)?.status.success())
    }

    pub fn object(&self, name: &str) -> Result<Option<String>, Error> {
        let mut command = git(&self.root);
        command.args(["rev-parse", "--verify", "--quiet", name]);
        let found = run(&mut command, Stderr::Keep)?;
        Ok(found.status.success().then(|| found.text()))
    }

    pub fn tracks(&self, path: &Path) -> Result<bool, Error> {
        let mut command = git(&self.root);
        command.args(["--literal-pathspecs", "ls-files", "--"]);
        Ok(!ask(command.arg(path))?.stdout.is_empty())
    }

    /// The files of a `.git` folder that is at `commit`, and borrows this repository's objects and
    /// tags. With it, a build script can ask git for a version. See gitrepository-layout(5).
    pub fn borrowing_git_folder(&self, commit: &str) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
        let format = "--format=%(objectname) %(refname)";
        let tags = ask(git(&self.root).args(["for-each-ref", format, "refs/tags"]))?;
        let hash = ask(git(&self.root).args(["rev-parse", "--show-object-format"]))?.text();
        let config =
            format!("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {hash}\n");
        let objects = self.git_path("objects")?.into_os_string();

        let mut files = vec![
            ("HEAD", format!("{commit}\n").into_bytes()),
            ("config", config.into_bytes()),
            ("packed-refs", tags.stdout),
            ("objects/info/alternates", objects.into_encoded_bytes()),
            // git takes a folder for a repository only if it has `refs`.
            ("refs/.keep", Vec::new()),
        ];
        if let Ok(boundary) = std::fs::read(self.git_path("shallow")?) {
            files.push(("shallow", boundary));
        }
        let in_git_folder = |(name, contents)| (Path::new(".git").join(name), contents);
        Ok(files.into_iter().map(in_git_folder).collect())
    }

    /// Where git keeps one of its own files.
    pub fn git_path(&self, name: &str) -> Result<PathBuf, Error> {
        let found = ask(git(&self.root).args(["rev-parse", "--git-path", name]))?;
        Ok(self.root.join(found.path()))
    }
}
