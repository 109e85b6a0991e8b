//! Finds out whether each target can be relinked, and how many layouts we can afford.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use time_bench::internal::Layouts as _;
use time_bench::{Error, ErrorKind, Report};

use super::args::BaseArgs;
use super::built::Built;
use super::files::{AtPath, digest};
use super::layouts::Layouts;
use super::link_command::{LinkCommand, remove_unused_temporaries};
use super::process::{Stderr, run};
use super::select::BenchId;

const FEWEST: usize = 8;
const MOST: usize = 256;

/// For all layouts of all targets together.
const BUDGET: Cost = Cost {
    seconds: 16.0,
    bytes: GIB,
};
/// A target whose fewest layouts cost more than this gets none.
const LIMIT: Cost = Cost {
    seconds: 60.0,
    bytes: 2.0 * GIB,
};
const GIB: f64 = (1 << 30) as f64;

const USE_LLD: &str = "Shuffling needs the linker lld, which Rust uses by default on x86-64 from \
    version 1.90. Elsewhere, install lld and add -Clink-arg=-fuse-ld=lld to RUSTFLAGS";

/// Of one layout.
#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        Self {
            seconds: self.seconds + other.seconds,
            bytes: self.bytes + other.bytes,
        }
    }

    fn times_within(self, budget: Self) -> usize {
        (budget.seconds / self.seconds).min(budget.bytes / self.bytes) as usize
    }

    fn affordable_layouts(self) -> usize {
        self.times_within(BUDGET).clamp(FEWEST, MOST)
    }

    fn is_prohibitive(self) -> bool {
        self.times_within(LIMIT) < FEWEST
    }
}

/// Gives layouts in `folder` to each of one side's targets that can have them. `report` gets a note
/// for each that cannot.
pub fn give_layouts(
    targets: Vec<(&BenchId, &mut Built)>,
    args: &BaseArgs,
    folder: &Path,
    report: &mut Report,
) -> Result<(), Error> {
    if args.no_relink || cfg!(target_os = "macos") {
        let why = if args.no_relink {
            "of --no-relink"
        } else {
            "macOS's linker cannot shuffle it"
        };
        report.warn(
            None,
            "build_note",
            format!("layout is not controlled, because {why}"),
        );
        return Ok(());
    }
    let (mut ready, mut total) = (Vec::new(), Cost::default());
    for (bench, built) in targets {
        match try_relinking(built, folder.join(digest(bench))) {
            Ok((layouts, cost)) => {
                total = total.plus(cost);
                ready.push((built, layouts));
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(why) => {
                let note = format!("layout is not controlled in {}: {why}", bench.name);
                report.warn(None, "build_note", note);
            }
        }
    }
    for (built, mut layouts) in ready {
        let count = total.affordable_layouts();
        let fact = format!(
            "up to {count} a side, by -Csave-temps and lld's --shuffle-sections; --no-relink turns \
             it off"
        );
        report.set_context("layouts", fact);
        layouts.set_count(count);
        built.layouts = Some(layouts);
    }
    Ok(())
}

/// Links the first two layouts, and checks that they differ and that the program still works.
fn try_relinking(built: &Built, folder: PathBuf) -> Result<(Layouts, Cost), Error> {
    let Some(link) = LinkCommand::of(&built.executable) else {
        return Err(Error::usage(
            "rustc left no link command that this version of time_bench can read",
        ));
    };
    if let Some(build_folder) = built.executable.parent() {
        remove_unused_temporaries(build_folder)?;
    }
    let layouts = Layouts::new(link, built.workspace.clone(), built.env.clone(), folder)?;

    let (first, first_seconds) = timed_link(&layouts, 0)?;
    let (second, second_seconds) = timed_link(&layouts, 1)?;
    let program = fs::read(&first).at(&first)?;
    if program == fs::read(&second).at(&second)? {
        let why = format!("the linker does not shuffle sections. {USE_LLD}");
        return Err(Error::usage(why));
    }
    check_it_lists_benchmarks(&first, built)?;
    let cost = Cost {
        // The first link also reads the linker and its input from the disk.
        seconds: first_seconds.min(second_seconds),
        bytes: program.len() as f64,
    };
    // The other side is taken to cost as much.
    let cost = cost.plus(cost);
    if cost.is_prohibitive() {
        return Err(Error::usage(format!(
            "one layout of both sides takes {:.1} s and {:.2} GiB. Split it into smaller bench \
             targets",
            cost.seconds,
            cost.bytes / GIB
        )));
    }
    Ok((layouts, cost))
}

fn timed_link(layouts: &Layouts, index: usize) -> Result<(PathBuf, f64), Error> {
    let start = Instant::now();
    match layouts.executable(index) {
        Ok(path) => Ok((path, start.elapsed().as_secs_f64())),
        Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
        Err(error) => Err(Error::usage(format!("{error}. {USE_LLD}"))),
    }
}

fn check_it_lists_benchmarks(executable: &Path, built: &Built) -> Result<(), Error> {
    let mut command = Command::new(executable);
    command.args(["--bench", "--list", "--format=terse"]);
    command.current_dir(&built.folder);
    let listed = run(command.envs(built.env.iter().cloned()), Stderr::Keep)?;
    if listed.status.success() && listed.text().contains(": benchmark") {
        return Ok(());
    }
    Err(Error::usage(format!(
        "once relinked, it lists no benchmarks ({}). It must not depend on its own path, or on \
         the order of its sections",
        listed.status
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(seconds: f64, mebibytes: f64) -> Cost {
        let bytes = mebibytes * GIB / 1024.0;
        Cost { seconds, bytes }
    }

    #[test]
    fn the_count_follows_the_scarcer_of_time_and_room() {
        assert_eq!(cost(0.125, 2.0).affordable_layouts(), 128);
        assert_eq!(cost(0.125, 32.0).affordable_layouts(), 32);
        assert_eq!(cost(0.001, 1.0).affordable_layouts(), 256);
        assert_eq!(cost(5.0, 1.0).affordable_layouts(), 8);
    }

    #[test]
    fn a_very_slow_or_large_link_gets_no_layouts() {
        assert!(!cost(7.5, 256.0).is_prohibitive());
        assert!(cost(7.6, 1.0).is_prohibitive());
        assert!(cost(0.1, 257.0).is_prohibitive());
    }
}
