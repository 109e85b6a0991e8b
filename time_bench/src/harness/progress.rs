//! A line on the terminal that says what is being measured.

use std::io::{IsTerminal, Write, stderr};

use crate::analysis::analyse;
use crate::format::{first_figures, plain, write_stderr};
use crate::model::Samples;

/// Shown on stderr, if that is a terminal, until it is dropped. It is written only between
/// benchmarks: a ticking thread would disturb them.
#[derive(Debug)]
pub(super) struct Progress(());

fn has_terminal() -> bool {
    stderr().is_terminal() && crate::sys::os::obeys_escape_codes(&stderr())
}

impl Progress {
    /// Shows lines that stay, if there is a terminal.
    pub(super) fn first_figures(quiet: bool, samples: &Samples) {
        if !quiet && has_terminal() {
            let lines = first_figures(&analyse(vec![samples.clone()]));
            let _ = write!(stderr(), "\x1b[K");
            lines.iter().for_each(write_stderr);
        }
    }

    /// `None` if `quiet`, or where there is no terminal to show it on.
    pub fn show(quiet: bool, text: &str) -> Option<Self> {
        (!quiet && has_terminal()).then(|| {
            // Short, since a line that wraps cannot be erased.
            let text: String = plain(text).chars().take(70).collect();
            let _ = write!(stderr(), "\x1b[K{text}\r");
            Self(())
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let _ = write!(stderr(), "\x1b[K");
    }
}
