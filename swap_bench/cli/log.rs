//! A log that holds only whole lines, each on the disk before the next is begun.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use swap_bench::Result;
use swap_bench::internal::Context;

pub struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let file = open_at_new_line(path);
        Ok(Self {
            file: file.context(format!("cannot open the log {}", path.display()))?,
            path: path.into(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `line` ends in a newline.
    pub fn append(&mut self, line: &str) -> Result<()> {
        append_whole(&mut self.file, line)
            .context(format!("cannot write the log {}", self.path.display()))
    }
}

fn open_at_new_line(path: &Path) -> io::Result<File> {
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    let (metadata, mut last) = (file.metadata()?, *b"\n");
    if metadata.is_file() && metadata.len() > 0 {
        File::open(path)?.read_exact_at(&mut last, metadata.len() - 1)?;
    }
    // A line that a power cut tore must not swallow our first.
    if last != *b"\n" {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn append_whole(file: &mut File, line: &str) -> io::Result<()> {
    let before = file.metadata()?;
    let written = file.write_all(line.as_bytes());
    if !before.is_file() {
        return written;
    }
    // The machines that get soaked are the ones that crash.
    let stored = written.and_then(|()| file.sync_data());
    if stored.is_err() {
        // A full disk takes the part that fits. The write's error is the one to report.
        let _ = file.set_len(before.len());
    }
    stored
}
