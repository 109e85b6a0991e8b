//! Brings a side's copy of the sources up to date.
//!
//! Cargo rebuilds a file that is newer than its last build. So contents are compared, a file that
//! differs is written anew, whatever the age of its source, and an equal one is left alone. Nothing
//! from an earlier run is trusted, so one that was killed halfway does no harm.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use time_bench::internal::{interruption, replace_file};
use time_bench::{Error, interrupted};

use super::files::{AtPath, remove, write_if_different};
use super::plan::{Entry, Plan};

pub fn update(copy: &Path, plan: &Plan) -> Result<(), Error> {
    // Only what we put there is ever removed: a build script may have written sources beside it,
    // and cargo would not know to run that script again.
    let inventory = copy.with_extension("inventory");
    match fs::read(&inventory) {
        Ok(listed) if !changes_a_link(copy, plan) => remove_unplanned(copy, plan, &listed)?,
        _ => {
            remove(&inventory)?;
            remove(copy)?;
        }
    }
    fs::create_dir_all(copy).at(copy)?;
    write_inventory(&inventory, plan)?;

    for (place, entry) in &plan.0 {
        if interrupted() {
            return Err(interruption());
        }
        write_entry(&copy.join(place), entry)?;
    }
    Ok(())
}

/// Cargo sees only the age of what a link points to, so it would miss a changed link.
fn changes_a_link(copy: &Path, plan: &Plan) -> bool {
    plan.0.iter().any(|(place, entry)| {
        let path = copy.join(place);
        match entry {
            Entry::Link(target) => !points_to(&path, target),
            _ => false,
        }
    })
}

fn points_to(link: &Path, target: &Path) -> bool {
    link.read_link().is_ok_and(|present| present == target)
}

fn remove_unplanned(copy: &Path, plan: &Plan, inventory: &[u8]) -> Result<(), Error> {
    for listed in inventory.split(|&byte| byte == 0) {
        let place = Path::new(OsStr::from_bytes(listed));
        // Through a link, this would remove a file of the user's.
        let mut folders = place.ancestors().skip(1);
        if !listed.is_empty()
            && !plan.0.contains_key(place)
            && !folders.any(|folder| copy.join(folder).is_symlink())
        {
            remove(&copy.join(place))?;
        }
    }
    Ok(())
}

fn write_inventory(inventory: &Path, plan: &Plan) -> Result<(), Error> {
    let mut listed = Vec::new();
    for place in plan.0.keys() {
        listed.extend(place.as_os_str().as_bytes());
        listed.push(0);
    }
    replace_file(inventory, &|out| out.write_all(&listed)).at(inventory)
}

fn write_entry(path: &Path, entry: &Entry) -> Result<(), Error> {
    match entry {
        Entry::Text(contents) => write_if_different(path, contents),
        Entry::Folder if path.is_symlink() || !path.is_dir() => {
            remove(path)?;
            fs::create_dir(path).at(path)
        }
        Entry::CopyOf(source) if !is_copy_of(path, source).unwrap_or(false) => {
            remove(path)?;
            fs::copy(source, path).at(source)?;
            // On macOS a copy has the time of its source.
            File::open(path)
                .and_then(|file| file.set_modified(SystemTime::now()))
                .at(path)
        }
        Entry::Link(target) if !points_to(path, target) => {
            remove(path)?;
            symlink(target, path).at(path)
        }
        _ => Ok(()),
    }
}

fn is_copy_of(path: &Path, source: &Path) -> io::Result<bool> {
    let (present, wanted) = (path.symlink_metadata()?, source.metadata()?);
    if !present.is_file()
        || present.len() != wanted.len()
        || present.permissions() != wanted.permissions()
    {
        return Ok(false);
    }
    let mut present = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut wanted = File::open(source)?;
    let mut wanted_chunk = Vec::new();
    loop {
        let chunk = present.fill_buf()?;
        wanted_chunk.resize(chunk.len(), 0);
        wanted.read_exact(&mut wanted_chunk)?;
        if chunk.is_empty() || chunk != wanted_chunk {
            return Ok(chunk.is_empty());
        }
        present.consume(wanted_chunk.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(entries: Vec<(&str, Entry)>) -> Plan {
        let owned = |(place, entry): (&str, Entry)| (place.into(), entry);
        Plan(entries.into_iter().map(owned).collect())
    }

    fn text(contents: &str) -> Entry {
        Entry::Text(contents.into())
    }

    fn backdate(path: &Path) {
        let file = File::open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }

    fn is_backdated(path: &Path) -> bool {
        path.metadata().unwrap().modified().unwrap() == SystemTime::UNIX_EPOCH
    }

    #[test]
    fn only_a_file_that_differs_gets_a_new_time() {
        let folder = tempfile::tempdir().unwrap();
        let [copy, same, edited] = ["copy", "same", "edited"].map(|name| folder.path().join(name));
        let long = "x".repeat(200_000);
        fs::write(&same, &long).unwrap();
        fs::write(&edited, format!("{long}1")).unwrap();
        let plan = plan(vec![
            ("same", Entry::CopyOf(same)),
            ("edited", Entry::CopyOf(edited.clone())),
        ]);
        update(&copy, &plan).unwrap();

        fs::write(&edited, format!("{long}2")).unwrap();
        for path in [&edited, &copy.join("same"), &copy.join("edited")] {
            backdate(path);
        }
        update(&copy, &plan).unwrap();
        assert!(is_backdated(&copy.join("same")) && !is_backdated(&copy.join("edited")));
        assert!(fs::read(copy.join("edited")).unwrap().ends_with(b"2"));
    }

    #[test]
    fn our_files_are_removed_and_a_build_scripts_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy");
        let first = vec![("gone", Entry::Folder), ("gone/a", text("a"))];
        update(&copy, &plan(first)).unwrap();
        fs::write(copy.join("generated"), "").unwrap();
        update(&copy, &Plan::default()).unwrap();
        assert!(!copy.join("gone").exists() && copy.join("generated").exists());
    }

    #[test]
    fn a_changed_link_makes_every_file_new() {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy");
        let linked_to = |target: &str| {
            let link = ("link", Entry::Link(target.into()));
            plan(vec![("a", text("a")), ("b", text("b")), link])
        };
        update(&copy, &linked_to("a")).unwrap();
        backdate(&copy.join("b"));
        update(&copy, &linked_to("b")).unwrap();
        assert!(!is_backdated(&copy.join("link")));
        assert_eq!(fs::read(copy.join("link")).unwrap(), b"b");
    }

    #[test]
    fn nothing_is_written_or_removed_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [copy, data] = ["copy", "data"].map(|name| folder.path().join(name));
        fs::create_dir(&data).unwrap();
        fs::write(data.join("file"), "the user's").unwrap();
        let linked = plan(vec![("data", Entry::Link(data.clone()))]);
        let tracked = plan(vec![("data", Entry::Folder), ("data/file", text("ours"))]);
        for plan in [&linked, &tracked, &linked, &Plan::default()] {
            update(&copy, plan).unwrap();
            assert_eq!(fs::read(data.join("file")).unwrap(), b"the user's");
        }
    }
}
