//! In place of `base` on Windows, which lacks the shell, the process groups and the links that
//! our builds rest on.

#[expect(
    dead_code,
    reason = "the flags are accepted, so that the refusal can say why"
)]
mod args;

use time_bench::internal::{Build, Target};
use time_bench::{Error, Report};

pub use args::BaseArgs;

pub fn targets(_: &str, _: &BaseArgs, _: bool, _: &mut Report) -> Result<(Vec<Target>, ()), Error> {
    Err(refusal())
}

pub fn build_with_debug_info(_: &BaseArgs, _: bool) -> Result<(Build, ()), Error> {
    Err(refusal())
}

pub fn refusal() -> Error {
    Error::usage(
        "on Windows, time_bench cannot build for you. Run `cargo bench -- --save-baseline NAME` on \
         the old code and `--baseline NAME` on the new, or give `versus` two executables",
    )
}
