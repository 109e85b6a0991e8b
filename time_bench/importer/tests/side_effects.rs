//! Starting a program again must be invisible to it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// A project, two folders deep in a temporary one.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(project.member()).unwrap();
        project
    }

    fn outside(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn member(&self) -> PathBuf {
        self.outside("project/member")
    }

    fn command(&self, case: &str, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_side_effects"));
        command.args(["--bench", "--time=1ms", "--output=json"]);
        command.args(flags.split_whitespace());
        command.current_dir(self.member());
        command.env("CASE", case).env("LOG", self.outside("log"));
        command
    }

    fn log(&self) -> Vec<String> {
        let text = fs::read_to_string(self.outside("log")).unwrap();
        text.lines().map(str::to_owned).collect()
    }
}

#[test]
fn every_process_starts_in_the_same_folder_and_environment() {
    for flags in ["", "--processes 3", "--timeout 5min", "--instructions"] {
        let project = Project::new();
        fs::create_dir(project.outside("scratch")).unwrap();
        let output = project.command("folder", flags).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert!(project.outside("scratch").exists(), "{flags}");
        let (log, expected) = (project.log(), format!("{} ", project.member().display()));
        assert!(log.len() > 2 && log.iter().all(|line| *line == expected));
    }
}
