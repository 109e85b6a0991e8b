//! Builds the stand-in for libcuda, once for each state of its sources.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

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

/// The folder that holds `libcuda.so`.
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
        let status = compiler()
            // The binary loads and unloads the library once, just to see that it is there.
            .args(["-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete"])
            .args(["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"])
            .args(
                files
                    .iter()
                    .filter(|file| file.extension().is_some_and(|end| end == "cpp")),
            )
            .arg("-o")
            .arg(staging.path().join("libcuda.so"))
            .status()
            .expect("these tests need a C++ compiler");
        assert!(status.success());
        // Another test process may have won the race, with the same library.
        assert!(fs::rename(staging.path(), &folder).is_ok() || folder.exists());
    }
    folder
}
