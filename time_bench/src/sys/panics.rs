//! Panics on threads that nobody joins, such as a benchmark's own server.

use std::cell::Cell;
use std::sync::Mutex;

/// The first that has not been taken. A panic hook has no other place to leave it.
static FIRST: Mutex<Option<String>> = Mutex::new(None);

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Says that a panic which ends the calling thread's work is noticed anyway. Any other is one that
/// the program catches on purpose.
pub(crate) fn leave_out_this_thread() {
    IS_WATCHED.set(true);
}

/// Notes panics on other threads from now on. The hook that was there still runs.
pub(crate) fn watch_other_threads() {
    leave_out_this_thread();
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_WATCHED.get()
            && let Ok(mut first) = FIRST.lock()
        {
            first.get_or_insert_with(|| format!("another thread {panic}").replace('\n', " "));
        }
        earlier(panic);
    }));
}

pub(crate) fn has_any() -> bool {
    FIRST.lock().is_ok_and(|first| first.is_some())
}

pub(crate) fn take() -> Option<String> {
    FIRST.lock().ok()?.take()
}
