//! What only some systems can do with files: make one with no name, and tell two apart.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

pub(crate) use nameless::{create_nameless, give_name};

#[cfg(all(target_os = "linux", not(feature = "internal-portable")))]
mod nameless {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;

    use super::*;

    /// A file that vanishes with the process unless it is given a name. NFS, for one, has none.
    pub(crate) fn create_nameless(folder: &Path) -> Option<File> {
        let mut options = File::options();
        options.write(true).custom_flags(libc::O_TMPFILE);
        let file = options.open(folder).ok()?;
        // Without /proc it could never be given a name.
        Path::new(&link_to(&file)).exists().then_some(file)
    }

    /// Fails if the name is taken.
    pub(crate) fn give_name(file: &File, path: &Path) -> io::Result<()> {
        let from = CString::new(link_to(file))?;
        let to = CString::new(path.as_os_str().as_bytes())?;
        let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
        // SAFETY: both strings end in a zero and outlive the call, which only reads them.
        match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn link_to(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(any(not(target_os = "linux"), feature = "internal-portable"))]
mod nameless {
    use super::*;

    pub(crate) fn create_nameless(_folder: &Path) -> Option<File> {
        None
    }

    pub(crate) fn give_name(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Whether `stream` goes into this file, as stdout does under `>> file`.
#[cfg(unix)]
pub(crate) fn goes_into(stream: impl std::os::fd::AsFd, file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;

    let stream = stream.as_fd().try_clone_to_owned();
    let target = stream.and_then(|stream| File::from(stream).metadata());
    target.is_ok_and(|target| (target.dev(), target.ino()) == (file.dev(), file.ino()))
}

/// Stable Rust does not say which file a handle is of.
#[cfg(windows)]
pub(crate) fn goes_into<T>(_stream: T, _file: &Metadata) -> bool {
    false
}
