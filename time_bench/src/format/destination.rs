//! Writes a file so that nothing which was there is lost, however the program ends.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use crate::sys::files::{create_nameless, give_name, goes_into};
use crate::sys::os::{try_lock, within_size_limit};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const DRAFT_PREFIX: &str = ".time_bench-";
const DRAFT_SUFFIX: &str = ".tmp";

/// Writes a file's contents. They may be too large to hold in memory.
type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Gives a file new contents, whole or not at all. Links are followed. A pipe, a device or a file
/// that our own output goes into is added to.
pub fn replace_file(path: &Path, contents: Contents) -> io::Result<()> {
    Destination::of(path)?.write_from(contents)
}

/// What a path leads to.
pub(crate) enum Destination {
    /// A plain file, which need not exist. It is replaced.
    File(PathBuf),
    /// A pipe, a device, or a descriptor that the shell opened. It is added to.
    Stream(PathBuf),
    /// These two share their place in a file with whatever else the program prints.
    Stdout,
    Stderr,
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            match descriptor(&path) {
                Some(1) => return Ok(Self::Stdout),
                Some(2) => return Ok(Self::Stderr),
                Some(_) => return path.metadata().map(|_| Self::Stream(path)),
                None => {}
            }
            match path.read_link() {
                // A relative link starts from its own folder, and an absolute one replaces all.
                Ok(target) => path.set_file_name(target),
                Err(_) => return Self::at_end_of_links(path),
            }
        }
        Err(io::Error::other("its links lead round in a circle"))
    }

    fn at_end_of_links(path: PathBuf) -> io::Result<Self> {
        let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        match path.metadata() {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => Ok(Self::Stream(path)),
            Ok(found) if goes_into(io::stdout(), &found) => Ok(Self::Stdout),
            Ok(found) if goes_into(io::stderr(), &found) => Ok(Self::Stderr),
            // A rename would replace a read-only file, or another user's, all the same.
            Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
            Ok(_) => {
                File::options().write(true).open(&path)?;
                Ok(Self::File(path))
            }
            Err(_) if names_a_folder || path.file_name().is_none() => {
                Err(io::Error::other("that is not the name of a file"))
            }
            Err(_) => Ok(Self::File(path)),
        }
    }

    /// Fails if a file could not be created. A pipe is not opened, as its reader would see an end.
    pub fn check(&self) -> io::Result<()> {
        match self {
            Self::File(path) => Draft::beside(path).map(drop),
            _ => Ok(()),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.write_from(&|out| out.write_all(bytes))
    }

    fn write_from(&self, contents: Contents) -> io::Result<()> {
        within_size_limit(&mut || match self {
            Self::File(path) => Draft::beside(path)?.replace(path, contents),
            Self::Stream(path) => pour(contents, &mut File::options().append(true).open(path)?),
            // Behind a buffer of ours, its own would keep what did not fit, and try again at exit.
            Self::Stdout => contents(&mut io::stdout()).and_then(|()| io::stdout().flush()),
            Self::Stderr => pour(contents, &mut io::stderr()),
        })
    }
}

fn pour(contents: Contents, into: &mut dyn Write) -> io::Result<()> {
    let mut buffered = BufWriter::new(into);
    contents(&mut buffered)?;
    buffered.flush()
}

/// The number in `/dev/fd/N`, or in one of that path's other spellings.
fn descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = path.parent()?.canonicalize().ok()?;
    (folder == Path::new("/dev/fd").canonicalize().ok()?).then_some(number)
}

/// A temporary file beside its destination, locked for as long as its writer lives. The tempfile
/// crate would add five crates to every importer's build.
struct Draft {
    file: File,
    /// Where it can, a draft has no name until it is whole, so that a kill leaves nothing behind.
    path: Option<PathBuf>,
}

impl Draft {
    fn beside(destination: &Path) -> io::Result<Self> {
        let folder = destination.with_file_name(".");
        remove_abandoned_drafts(&folder);
        if let Some(file) = create_nameless(&folder) {
            return Ok(Self { file, path: None });
        }
        let (file, path) = under_free_name(destination, |path| File::create_new(path))?;
        let path = Some(path);
        Ok(Self { file, path })
    }

    fn replace(mut self, destination: &Path, contents: Contents) -> io::Result<()> {
        // Where files cannot be locked, nobody removes a draft either.
        try_lock(&self.file);
        if let Ok(existing) = destination.metadata() {
            self.file.set_permissions(existing.permissions())?;
        }
        pour(contents, &mut self.file)?;
        self.file.sync_all()?;
        let path = match self.path.take() {
            Some(path) => path,
            None => under_free_name(destination, |path| give_name(&self.file, path))?.1,
        };
        fs::rename(self.path.insert(path), destination)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After a replacement there is nothing left to remove.
        let _ = self.path.as_ref().map(fs::remove_file);
    }
}

/// Has `create` try names for a draft of `destination` until one is free.
fn under_free_name<T>(
    destination: &Path,
    create: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(T, PathBuf)> {
    static DRAFTS: AtomicU32 = AtomicU32::new(0);
    loop {
        let (process, number) = (std::process::id(), DRAFTS.fetch_add(1, Relaxed));
        let name = format!("{DRAFT_PREFIX}{process}-{number}{DRAFT_SUFFIX}");
        let path = destination.with_file_name(name);
        match create(&path) {
            // Processes in different containers can have the same number.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((created?, path)),
        }
    }
}

/// Removes what killed processes left. Whatever fails here, the next save tries again.
fn remove_abandoned_drafts(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.starts_with(DRAFT_PREFIX)
            && name.ends_with(DRAFT_SUFFIX)
            && is_abandoned(&entry).unwrap_or(false)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_abandoned(draft: &fs::DirEntry) -> io::Result<bool> {
    let facts = draft.metadata()?;
    let age = facts.modified()?.elapsed().unwrap_or_default();
    // A writer takes its lock just before its first byte.
    let was_locked = facts.len() > 0 || age > Duration::from_secs(3600);
    Ok(facts.is_file() && was_locked && try_lock(&File::open(draft.path())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_only_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut permissions = file.path().metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(file.path(), permissions).unwrap();
        assert!(Destination::of(file.path()).is_err());
    }

    #[test]
    fn a_write_that_fails_half_way_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("graph");
        fs::write(&path, "old").unwrap();
        let files = || folder.path().read_dir().unwrap().count();
        let is_nameless = create_nameless(folder.path()).is_some();
        let failed = replace_file(&path, &|out| {
            out.write_all(&[b'x'; 100_000])?;
            // This is what a kill would leave.
            assert_eq!(files(), if is_nameless { 1 } else { 2 });
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!((fs::read(&path).unwrap(), files()), (b"old".into(), 1));
    }

    #[test]
    fn a_dead_writers_draft_is_removed_and_a_live_ones_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let [run, dead, live, new] = [
            "run.json",
            ".time_bench-1-0.tmp",
            ".time_bench-2-0.tmp",
            ".time_bench-3-0.tmp",
        ]
        .map(|name| folder.path().join(name));
        for (draft, text) in [(&dead, "{"), (&live, "{"), (&new, "")] {
            fs::write(draft, text).unwrap();
        }
        let writer = File::open(&live).unwrap();
        assert!(try_lock(&writer));
        Destination::of(&run).unwrap().write(b"whole").unwrap();
        assert_eq!(
            [dead, live, new].map(|draft| draft.exists()),
            [false, true, true]
        );
        assert_eq!(fs::read(run).unwrap(), b"whole");
    }
}
