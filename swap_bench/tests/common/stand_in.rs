//! Builds the stand-in for libcuda, once for each state of its sources.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

/// The C++ compiler: `$CXX`, which a cross build sets, or else `c++`.
pub fn compiler() -> Command {
    let mut command = Command::new(env::var_os("CXX").unwrap_or("c++".into()));
    command.args([
        "-std=c++17",
        "-O1",
        "-Wall",
        "-Wextra",
        "-fno-strict-aliasing",
    ]);
    command
}

/// Makes the stand-in a program's driver.
pub fn attach(command: &mut Command) -> &mut Command {
    command.env("LD_LIBRARY_PATH", folder())
}

/// Runs the body of the calling test in a process of its own, with the stand-in as its driver. The
/// loader reads its path only at the start, and leaks show only at the end.
#[track_caller]
pub fn run_with(settings: &[(&str, &str)], body: impl FnOnce()) {
    const INSIDE: &str = "STAND_IN_IS_ATTACHED";
    if env::var_os(INSIDE).is_some() {
        return body();
    }
    let mut again = super::target_command(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    again.envs(settings.iter().copied()).env(INSIDE, "1");
    let ran = super::run(attach(&mut again));
    assert!(
        ran.code == Some(0) && ran.stdout.contains("1 passed"),
        "{ran:?}"
    );
}

/// The folder that holds `libcuda.so.1`, and `libcuda.so` as a link to it.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(build);
    &FOLDER
}

fn build() -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files: Vec<_> = ["tests/stand_in", "kernels"]
        .iter()
        .flat_map(|folder| fs::read_dir(package.join(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    let mut hasher = DefaultHasher::new();
    files
        .iter()
        .for_each(|file| fs::read(file).unwrap().hash(&mut hasher));
    let name = format!("stand-in-{}-{:x}", env::consts::ARCH, hasher.finish());

    let staging = super::scratch();
    let folder = staging.path().with_file_name(name);
    if !folder.exists() {
        files.retain(|file| file.extension().is_some_and(|end| end == "cpp"));
        compile(&files, &staging.path().join("libcuda.so.1"));
        std::os::unix::fs::symlink("libcuda.so.1", staging.path().join("libcuda.so")).unwrap();
        // Another test process may have won the race, with the same library.
        assert!(fs::rename(staging.path(), &folder).is_ok() || folder.exists());
    }
    folder
}

/// Compiles the sources side by side, since every test is waiting for them.
fn compile(sources: &[PathBuf], library: &Path) {
    let compiler = || {
        let mut command = compiler();
        command.args(["-fPIC", "-pthread"]);
        command.args(["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"]);
        command
    };
    let folder = super::scratch();
    let mut link = compiler();
    let mut jobs = Vec::new();
    for source in sources {
        let name = source.file_name().unwrap();
        let object = folder.path().join(name).with_extension("o");
        link.arg(&object);
        let job = compiler()
            .args(["-c", "-o"])
            .args([&object, source])
            .spawn();
        jobs.push(job.expect("these tests need a C++ compiler"));
    }
    let statuses = Vec::from_iter(jobs.iter_mut().map(|job| job.wait().unwrap()));
    assert!(statuses.iter().all(|status| status.success()));
    let linked = link.args(["-shared", "-o"]).arg(library).status();
    assert!(linked.unwrap().success());
}
