//! How this program was started, noted before its `main` can change any of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use super::input::Input;
use super::{affinity, channel, panics};

/// What a fresh process must be given, to start just as this one did.
#[derive(Debug)]
pub(crate) struct Start {
    /// `None` if it had been removed, or may not be read.
    pub folder: Option<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    pub cpus: Vec<usize>,
    pub input: Input,
    /// Whether the program may have read some of its input without that being kept.
    pub may_lack_input: bool,
    pub began: Instant,
}

impl Start {
    pub fn of_this_process() -> &'static Self {
        static START: OnceLock<Start> = OnceLock::new();
        START.get_or_init(Self::now)
    }

    fn now() -> Self {
        let input = Input::now();
        // Any other program that links the library is left as it is.
        let is_child = channel::is_offered();
        let leads = !is_child && std::env::args_os().any(|argument| argument == "--bench");
        if is_child || leads {
            panics::watch_other_threads();
        }
        let is_kept = leads && input.keep_what_is_read().is_ok();
        Self {
            folder: std::env::current_dir().ok(),
            env: std::env::vars_os().collect(),
            cpus: affinity::allowed().unwrap_or_default(),
            may_lack_input: !is_kept && matches!(input, Input::Stream(_)),
            input,
            began: Instant::now(),
        }
    }
}

// SAFETY: each system's loader calls the functions in this section before `main`, when the C
// library is ready. The function takes no arguments, and needs nothing that Rust's runtime sets up.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(
    target_os = "macos",
    unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
)]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_start() {
        Start::of_this_process();
    }
    note_start
};
