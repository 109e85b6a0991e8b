//! The flags that several subcommands share.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;

use clap::ValueEnum;
use time_bench::{Bench, Format, Report};

use crate::cuda::{self, Gpu};
use crate::error::{Context, Error, Result};
use crate::memory::Method;
use crate::swap::{Options, Store};

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// auto (the first GPU, or else the host), host, or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
}

#[derive(Clone, Copy)]
enum DeviceChoice {
    Auto,
    Host,
    Cuda(u16),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text {
            "auto" => Some(Self::Auto),
            "host" => Some(Self::Host),
            "cuda" => Some(Self::Cuda(0)),
            _ => text
                .strip_prefix("cuda:")
                .and_then(|n| n.parse().ok())
                .map(Self::Cuda),
        }
        .ok_or("expected auto, host or cuda:N")
    }
}

impl DeviceArgs {
    /// The GPU, or `None` for the host. Only `auto` falls back, and it says so.
    pub fn open(&self) -> Result<Option<Gpu>> {
        match self.device {
            DeviceChoice::Host => Ok(None),
            DeviceChoice::Cuda(n) => Gpu::open(n)
                .map(Some)
                .context(format!("cannot use cuda:{n}")),
            DeviceChoice::Auto => Ok(Gpu::open(0)
                .inspect_err(|why| {
                    note(&format!(
                        "using the host, as there is no usable GPU ({why})"
                    ))
                })
                .ok()),
        }
    }
}

/// An empty report that names the device.
pub fn report_on(gpu: Option<&Gpu>) -> Report {
    let mut report = Report::new();
    report.set_context("device", gpu.map_or("host", Gpu::description));
    report
}

#[derive(clap::Args)]
pub struct StoreArgs {
    /// The folder for the swap file
    #[arg(long, default_value = "/var/tmp")]
    dir: PathBuf,

    /// Ways to allocate our own host memory, tried in order
    #[arg(
        long,
        value_name = "METHODS",
        value_delimiter = ',',
        default_value = "huge,thp,mmap,heap"
    )]
    alloc: Vec<Method>,
}

impl StoreArgs {
    pub fn options(&self, store: Store, chunk: Option<usize>) -> Options {
        Options {
            store,
            chunk,
            dir: self.dir.clone(),
            alloc: self.alloc.clone(),
        }
    }
}

/// `O` is `Format`, or a type that adds a subcommand's own formats to it.
#[derive(clap::Args)]
pub struct ReportArgs<O = Format>
where
    O: FromStr + Clone + Send + Sync + 'static,
    O::Err: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    /// Rounds to measure, after the first
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    samples: u32,

    /// Measure in this many processes, one after another, as `time_bench compare` needs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub processes: u32,

    /// Also write the run to this JSON file, for `time_bench show` and `time_bench compare`
    #[arg(long, value_name = "FILE", value_parser = savable)]
    pub save: Option<PathBuf>,

    /// table, json, csv, markdown, html, kernel, bencher or benchstat
    #[arg(long, value_name = "FORMAT", default_value = "table", value_parser = O::from_str)]
    pub output: O,
}

impl<O> ReportArgs<O>
where
    O: FromStr + Clone + Send + Sync + 'static,
    O::Err: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    /// A benchmark whose every call is one round, which waits for a disk or a device.
    pub fn bench(&self, name: &str) -> Bench {
        Bench::new(name)
            .loops(1)
            .samples(self.samples as usize)
            .warm_up(1)
            .first_round_apart()
            .waits()
    }

    /// Calls `here`, or with `--processes` runs this command again that often and pools the reports.
    pub fn measure(&self, here: impl FnOnce() -> Result<Report>) -> Result<Report> {
        if self.processes == 1 || is_child() {
            // A run whose clean-up failed yields no figures.
            return here().and_then(|report| cuda::check_releases().map(|()| report));
        }
        let mut command = Command::new(env::current_exe().context("cannot find this program")?);
        command.args(env::args_os().skip(1)).env(CHILD, "1");
        let reports = (0..self.processes).map(|_| match time_bench::interrupted() {
            true => Err(Error::interrupted()),
            false => Ok(Report::from_command(&mut command)?),
        });
        Ok(Report::pool(reports.collect::<Result<Vec<_>>>()?))
    }

    /// Saves the report if asked to, and calls `print`. A failure of one does not stop the other.
    pub fn save_and(&self, report: &Report, print: impl FnOnce() -> Result<()>) -> Result<()> {
        if is_child() {
            return Ok(report.print(Format::Json)?);
        }
        let saved = self.save.as_ref().map_or(Ok(()), |path| report.save(path));
        print().and(saved.map_err(Error::from))
    }
}

impl ReportArgs {
    pub fn deliver(&self, report: &Report) -> Result<()> {
        self.save_and(report, || Ok(report.print(self.output)?))
    }
}

/// Set for the processes of `--processes`, which hand their reports to their parent.
const CHILD: &str = "SWAP_BENCH_CHILD";

fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Finds a mistyped path before the measuring, and not after.
fn savable(text: &str) -> Result<PathBuf> {
    Report::check_save_path(text)?;
    Ok(text.into())
}

/// A value's name on the command line.
pub fn name_of(value: &impl ValueEnum) -> String {
    value
        .to_possible_value()
        .expect("no value is skipped")
        .get_name()
        .into()
}

/// Drops the repeats from a list, since each value names a row.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

/// Writes results to stdout. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the results"),
    }
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "swap_bench: {text}");
}

/// For a run with no report to hold its warnings.
pub fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

/// Tells someone at a terminal what is being measured.
pub fn progress(name: &str) {
    if io::stderr().is_terminal() {
        note(&format!("measuring {name}"));
    }
}
