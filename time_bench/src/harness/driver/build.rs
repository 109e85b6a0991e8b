//! A benchmark program, and how to start it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::model::Error;
use crate::sys::start::Start;

/// A program whose `main` is [`main`](crate::main).
#[derive(Debug, Default)]
pub struct Build {
    /// A path, never a name to look for.
    pub executable: PathBuf,
    /// All of its arguments.
    pub arguments: Vec<OsString>,
    /// What it is told that it is called, if not its path.
    pub name: Option<OsString>,
    /// Where it runs, if not in the folder that this program was started in.
    pub folder: Option<PathBuf>,
    /// Added to the environment that this program was started with.
    pub env: Vec<(OsString, OsString)>,
    /// The file's size and birth when it was found, if it is to be checked before each start.
    pub stamp: Option<(u64, Option<SystemTime>)>,
    /// Whether it is the one that is running, and so is known to answer.
    pub is_this_program: bool,
    /// The same code, linked in other orders.
    pub layouts: Option<Box<dyn Layouts>>,
}

/// The arguments that every process of a comparison gets.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// `--bench`, and flags such as `--time=5ms`.
    pub measuring: Vec<String>,
    /// Such as `--exact`, then `--` and the filters.
    pub selecting: Vec<String>,
}

/// Links a build's code in different orders.
pub trait Layouts: Send {
    /// How many there may be.
    fn count(&self) -> usize;
    /// The executable of one of them, which is linked when it is first asked for.
    fn executable(&self, index: usize) -> Result<PathBuf, Error>;
}

impl fmt::Debug for dyn Layouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} layouts", self.count())
    }
}

impl Build {
    /// The program at `path`, which must exist.
    pub fn at(path: &Path) -> Result<Self, Error> {
        let found = path.metadata().and_then(|_| std::path::absolute(path));
        let executable =
            found.map_err(|error| Error::usage(format!("{}: {error}", path.display())))?;
        Ok(Self {
            stamp: stamp(&executable),
            executable,
            ..Self::default()
        })
    }

    /// The same, to be started with `arguments`.
    pub fn with(mut self, arguments: &Arguments) -> Self {
        let all = arguments.measuring.iter().chain(&arguments.selecting);
        self.arguments = all.map(OsString::from).collect();
        self
    }

    /// This program, started just as it was, since its `main` may go by the arguments.
    pub(crate) fn of_this_process() -> Result<Self, Error> {
        let mut arguments = std::env::args_os();
        Ok(Self {
            name: arguments.next(),
            arguments: arguments.collect(),
            is_this_program: true,
            ..Self::at(&std::env::current_exe()?)?
        })
    }

    pub(super) fn executable(&self, layout: Option<usize>) -> Result<PathBuf, Error> {
        match self.layouts.as_ref().zip(layout) {
            Some((layouts, index)) => layouts.executable(index),
            None => Ok(self.executable.clone()),
        }
    }

    /// A program that does not answer on the channel would measure its whole suite, unless it is
    /// told only to list it.
    pub(super) fn command_to_list(&self) -> Result<Command, Error> {
        let mut arguments = self.arguments.clone();
        if !self.is_this_program {
            arguments.insert(arguments.len().min(1), "--list".into());
        }
        self.command_with(None, &arguments)
    }

    pub(super) fn command(&self, layout: Option<usize>) -> Result<Command, Error> {
        self.command_with(layout, &self.arguments)
    }

    fn command_with(
        &self,
        layout: Option<usize>,
        arguments: &[OsString],
    ) -> Result<Command, Error> {
        if self.stamp.is_some() && self.stamp != stamp(&self.executable) {
            let path = self.executable.display();
            return Err(Error::usage(format!(
                "{path} was built again while it was measured"
            )));
        }
        let mut command = Command::new(self.executable(layout)?);
        // A `main` that moves to `..` would otherwise go one folder further up in each child.
        let start = Start::of_this_process();
        let folder = self.folder.as_ref().or(start.folder.as_ref());
        let lost = || Error::usage("the folder that this program was started in cannot be found");
        command.current_dir(folder.ok_or_else(lost)?);
        command.env_clear().envs(start.env.iter().cloned());
        if let Some(name) = &self.name {
            crate::sys::os::set_program_name(&mut command, name);
        }
        command.args(arguments).envs(self.env.iter().cloned());
        command
            .stdin(start.input.for_child()?)
            .stdout(Stdio::null());
        Ok(command)
    }
}

fn stamp(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    let facts = path.metadata().ok()?;
    Some((facts.len(), facts.created().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_was_replaced_is_not_started() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let build = Build::at(file.path()).unwrap();
        assert!(build.command(None).is_ok());
        std::fs::write(file.path(), "other code").unwrap();
        assert!(
            build
                .command(None)
                .unwrap_err()
                .to_string()
                .contains("built again")
        );
    }
}
