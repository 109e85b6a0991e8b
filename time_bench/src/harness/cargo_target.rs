//! Where cargo has put a bench target.

use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub(super) struct CargoTarget {
    /// Such as `target/release`. All targets of one `cargo bench` share it.
    pub profile: PathBuf,
    /// Without the hash, which changes with its dependencies.
    pub name: String,
}

impl CargoTarget {
    /// Cargo has two layouts: `PROFILE/deps/NAME-HASH` and `PROFILE/build/PACKAGE/HASH/out/NAME-HASH`.
    pub fn of(executable: &Path) -> Option<Self> {
        let is_hash = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_hexdigit());
        let file = executable.file_name()?.to_str()?;
        let file = file.strip_suffix(std::env::consts::EXE_SUFFIX)?;
        let up = |steps| executable.ancestors().nth(steps);
        let name_up = |steps| up(steps)?.file_name()?.to_str();
        let (profile, name) = match name_up(2).filter(|hash| is_hash(hash)) {
            Some(hash) if name_up(4) == Some("build") => {
                let name = file
                    .strip_suffix(hash)
                    .and_then(|rest| rest.strip_suffix('-'));
                (up(5)?, name.unwrap_or(file))
            }
            _ if name_up(1) == Some("deps") => {
                let (name, _) = file.rsplit_once('-').filter(|(_, hash)| is_hash(hash))?;
                (up(2)?, name)
            }
            _ => return None,
        };
        Some(Self {
            profile: profile.to_owned(),
            name: name.to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_the_same_in_both_layouts_whatever_its_hash() {
        for path in [
            "/t/release/deps/my-bench-0123456789abcdef",
            "/t/release/build/pack/fedcba9876543210/out/my-bench-fedcba9876543210",
            "/t/release/build/pack/fedcba9876543210/out/my-bench",
        ] {
            let found = CargoTarget::of(Path::new(path)).unwrap();
            assert_eq!(
                (found.profile.to_str(), &*found.name),
                (Some("/t/release"), "my-bench")
            );
        }
        for path in ["/bin/my-bench", "/t/release/deps/my-bench", "/t/out/a-0f"] {
            assert_eq!(CargoTarget::of(Path::new(path)), None);
        }
    }
}
