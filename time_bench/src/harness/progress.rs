//! A line on the terminal that says what is being measured.

use std::io::{IsTerminal, Write, stderr};

use crate::format::plain;

/// Shown on stderr, if that is a terminal, until it is dropped. It is written only between
/// benchmarks: a ticking thread would disturb them.
#[derive(Debug)]
pub struct Progress(());

impl Progress {
    /// `None` where there is no terminal to show it on.
    pub fn show(text: &str) -> Option<Self> {
        let can_erase = std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        (can_erase && stderr().is_terminal()).then(|| {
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
