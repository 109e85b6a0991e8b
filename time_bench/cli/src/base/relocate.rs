//! Keeps the paths in manifests and links true in a copy of the repository.
//!
//! A path into the repository must lead into the copy, or the base would be built from the working
//! tree's code. A path out of the repository must still lead to the same place.

use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

/// The keys of a manifest that hold one path.
const PATH_KEYS: [&str; 3] = ["path", "build", "workspace"];

pub struct Relocation<'a> {
    pub repository: &'a Path,
    pub copy: &'a Path,
}

impl Relocation<'_> {
    /// What to write for `path` in `folder` of the copy, or `None` if it is right as it is.
    pub fn path(&self, folder: &Path, path: &Path) -> Option<PathBuf> {
        let mut meant = without_dots(&self.repository.join(folder).join(path));
        // The repository may be reached by another name.
        if !meant.starts_with(self.repository)
            && let Ok(real) = meant.canonicalize()
            && real.starts_with(self.repository)
        {
            meant = real;
        }
        let wanted = match meant.strip_prefix(self.repository) {
            Ok(inside) => self.copy.join(inside),
            Err(_) => meant,
        };
        (without_dots(&self.copy.join(folder).join(path)) != wanted).then_some(wanted)
    }

    /// The copy's own `path`, if that is absolute and leads into the repository.
    pub fn in_copy(&self, path: &Path) -> Option<PathBuf> {
        let moved = path
            .is_absolute()
            .then(|| self.path(Path::new(""), path))??;
        moved.starts_with(self.copy).then_some(moved)
    }

    /// What to write for the manifest in `folder`, or `None` if it is right as it is. A template
    /// that does not parse is left for cargo to judge.
    pub fn manifest(&self, folder: &Path, text: &str) -> Option<String> {
        let original: Table = text.parse().ok()?;
        let mut manifest = original.clone();
        self.rewrite_table(folder, &mut manifest);
        (manifest != original).then(|| manifest.to_string())
    }

    fn rewrite_table(&self, folder: &Path, table: &mut Table) {
        for (key, value) in table {
            match value {
                Value::String(path) if PATH_KEYS.contains(&key.as_str()) => {
                    if let Some(moved) = self.path(folder, Path::new(path)) {
                        *path = moved.to_string_lossy().into_owned();
                    }
                }
                Value::Table(inner) => self.rewrite_table(folder, inner),
                Value::Array(items) => {
                    for inner in items.iter_mut().filter_map(Value::as_table_mut) {
                        self.rewrite_table(folder, inner);
                    }
                }
                _ => {}
            }
        }
    }
}

/// Resolves `..` by the text alone, as cargo does. Those that lead out of a relative path stay.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if plain.has_root() || plain.file_name().is_some() => {
                plain.pop();
            }
            Component::CurDir => {}
            _ => plain.push(component),
        }
    }
    plain
}

/// The way from `folder` to `place`.
pub fn relative(place: &Path, folder: &Path) -> PathBuf {
    let shared = place.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(place.iter().skip(shared)).collect()
}

/// `top` itself if `inside` is empty. `join` would add a slash, which a file must not have.
pub fn within(top: &Path, inside: &Path) -> PathBuf {
    top.iter().chain(inside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocation() -> Relocation<'static> {
        Relocation {
            repository: Path::new("/code/app"),
            copy: Path::new("/cache/old/tree"),
        }
    }

    #[test]
    fn paths_lead_into_the_copy_or_to_the_same_place_outside() {
        let cases = [
            ("../util", None),
            ("..", None),
            ("/opt/lib", None),
            ("../../lib", Some("/code/lib")),
            ("../../app/util", Some("/cache/old/tree/util")),
            ("/code/app/util", Some("/cache/old/tree/util")),
        ];
        for (path, expected) in cases {
            let moved = relocation().path(Path::new("core"), Path::new(path));
            assert_eq!(moved.as_deref(), expected.map(Path::new), "{path}");
        }
    }

    #[test]
    fn every_kind_of_path_in_a_manifest_is_moved() {
        let manifest = r#"
            package = { name = "app", build = "../build.rs" }
            workspace.dependencies.a.path = "../a"
            target.'cfg(unix)'.dev-dependencies.b.path = "../b"
            patch.crates-io.c.path = "../c"
            bench = [{ name = "d", path = "../d.rs" }]
            dependencies = { path = "1.0", inside.path = "inside" }
        "#;
        let moved = relocation().manifest(Path::new(""), manifest).unwrap();
        let expected: Table = manifest.replace("../", "/code/").parse().unwrap();
        assert_eq!(moved.parse::<Table>().unwrap(), expected);
    }

    #[test]
    fn other_manifests_keep_their_text() {
        for text in ["[dependencies]\na.path = 'a' # why", "name = {{name}}"] {
            assert_eq!(relocation().manifest(Path::new(""), text), None);
        }
    }
}
