//! The same object files, linked again in shuffled orders.

use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::Command;

use time_bench::Error;

use super::files::AtPath;
use super::link_command::LinkCommand;
use super::process::{Stderr, run};

/// Functions, constants and statics: an edit elsewhere moves all three.
const SHUFFLED_SECTIONS: [&str; 4] = [".text*", ".rodata*", ".data*", ".bss*"];

/// The layouts of one side of one target. They are deleted when the cache is dropped.
#[derive(Clone)]
pub struct Layouts {
    link: LinkCommand,
    /// Where rustc ran, since the user's linker flags may hold relative paths.
    workspace: PathBuf,
    env: Vec<(OsString, OsString)>,
    folder: PathBuf,
    /// Each `RandomState` has keys of its own, so no two sides or runs share their seeds.
    seeds: RandomState,
    count: usize,
}

impl time_bench::internal::Layouts for Layouts {
    /// How many layouts there are time and room for.
    fn count(&self) -> usize {
        self.count
    }

    /// Links the layout on its first use. The paths of a target's layouts are all equally long,
    /// since a program's path moves its stack.
    fn executable(&self, index: usize) -> Result<PathBuf, Error> {
        let path = self.folder.join(format!("{index:03}"));
        if path.exists() {
            return Ok(path);
        }
        let unfinished = self.folder.join("unfinished");
        let in_workspace = |command: &mut Command| {
            command.current_dir(&self.workspace);
            command.envs(self.env.iter().cloned());
        };
        let mut command = self.link.command(in_workspace, &unfinished);
        // Debug information is never loaded, and is most of the linker's work.
        command.arg("-Wl,--strip-debug");
        for sections in SHUFFLED_SECTIONS {
            let seed = self.seed(index, sections);
            command.arg(format!("-Wl,--shuffle-sections={sections}={seed}"));
        }
        let linked = run(&mut command, Stderr::Keep)?;
        if !linked.status.success() {
            let said = linked.stderr.lines().next().unwrap_or("no message");
            return Err(Error::usage(format!("relinking failed ({said})")));
        }
        fs::rename(&unfinished, &path).at(&unfinished)?;
        Ok(path)
    }
}

impl Layouts {
    pub(super) fn new(
        link: LinkCommand,
        workspace: PathBuf,
        env: Vec<(OsString, OsString)>,
        folder: PathBuf,
    ) -> Result<Self, Error> {
        fs::create_dir_all(&folder).at(&folder)?;
        Ok(Self {
            link,
            workspace,
            env,
            folder,
            seeds: RandomState::new(),
            count: 0,
        })
    }

    pub(super) fn set_count(&mut self, count: usize) {
        self.count = count;
    }

    /// lld takes 32 bits, and gives 0 and -1 other meanings.
    fn seed(&self, index: usize, sections: &str) -> u64 {
        1 + self.seeds.hash_one((index, sections)) % i32::MAX as u64
    }
}
