//! Runs the examples as cargo and people run a bench target.
#![allow(dead_code, reason = "each test program uses a part of it")]

use std::path::{Path, PathBuf};
use std::process::Command;

use time_bench::Report;

/// A copy of an example in a folder of its own, where its baselines and its log go.
pub struct Program {
    folder: tempfile::TempDir,
    env: Vec<(&'static str, &'static str)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn example(name: &str) -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let path = this_test.ancestors().nth(2).unwrap().join("examples");
    let path = path
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "build it with `cargo build --examples`");
    path
}

impl Program {
    pub fn of(name: &str) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        std::fs::hard_link(example(name), folder.path().join("program.exe")).unwrap();
        Self {
            folder,
            env: Vec::new(),
        }
    }

    pub fn with(mut self, variable: &'static str, value: &'static str) -> Self {
        self.env.push((variable, value));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(&self, line: &str) -> Ran {
        let mut command = Command::new(self.path("program.exe"));
        command.current_dir(self.folder.path());
        command.env_remove("CRITERION_HOME");
        command.env("CARGO_TARGET_DIR", self.path("target"));
        command.args(line.split_whitespace()).envs(self.env.clone());
        let output = command.env("LOG", self.path("log")).output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn measure(&self, line: &str) -> Ran {
        self.run(&format!("--bench --output json --time 1ms {line}"))
    }

    pub fn listed(&self, line: &str) -> Vec<String> {
        let ran = self.run(&format!("--list --format terse {line}"));
        let name = |line: &str| line.strip_suffix(": benchmark").unwrap().to_owned();
        ran.stdout.lines().map(name).collect()
    }

    pub fn logged(&self, wanted: &str) -> usize {
        let log = std::fs::read_to_string(self.path("log")).unwrap();
        log.lines().filter(|line| *line == wanted).count()
    }
}

impl Ran {
    pub fn report(&self) -> Report {
        Report::from_json(&self.stdout).expect(&self.stderr)
    }
}
