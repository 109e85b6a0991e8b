//! Which crate a source file belongs to. Nearly every crate has a `src/lib.rs`.

use std::path::Path;

/// The folders that cargo expects a package's code in.
const CODE_FOLDERS: [&str; 4] = ["src", "benches", "examples", "tests"];

/// The crate's name, and then the file's path inside it.
pub fn short_path(file: &str) -> String {
    by_manifest(Path::new(file)).unwrap_or_else(|| by_folders(file))
}

fn by_manifest(file: &Path) -> Option<String> {
    let file = file.canonicalize().ok().filter(|_| file.is_absolute())?;
    let root = (file.ancestors()).find(|folder| folder.join("Cargo.toml").is_file())?;
    let manifest = std::fs::read_to_string(root.join("Cargo.toml")).ok()?;
    let manifest: toml::Table = manifest.parse().ok()?;
    let name = manifest.get("package")?.get("name")?.as_str()?;
    Some(format!(
        "{name}/{}",
        file.strip_prefix(root).ok()?.display()
    ))
}

/// For sources that are not on this machine, such as the standard library's.
fn by_folders(file: &str) -> String {
    let parts: Vec<&str> = file.split('/').filter(|part| !part.is_empty()).collect();
    let code = parts.iter().rposition(|part| CODE_FOLDERS.contains(part));
    let first = code.unwrap_or(parts.len().saturating_sub(1));
    parts[first.saturating_sub(1)..].join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_after_its_package_and_not_its_folder() {
        let cli = env!("CARGO_MANIFEST_DIR");
        let own = short_path(&format!("{cli}/src/symbols/mod.rs"));
        assert_eq!(own, "time_bench_cli/src/symbols/mod.rs");
        let library = short_path(&format!("{cli}/../src/lib.rs"));
        assert_eq!(library, "time_bench/src/lib.rs");
    }

    #[test]
    fn a_file_that_is_elsewhere_is_named_after_its_folders() {
        let atomic = short_path("/rustc/abc/library/core/src/sync/atomic.rs");
        assert_eq!(atomic, "core/src/sync/atomic.rs");
        assert_eq!(short_path("./malloc/./../malloc/arena.c"), "malloc/arena.c");
    }
}
