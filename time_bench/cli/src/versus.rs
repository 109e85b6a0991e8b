//! Two builds, run in turn, one fresh process at a time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use time_bench::internal::{Progress, interruption};
use time_bench::{Error, ErrorKind, Report, interrupted};

use crate::args::Versus;

pub fn run(args: &Versus) -> Result<(), Error> {
    args.save
        .as_ref()
        .map(Report::check_save_path)
        .transpose()?;
    let mut builds = [Build::open(&args.old, args)?, Build::open(&args.new, args)?];
    let [old, new] = &builds;
    if old.known.is_disjoint(&new.known) {
        return Err(Error::usage(
            "the two builds have no such benchmark in common",
        ));
    }
    let removed = old.names.iter().filter(|name| !new.known.contains(*name));
    let names: Vec<String> = new.names.iter().chain(removed).cloned().collect();

    time_bench::catch_interrupts();
    for (index, name) in names.iter().enumerate().take_while(|_| !interrupted()) {
        let text = format!("[{}/{}] {name}", index + 1, names.len());
        let _progress = (!args.quiet).then(|| Progress::show(&text));
        alternate(&mut builds, name, args.processes)?;
    }

    let [old, mut new] = builds.map(|build| build.report);
    if interrupted() {
        if new.results().is_empty() {
            return Err(interruption());
        }
        new.warn(
            None,
            "interrupted",
            "the run was cut short, so results are missing",
        );
    }
    let report = Report::between(old, new)?;
    let failed = report
        .warnings()
        .iter()
        .any(|warning| warning.kind() == "failed");
    // A run without results leaves an earlier file as it was.
    let path = args.save.as_ref().filter(|_| !report.results().is_empty());
    let saved = path.map_or(Ok(()), |path| report.save(path));
    let judged = crate::judge(report, &args.verdicts);
    saved?;
    match judged {
        _ if interrupted() => Err(interruption()),
        Ok(()) if failed => Err(Error::failed("a benchmark of the new build failed")),
        judged => judged,
    }
}

/// Measures one benchmark in the order old, new, new, old, …, which cancels a steady drift.
fn alternate(builds: &mut [Build; 2], name: &str, processes: u16) -> Result<(), Error> {
    let mut reports = [Vec::new(), Vec::new()];
    for round in 0..processes {
        let mut pair = [None, None];
        for side in if round % 2 == 0 { [0, 1] } else { [1, 0] } {
            if !interrupted() {
                pair[side] = builds[side].measure(name)?;
            }
        }
        // Half a round would read as a benchmark that one build lacks.
        if interrupted() {
            break;
        }
        let has_results = |report: &Report| !report.results().is_empty();
        let comparable = pair
            .iter()
            .all(|side| side.as_ref().is_some_and(has_results));
        reports
            .iter_mut()
            .zip(pair)
            .for_each(|(all, one)| all.extend(one));
        // What one side lacks, skips or fails is reported as such after one try.
        if !comparable {
            break;
        }
    }
    for (build, reports) in builds.iter_mut().zip(reports) {
        build.report.append(Report::pool(reports));
    }
    Ok(())
}

struct Build {
    exe: PathBuf,
    flags: Vec<String>,
    names: Vec<String>,
    known: HashSet<String>,
    report: Report,
}

impl Build {
    fn open(exe: &Path, args: &Versus) -> Result<Self, Error> {
        let refuse =
            |why: &dyn std::fmt::Display| Error::usage(format!("{}: {why}", exe.display()));
        exe.metadata().map_err(|error| refuse(&error))?;
        let mut build = Self {
            // A bare name is a file here, not a program on the PATH.
            exe: std::path::absolute(exe).map_err(|error| refuse(&error))?,
            flags: args.measuring.flags().collect(),
            names: Vec::new(),
            known: HashSet::new(),
            report: Report::new(),
        };
        let listing = (build.command().args(["--list", "--format=terse"]))
            .args(args.exact.then_some("--exact"))
            .args(args.skip.iter().map(|skip| format!("--skip={skip}")))
            .arg("--")
            .args(&args.filters)
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| refuse(&error))?;
        let listed = String::from_utf8_lossy(&listing.stdout);
        let names = listed
            .lines()
            .filter_map(|line| line.strip_suffix(": benchmark"));
        build.names = names
            .map(str::to_owned)
            .filter(|name| build.known.insert(name.clone()))
            .collect();

        if !listing.status.success() {
            Err(refuse(&format_args!(
                "cannot list its benchmarks ({})",
                listing.status
            )))
        } else if build.names.is_empty() && args.filters.is_empty() && args.skip.is_empty() {
            Err(refuse(
                &"it lists no benchmarks; its main must be time_bench::main",
            ))
        } else {
            Ok(build)
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.exe);
        command
            .arg("--bench")
            .args(&self.flags)
            .stdin(Stdio::null());
        command
    }

    /// One process's report. `None` if the build lacks the benchmark, or the process died.
    fn measure(&mut self, name: &str) -> Result<Option<Report>, Error> {
        if !self.known.contains(name) {
            return Ok(None);
        }
        let mut command = self.command();
        command.args(["--quiet", "--output=json", "--exact", "--", name]);
        match Report::from_command(&mut command) {
            Ok(report) => Ok(Some(report)),
            Err(error) if error.kind() == ErrorKind::Usage => Err(error),
            Err(error) => {
                if !interrupted() {
                    self.report.warn(Some(name), "failed", error.to_string());
                }
                Ok(None)
            }
        }
    }
}
