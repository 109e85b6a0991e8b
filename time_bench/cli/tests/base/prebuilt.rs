//! `suite.rs` and the real library, compiled once for every test's bench targets.
//!
//! The tests build about a hundred targets. Linked to one shared library, each builds in a moment.

use std::any::TypeId;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::project::succeed;

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/base/suite.rs");

const PRINTS_TYPE_ID: &str =
    r#"fn main() { print!("{:?}", std::any::TypeId::of::<time_bench::Report>()) }"#;

/// Holds `libsuite.so`, `libsuite.rlib`, and `flags`, which tells rustc where their crates are.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(build);

/// Lets the linker and the loader find the shared library.
pub fn add_to_search_paths(command: &mut Command) {
    for name in ["LIBRARY_PATH", "LD_LIBRARY_PATH"] {
        let mut folders = vec![FOLDER.clone()];
        if let Some(inherited) = std::env::var_os(name) {
            folders.extend(std::env::split_paths(&inherited));
        }
        command.env(name, std::env::join_paths(folders).unwrap());
    }
}

/// Has bench targets hold the whole library, as a user's do. That is slower, and rules out LTO.
pub fn link_statically(command: &mut Command) {
    let folder = FOLDER.display();
    let flags = [
        "--cfg=static_suite".to_owned(),
        format!("--extern=suite={folder}/libsuite.rlib"),
        format!("@{folder}/flags"),
    ];
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
}

fn build() -> PathBuf {
    let executable = std::env::current_exe().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(executable.file_name().unwrap());
    fs::create_dir_all(&folder).unwrap();
    let draft = tempfile::tempdir_in(&folder).unwrap();
    let draft = draft.path();

    let library = library_of(&executable, draft).unwrap_or_else(library_for_host);
    let mut rustc = rustc_with(&library, draft);
    succeed(rustc.args(["--crate-type=cdylib,rlib", SUITE]));
    // Whole or not at all, since nextest runs each test in a process of its own.
    for name in ["libsuite.so", "libsuite.rlib", "flags"] {
        fs::rename(draft.join(name), folder.join(name)).unwrap();
    }
    folder
}

/// The rlib that this test was linked with, which cargo has therefore just brought up to date.
/// Builds with other features or compilers lie beside it, but their types have other ids.
fn library_of(executable: &Path, draft: &Path) -> Option<PathBuf> {
    let mut candidates = Vec::new();
    for path in libraries_near(executable) {
        let name = path.file_name()?.to_string_lossy();
        if name.starts_with("libtime_bench-") && name.ends_with(".rlib") {
            candidates.push((path.metadata().ok()?.modified().ok()?, path));
        }
    }
    candidates.sort();

    fs::write(draft.join("probe.rs"), PRINTS_TYPE_ID).unwrap();
    let own_id = format!("{:?}", TypeId::of::<time_bench::Report>());
    for (_, library) in candidates.into_iter().rev() {
        let compiled = rustc_with(&library, draft).arg("probe.rs").output();
        if compiled.unwrap().status.success()
            && succeed(&mut Command::new(draft.join("probe"))) == own_id
        {
            return Some(library);
        }
    }
    None
}

/// For tests that were cross-compiled, since their bench targets are still built for the host.
fn library_for_host() -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("host");
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--package=time_bench", "--message-format=json"]);
    cargo.env_remove("CARGO_BUILD_TARGET");
    let messages = succeed(cargo.arg("--target-dir").arg(target));
    for message in cargo_metadata::Message::parse_stream(messages.as_bytes()) {
        if let Ok(cargo_metadata::Message::CompilerArtifact(artifact)) = message
            && artifact.target.name == "time_bench"
        {
            // Cargo names its copy of the rlib, which does not lie beside the dependencies.
            let mut files = artifact.filenames.iter();
            let rmeta = files.find(|file| file.extension() == Some("rmeta"));
            return rmeta.unwrap().with_extension("rlib").into();
        }
    }
    panic!("cargo built no library: {messages}");
}

/// A compiler that knows `library` as time_bench, and writes to `draft`.
fn rustc_with(library: &Path, draft: &Path) -> Command {
    let mut flags = Vec::new();
    for path in libraries_near(library) {
        flags.push(format!("-Ldependency={}", path.parent().unwrap().display()));
    }
    flags.dedup();
    fs::write(draft.join("flags"), flags.join("\n")).unwrap();

    let mut rustc = Command::new("rustc");
    rustc.current_dir(draft);
    rustc.args(["--edition=2024", "-Cstrip=debuginfo", "@flags"]);
    rustc.arg(format!("--extern=time_bench={}", library.display()));
    rustc
}

/// The libraries of the profile that `artifact` was built in. Cargo keeps them in `PROFILE/deps`
/// or, in its newer layout, each in a `PROFILE/build/PACKAGE/HASH/out`.
fn libraries_near(artifact: &Path) -> Vec<PathBuf> {
    let home = artifact.parent().unwrap();
    let mut files = children(home);
    if !home.ends_with("deps") {
        files.clear();
        for package in children(home.ancestors().nth(3).unwrap()) {
            for unit in children(&package) {
                files.extend(children(&unit.join("out")));
            }
        }
    }
    // Procedural macros are shared libraries.
    files.retain(|file| (file.extension()).is_some_and(|end| end == "rlib" || end == "so"));
    files
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
