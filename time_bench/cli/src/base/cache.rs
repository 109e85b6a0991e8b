//! The folder where a workspace's copies and builds are kept: its place, its lock and its bound.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{FlockOperation, flock};
use time_bench::internal::{interruption, write_stderr};
use time_bench::{Error, interrupted};

use super::files::{AtPath, children, digest, make_empty_folder, remove};

const BOUND: Bound = Bound {
    folders: 8,
    bytes: 16 << 30,
};

/// Held by the run that uses the folder. Its time is that of the last use.
const LOCK: &str = "lock";
const DISCARDED: &str = "discarded";

/// Tells backup tools, and our own copying, to pass the folder over.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub struct Bound {
    pub folders: usize,
    pub bytes: u64,
}

/// One workspace's part of the cache, which no other run can use until this is dropped.
pub struct Cache {
    pub folder: PathBuf,
    root: PathBuf,
    lock: File,
}

impl Cache {
    pub fn open(workspace: &Path, quiet: bool) -> Result<Self, Error> {
        // The XDG specification says to ignore a relative path.
        let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let caches = (chosen.filter(|path| path.is_absolute()))
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .unwrap_or_default();
        let root = caches.join("time_bench");
        let made = fs::create_dir_all(&root)
            .and_then(|()| fs::write(root.join("CACHEDIR.TAG"), CACHE_TAG))
            .and_then(|()| root.canonicalize());
        match made {
            Ok(root) => Self::open_in(root, workspace, quiet),
            Err(error) => Err(Error::usage(format!(
                "cannot keep builds in {}: {error}. Set XDG_CACHE_HOME to a folder that you can \
                 write to",
                root.display()
            ))),
        }
    }

    fn open_in(root: PathBuf, workspace: &Path, quiet: bool) -> Result<Self, Error> {
        let folder = root.join(digest(workspace));
        let lock = wait_for_lock(&folder, quiet)?;
        mark_as_used(&folder)?;
        let cache = Self { folder, root, lock };
        make_empty_folder(&cache.scratch())?;
        Ok(cache)
    }

    /// For what lasts one run. It is emptied before and after.
    pub fn scratch(&self) -> PathBuf {
        self.folder.join("scratch")
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        // Whatever fails here, the next run tries again.
        let _ = remove(&self.scratch());
        let _ = flock(&self.lock, FlockOperation::Unlock);
        let _ = trim(&self.root, &BOUND);
    }
}

fn wait_for_lock(folder: &Path, quiet: bool) -> Result<File, Error> {
    let mut has_said_so = quiet;
    while !interrupted() {
        fs::create_dir_all(folder).at(folder)?;
        if let Some(lock) = try_lock(folder)? {
            return Ok(lock);
        }
        if !has_said_so {
            write_stderr("waiting for another time_bench in this workspace");
            has_said_so = true;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Err(interruption())
}

/// `None` if another run holds the folder, or has just discarded it.
fn try_lock(folder: &Path) -> Result<Option<File>, Error> {
    let path = folder.join(LOCK);
    let file = match File::options().append(true).create(true).open(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        opened => opened.at(&path)?,
    };
    match flock(&file, FlockOperation::NonBlockingLockExclusive) {
        Err(rustix::io::Errno::WOULDBLOCK) => return Ok(None),
        locked => locked.at(&path)?,
    }
    let inode = file.metadata().at(&path)?.ino();
    let is_in_place = path.metadata().is_ok_and(|found| found.ino() == inode);
    Ok(is_in_place.then_some(file))
}

/// Makes `folder` if need be, and makes it the last that [`trim`] would remove.
pub fn mark_as_used(folder: &Path) -> Result<(), Error> {
    fs::create_dir_all(folder).at(folder)?;
    let lock = File::options()
        .append(true)
        .create(true)
        .open(folder.join(LOCK));
    lock.and_then(|lock| lock.set_modified(SystemTime::now()))
        .at(folder)
}

/// Keeps the folders of `root` that were used last, as many as fit, and those in use.
pub fn trim(root: &Path, bound: &Bound) -> Result<(), Error> {
    let mut folders = Vec::new();
    for folder in children(root)? {
        if folder.extension().is_some_and(|end| end == DISCARDED) {
            remove(&folder)?;
        } else if let Ok(lock) = folder.join(LOCK).metadata() {
            folders.push((lock.modified().at(&folder)?, folder));
        }
    }
    folders.sort_by_key(|(last_use, _)| Reverse(*last_use));

    let (mut kept, mut kept_bytes) = (0, 0);
    for (_, folder) in folders {
        let bytes = size(&folder);
        let fits = kept < bound.folders && kept_bytes + bytes <= bound.bytes;
        if !fits && let Some(_lock) = try_lock(&folder)? {
            // Renamed first, since cargo might trust a build that is half removed.
            let discarded = folder.with_extension(DISCARDED);
            fs::rename(&folder, &discarded).at(&folder)?;
            remove(&discarded)?;
        } else {
            kept += 1;
            kept_bytes += bytes;
        }
    }
    Ok(())
}

/// What vanishes meanwhile, under another run, counts as nothing.
fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            let inside = children(path).unwrap_or_default();
            inside.iter().map(|child| size(child)).sum()
        }
        // Several sides may hold one file.
        Ok(found) => found.len() / found.nlink().max(1),
        Err(_) => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Folders of these sizes, the first one used longest ago.
    fn used_folders(root: &Path, sizes: &[usize]) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for (index, &bytes) in sizes.iter().enumerate() {
            let folder = root.join(index.to_string());
            fs::create_dir_all(folder.join("old")).unwrap();
            fs::write(folder.join("old/build"), vec![0; bytes]).unwrap();
            let last_use = SystemTime::UNIX_EPOCH + Duration::from_secs(index as u64);
            let lock = File::create(folder.join(LOCK)).unwrap();
            lock.set_modified(last_use).unwrap();
            folders.push(folder);
        }
        folders
    }

    fn left_after_trim(sizes: &[usize], in_use: Option<usize>) -> Vec<bool> {
        let root = tempfile::tempdir().unwrap();
        let folders = used_folders(root.path(), sizes);
        let _lock = in_use.map(|index| try_lock(&folders[index]).unwrap().unwrap());
        let bound = Bound {
            folders: 2,
            bytes: 100,
        };
        trim(root.path(), &bound).unwrap();
        let left: Vec<_> = folders.iter().map(|folder| folder.exists()).collect();
        let kept = left.iter().filter(|&&exists| exists).count();
        assert_eq!(children(root.path()).unwrap().len(), kept);
        left
    }

    #[test]
    fn the_workspaces_used_longest_ago_go_first() {
        assert_eq!(left_after_trim(&[1, 1, 1], None), [false, true, true]);
        assert_eq!(left_after_trim(&[60, 60], None), [false, true]);
        assert_eq!(left_after_trim(&[60, 101], None), [true, false]);
    }

    #[test]
    fn a_workspace_in_use_stays() {
        assert_eq!(left_after_trim(&[1, 1, 1], Some(0)), [true, true, true]);
    }

    #[test]
    fn a_run_holds_its_folder_and_leaves_no_scratch() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open_in(root.path().into(), Path::new("/app"), true).unwrap();
        let (folder, scratch) = (cache.folder.clone(), cache.scratch());
        assert!(scratch.exists() && try_lock(&folder).unwrap().is_none());
        drop(cache);
        assert!(!scratch.exists() && try_lock(&folder).unwrap().is_some());
    }
}
