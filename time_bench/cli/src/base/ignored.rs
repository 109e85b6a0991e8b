//! Gives each side the files that git ignores, since benchmarks read such data.
//!
//! A side gets copies, so nothing that it writes reaches the user's tree. They are taken back before
//! the next build, except for those that the side has written to: those are its own from then on.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use time_bench::internal::interruption;
use time_bench::{Error, interrupted};

use super::files::{AtPath, children, copy_with_time, digest, remove};
use super::plan::{Entry, Plan};
use super::relocate::{Relocation, within};

/// What is larger is copied once, and every side gets a link to that copy.
const LARGE: u64 = 16 << 20;
const LIMIT: u64 = 2 << 30;
/// Each file counts for at least this, so that very many small ones are large too.
const BLOCK: u64 = 4096;

/// Each file and link under a path, with its size and time.
pub type Listing = Vec<(PathBuf, u64, SystemTime)>;

#[derive(Default)]
pub struct Ignored {
    items: Vec<Item>,
    /// What is too large or cannot be read, and so is on neither side.
    pub left_out: Vec<PathBuf>,
}

struct Item {
    source: PathBuf,
    listing: Listing,
    /// The one copy of what is large.
    shared: Option<PathBuf>,
}

impl Ignored {
    /// Those of the working tree's `plan`. Large ones are brought up to date in `store`.
    pub fn of(plan: &Plan, store: &Path) -> Result<Self, Error> {
        let mut ignored = Self::default();
        fs::create_dir_all(store).at(store)?;
        for (place, source) in plan.ignored() {
            let Ok(listing) = list(source) else {
                ignored.left_out.push(place.clone());
                continue;
            };
            let size: u64 = listing.iter().map(|file| file.1.max(BLOCK)).sum();
            ignored.items.push(Item {
                shared: (size > LARGE).then(|| store.join(digest((place, &listing)))),
                source: source.clone(),
                listing,
            });
        }
        for stored in children(store)? {
            if !ignored
                .items
                .iter()
                .any(|item| item.shared.as_ref() == Some(&stored))
            {
                remove(&stored)?;
            }
        }
        ignored.items.iter().try_for_each(Item::update_shared)?;
        Ok(ignored)
    }

    /// Adds those of `plan` to a side's copy, wherever that has nothing.
    pub fn lend(&self, plan: &Plan, relocation: &Relocation) -> Result<(), Error> {
        let ledger = ledger_of(relocation.copy);
        let mut ledger = File::options()
            .append(true)
            .create(true)
            .open(&ledger)
            .at(&ledger)?;
        for (place, source) in plan.ignored() {
            let Some(item) = self.items.iter().find(|item| item.source == *source) else {
                continue;
            };
            let mut files = Vec::new();
            match &item.shared {
                Some(shared) => files.push((place.clone(), Entry::Link(shared.clone()))),
                None => {
                    for (file, ..) in &item.listing {
                        let (place, source) = (within(place, file), within(source, file));
                        files.push((place.clone(), entry_for(&place, source, relocation)));
                    }
                }
            }
            for (place, entry) in files {
                lend_one(relocation.copy, &place, &entry, &mut ledger).at(&place)?;
            }
        }
        Ok(())
    }
}

impl Item {
    /// Copies it again unless it is whole, and no benchmark has written to it.
    fn update_shared(&self) -> Result<(), Error> {
        let Some(shared) = &self.shared else {
            return Ok(());
        };
        if list(shared).is_ok_and(|present| present == self.listing) {
            return Ok(());
        }
        remove(shared)?;
        for (file, ..) in &self.listing {
            if interrupted() {
                return Err(interruption());
            }
            let source = within(&self.source, file);
            copy_with_time(&source, &within(shared, file)).at(&source)?;
        }
        Ok(())
    }
}

fn entry_for(place: &Path, source: PathBuf, relocation: &Relocation) -> Entry {
    match source.read_link() {
        Ok(target) => Entry::Link(
            relocation
                .path(&place.with_file_name(""), &target)
                .unwrap_or(target),
        ),
        Err(_) => Entry::CopyOf(source),
    }
}

/// Fails beyond the limit. Builds, repositories and sockets are passed over.
pub fn list(top: &Path) -> io::Result<Listing> {
    let (mut listing, mut size) = (Listing::new(), 0);
    let mut pending = vec![PathBuf::new()];
    while let Some(file) = pending.pop() {
        let path = within(top, &file);
        let facts = path.symlink_metadata()?;
        if facts.is_symlink() {
            listing.push((file, facts.len(), SystemTime::UNIX_EPOCH));
        } else if facts.is_file() {
            File::open(&path)?;
            size += facts.len().max(BLOCK);
            listing.push((file, facts.len(), facts.modified()?));
        } else if facts.is_dir() && !path.ends_with(".git") && !path.join("CACHEDIR.TAG").exists() {
            for child in fs::read_dir(&path)? {
                pending.push(file.join(child?.file_name()));
            }
        }
        if size > LIMIT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    listing.sort();
    Ok(listing)
}

/// It has an entry for each file that was lent: its stamp, a slash, its place and a zero.
fn ledger_of(copy: &Path) -> PathBuf {
    copy.with_extension("lent")
}

fn stamp(path: &Path) -> io::Result<String> {
    let facts = path.symlink_metadata()?;
    Ok(digest((facts.len(), facts.modified()?)))
}

fn lend_one(copy: &Path, place: &Path, entry: &Entry, ledger: &mut File) -> io::Result<()> {
    let path = copy.join(place);
    let is_in_the_way = |above: &Path| {
        copy.join(above)
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir())
    };
    if path.exists() || place.ancestors().any(is_in_the_way) {
        return Ok(());
    }
    // Noted before it is in place, so that a run that is killed leaves nothing unaccounted for.
    let unfinished = copy.with_extension("lending");
    let _ = fs::remove_file(&unfinished);
    match entry {
        Entry::Link(target) => symlink(target, &unfinished)?,
        Entry::CopyOf(source) => copy_with_time(source, &unfinished)?,
        _ => return Ok(()),
    }
    let noted = Path::new(&stamp(&unfinished)?).join(place);
    ledger.write_all(&[noted.as_os_str().as_bytes(), b"\0"].concat())?;
    fs::create_dir_all(path.with_file_name(""))?;
    fs::rename(unfinished, path)
}

/// Removes what was lent to a side's copy, and is still as it was then.
pub fn take_back(copy: &Path) -> Result<(), Error> {
    let ledger = ledger_of(copy);
    for entry in fs::read(&ledger)
        .unwrap_or_default()
        .split(|&byte| byte == 0)
    {
        let mut parts = Path::new(OsStr::from_bytes(entry)).iter();
        let (noted, place) = (parts.next(), parts.as_path());
        let path = copy.join(place);
        if noted.is_some_and(|noted| stamp(&path).is_ok_and(|present| *present == *noted)) {
            remove(&path)?;
            // Only empty folders go.
            let folders = place.ancestors().skip(1);
            let _ = folders
                .map(|folder| copy.join(folder))
                .try_for_each(fs::remove_dir);
        }
    }
    remove(&ledger)
}
