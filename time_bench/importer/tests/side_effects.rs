//! Starting a program again must be invisible to it.

use std::fs::{self, File};
use std::io::{Read, Write, pipe};
use std::path::PathBuf;
use std::process::Command;

use time_bench::Report;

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

struct Ran {
    code: Option<i32>,
    report: Report,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let report = Report::from_json(std::str::from_utf8(&output.stdout).unwrap());
        Self {
            code: output.status.code(),
            report: report.unwrap_or_else(|_| panic!("{output:?}")),
        }
    }

    fn processes(&self) -> u32 {
        self.report.results()[0].records().last().unwrap().process() + 1
    }

    /// The least and the most that an operation cost in any sample.
    fn costs(&self) -> [f64; 2] {
        let records = self.report.results()[0].records().iter();
        let costs = records.map(|record| record.ns() / record.ops() as f64);
        [
            costs.clone().fold(f64::MAX, f64::min),
            costs.fold(0.0, f64::max),
        ]
    }

    fn warning(&self, kind: &str) -> &str {
        let mut warnings = self.report.warnings().iter();
        warnings
            .find(|w| w.kind() == kind)
            .map_or("", |w| w.message())
    }
}

#[test]
fn every_process_reads_the_same_input() {
    // The longer is more than a pipe holds.
    for bytes in [5, 300_000] {
        for flags in ["", "--processes 3"] {
            let (project, (reader, mut writer)) = (Project::new(), pipe().unwrap());
            std::thread::spawn(move || writer.write_all(&vec![b'x'; bytes]));
            let piped = Ran::of(project.command("input", flags).stdin(reader));

            fs::write(project.outside("input"), vec![b'x'; 2 + bytes]).unwrap();
            let mut file = File::open(project.outside("input")).unwrap();
            file.read_exact(&mut [0; 2]).unwrap();
            let redirected = Ran::of(project.command("input", flags).stdin(file));
            for ran in [piped, redirected] {
                assert!(ran.processes() >= 3);
                assert_eq!(ran.costs(), [100.0 + bytes as f64; 2]);
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_that_is_not_read_is_neither_taken_nor_waited_for() {
    for text in ["", "the next line of a shell's loop"] {
        let (project, (mut reader, mut writer)) = (Project::new(), pipe().unwrap());
        writer.write_all(text.as_bytes()).unwrap();
        let input = reader.try_clone().unwrap();
        assert!(Ran::of(project.command("no input", "").stdin(input)).processes() >= 6);
        drop(writer);
        assert_eq!(std::io::read_to_string(&mut reader).unwrap(), text);
    }
}

#[test]
fn a_set_up_that_waits_counts_as_dear_and_is_not_cut_short() {
    let project = Project::new();
    let ran = Ran::of(&mut project.command("fixture", ""));
    assert!(ran.warning("one_process").contains("too long"));
    assert_eq!(project.log(), ["begins", "ends"]);
}

#[test]
fn a_thread_that_panics_in_every_repeat_keeps_the_run_to_one_process() {
    let ran = Ran::of(&mut Project::new().command("server", ""));
    assert_eq!((ran.code, ran.processes()), (Some(0), 1));
    assert!(
        ran.warning("one_process")
            .contains("another thread panicked")
    );
}

#[test]
fn whatever_fails_in_any_process_fails_the_benchmark() {
    for (how, cause) in [
        ("set-up", "panicked"),
        ("data", "wrong data"),
        ("thread", "another thread panicked"),
        ("clean-up", "crashed after it"),
    ] {
        for which in ["2", "5"] {
            let project = Project::new();
            let mut command = project.command("fails once", "");
            let ran = Ran::of(command.env("HOW", how).env("WHICH", which));
            assert_eq!(ran.code, Some(1), "{how} in process {which}");
            assert!(ran.warning("failed").contains(cause), "{}", ran.report);
        }
    }
}

#[test]
fn no_process_outvotes_the_rest() {
    let project = Project::new();
    let mut command = project.command("fails once", "");
    let ran = Ran::of(command.env("HOW", "slow").env("WHICH", "1"));
    let cost = ran.report.results()[0].ns_per_op().unwrap();
    assert_eq!((ran.costs(), cost.median()), ([100.0, 3000.0], 100.0));
}
