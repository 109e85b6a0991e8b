//! Gives a commit the files of Git LFS as the working tree has them: whole, or as pointers.

use std::fs;
use std::path::{Path, PathBuf};

/// See the specification of Git LFS.
const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";
const POINTER_LIMIT: u64 = 1024;

fn is_pointer(path: &Path) -> bool {
    let is_small = |facts: fs::Metadata| facts.is_file() && facts.len() < POINTER_LIMIT;
    path.symlink_metadata().is_ok_and(is_small)
        && fs::read(path).is_ok_and(|bytes| bytes.starts_with(POINTER_START))
}

/// Those of `files` that are pointers in `checkout`, and should not stay so. One that the working
/// tree lacks is treated as the others are.
pub fn wanted_whole(files: Vec<PathBuf>, checkout: &Path, working_tree: &Path) -> Vec<PathBuf> {
    let mut pointers = files;
    pointers.retain(|file| is_pointer(&checkout.join(file)));
    let user_has_pointers = pointers
        .iter()
        .any(|file| is_pointer(&working_tree.join(file)));
    pointers.retain(|file| match working_tree.join(file) {
        own if own.exists() => !is_pointer(&own),
        _ => !user_has_pointers,
    });
    pointers
}
