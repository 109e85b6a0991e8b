//! A small repository to run `versus --base` in, with a cache of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::prebuilt;

pub const STAND_IN: &str = include_str!("stand_in.rs");
pub const SPEED: &str = "[[bench]]\nname = 'speed'\nharness = false\n";

pub struct Project {
    _folder: tempfile::TempDir,
    /// Holds the repository, the cache and the log. Its name tries every path that we pass on.
    pub outside: PathBuf,
    pub root: PathBuf,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    /// Both streams, since facts and notes may be in either.
    pub said: String,
    /// What each process of the stand-in logged.
    pub log: Vec<BTreeMap<String, String>>,
}

impl Project {
    /// A repository with no files, beside an empty package that is called time_bench. The real
    /// library comes from [`prebuilt`].
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().canonicalize().unwrap().join("it's \"é\" $x");
        let project = Self {
            _folder: folder,
            root: outside.join("repository"),
            outside,
        };
        project.library("../library", "time_bench", "");
        fs::create_dir_all(&project.root).unwrap();
        project.git("init --quiet --initial-branch=main");
        project
    }

    /// One commit, of a package `app` whose target `speed` costs 100.
    pub fn new() -> Self {
        let project = Self::empty();
        project.app(".", "");
        project.commit();
        project
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn script(&self, path: impl AsRef<Path>, contents: &str) {
        self.write(&path, contents);
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn manifest(&self, folder: &str, name: &str, rest: &str) {
        let package = format!("[package]\nname = '{name}'\nversion = '1.2.3'\nedition = '2021'\n");
        self.write(format!("{folder}/Cargo.toml"), &(package + rest));
    }

    pub fn library(&self, folder: &str, name: &str, code: &str) {
        self.manifest(folder, name, "");
        self.write(format!("{folder}/src/lib.rs"), code);
    }

    /// The package `app`, with `extra` in its manifest.
    pub fn app(&self, folder: &str, extra: &str) {
        let up = "../".repeat(Path::new(folder).iter().filter(|part| *part != ".").count());
        let library = format!("[dev-dependencies]\ntime_bench.path = '{up}../library'\n");
        self.manifest(folder, "app", &format!("{extra}\n{library}{SPEED}"));
        self.write(format!("{folder}/benches/speed.rs"), STAND_IN);
        self.cost(folder, "100");
    }

    pub fn cost(&self, folder: &str, expression: &str) {
        let code = format!("pub const COST: u32 = {expression};");
        self.write(format!("{folder}/src/lib.rs"), &code);
    }

    /// A program that the developer's own settings do not reach.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let prefixes = ["GIT_", "CARGO_BUILD_", "CARGO_TARGET_", "CARGO_PROFILE_"];
            if text.ends_with("RUSTFLAGS") || prefixes.iter().any(|start| text.starts_with(start)) {
                command.env_remove(name);
            }
        }
        // The toolchain's own folder first, since rustup's proxies add a tenth to the tests' time.
        let mut path = vec![Path::new(env!("CARGO")).parent().unwrap().to_owned()];
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.current_dir(&self.root);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.env("GIT_CEILING_DIRECTORIES", &self.outside);
        command.env("CARGO_NET_OFFLINE", "true");
        command.env("XDG_CACHE_HOME", self.outside.join("cache"));
        command.env("STAND_IN_LOG", self.outside.join("log"));
        command
    }

    pub fn git(&self, line: &str) -> String {
        let mut command = self.command("git");
        for setting in [
            "user.name=a",
            "user.email=a@b",
            "protocol.file.allow=always",
        ] {
            command.args(["-c", setting]);
        }
        succeed(command.args(line.split(' ')))
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit --quiet --message=step");
    }

    /// A program that builds and runs bench targets, which start a fresh log.
    pub fn measuring_command(&self, program: &str) -> Command {
        fs::write(self.outside.join("log"), "").unwrap();
        let mut command = self.command(program);
        prebuilt::add_to_search_paths(&mut command);
        command
    }

    pub fn versus_command(&self, flags: &str) -> Command {
        self.comparing_command("versus", flags)
    }

    pub fn comparing_command(&self, subcommand: &str, flags: &str) -> Command {
        let mut command = self.measuring_command(env!("CARGO_BIN_EXE_time_bench"));
        command.args([subcommand, "--time=1ms"]);
        if !flags.contains("--output") {
            command.arg("--output=json");
        }
        if !flags.contains("--processes") {
            // Too few for a verdict, which most tests do not need.
            command.arg("--processes=2");
        }
        command.args(flags.split_whitespace());
        command
    }

    pub fn versus(&self, flags: &str) -> Ran {
        self.run(&mut self.versus_command(flags))
    }

    /// Against HEAD and without layouts, which take most of the time.
    pub fn quickly(&self, flags: &str) -> Ran {
        self.versus(&format!("--base HEAD --no-relink {flags}"))
    }

    pub fn run(&self, command: &mut Command) -> Ran {
        self.ran(command.output().unwrap())
    }

    pub fn ran(&self, output: Output) -> Ran {
        let mut log = Vec::new();
        for line in fs::read_to_string(self.outside.join("log"))
            .unwrap()
            .lines()
        {
            let fields = line.split('\t').filter_map(|field| field.split_once('='));
            log.push(
                fields
                    .map(|(key, value)| (key.into(), value.into()))
                    .collect(),
            );
        }
        Ran {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout.clone()).unwrap(),
            said: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            log,
        }
    }
}

/// The stand-in, with `statement` at the start of its `main`.
pub fn stand_in_with(statement: &str) -> String {
    let start = "fn main() -> ExitCode {";
    assert!(STAND_IN.contains(start));
    STAND_IN.replace(start, &format!("{start} {statement}"))
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Every file and folder under `folder`.
pub fn everything_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    if folder.is_dir() && !folder.is_symlink() {
        for entry in fs::read_dir(folder).unwrap() {
            paths.extend(everything_in(&entry.unwrap().path()));
        }
    }
    paths.sort();
    paths
}

impl Ran {
    /// The different values that the processes of the side `old` or `new` logged under `key`.
    pub fn seen(&self, side: &str, key: &str) -> Vec<&str> {
        let marker = format!("/{side}/tree");
        let of_side = (self.log.iter()).filter(|process| process["folder"].contains(&marker));
        let values: BTreeSet<_> = of_side.map(|process| process[key].as_str()).collect();
        values.into_iter().collect()
    }

    #[track_caller]
    pub fn saw(&self, key: &str, old: &[&str], new: &[&str]) -> &Self {
        let seen = [self.seen("old", key), self.seen("new", key)];
        assert_eq!(seen, [old, new], "{key}: {}", self.said);
        self
    }

    #[track_caller]
    pub fn costs(&self, old: &str, new: &str) -> &Self {
        self.saw("cost", &[old], &[new]).exits(0)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.said);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.said.contains(text), "{text}: {}", self.said);
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.said.contains(text), "{text}: {}", self.said);
        self
    }

    #[track_caller]
    pub fn refused(&self, remedy: &str) -> &Self {
        self.exits(2).says(remedy)
    }
}
