//! Reports as text, and kernel logs as reports.

mod csv;
pub(crate) mod destination;
mod glance;
#[cfg(feature = "html")]
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod kernel;
pub(crate) mod lines;
mod markdown;
mod migration;
pub(crate) mod number;
pub(crate) mod repetitions;
mod shown;
mod table;
mod text;
mod view;

use std::fmt;
use std::io::{self, IsTerminal};
use std::str::FromStr;

use crate::model::{Error, Report};
use destination::Destination;
pub(crate) use glance::first_figures;
pub use text::plain;

/// A way to write a [`Report`]. It parses from, and prints as, the value of `--output`.
///
/// ```
/// use time_bench::{Bench, Format};
///
/// let report = Bench::new("nap").run(|rec| rec.iter(std::thread::yield_now))?;
/// let format: Format = "table".parse()?;
/// assert!(report.render(format)?.contains("nap"));
/// # Ok::<(), time_bench::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text for a terminal, at most 100 columns wide.
    #[default]
    Table,
    /// What [`Report::to_json`] writes.
    Json,
    /// One table for a spreadsheet, with every digit.
    Csv,
    /// The table, for a pull request.
    Markdown,
    /// The lines that the Linux kernel's time_bench logs.
    Kernel,
    /// The lines of libtest's `#[bench]`, as github-action-benchmark reads them.
    Bencher,
    /// Go's benchmark format, as benchstat reads it.
    Benchstat,
    /// One offline page with charts. Without this crate's `html` feature, parsing its name and
    /// rendering it are both errors.
    Html,
}

const NAMES: [(Format, &str); 8] = [
    (Format::Table, "table"),
    (Format::Json, "json"),
    (Format::Csv, "csv"),
    (Format::Markdown, "markdown"),
    (Format::Kernel, "kernel"),
    (Format::Bencher, "bencher"),
    (Format::Benchstat, "benchstat"),
    (Format::Html, "html"),
];

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match NAMES.iter().find(|known| known.1 == name) {
            // Refused here, a program finds out before it measures.
            Some((Self::Html, _)) if !cfg!(feature = "html") => Err(no_html()),
            Some((format, _)) => Ok(*format),
            None => Err(Error::usage(format!(
                "unknown output format {name:?}; choose from {}",
                NAMES.map(|known| known.1).join(", ")
            ))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = NAMES.iter().find(|known| known.0 == *self);
        f.pad(known.expect("every format has a name").1)
    }
}

fn no_html() -> Error {
    Error::usage(
        "this program was built without time_bench's `html` feature; use --save run.json, then \
         `time_bench show run.json --output html`",
    )
}

impl Report {
    /// The report in a format, without colour. Only [`Format::Html`] can fail.
    pub fn render(&self, format: Format) -> Result<String, Error> {
        Ok(match format {
            Format::Table => self.to_string(),
            Format::Json => self.to_json() + "\n",
            Format::Csv => csv::render(self),
            Format::Markdown => markdown::render(self),
            Format::Kernel => kernel::render(self),
            Format::Bencher => lines::bencher(self),
            Format::Benchstat => lines::benchstat(self),
            #[cfg(feature = "html")]
            Format::Html => html::render(self),
            #[cfg(not(feature = "html"))]
            Format::Html => return Err(no_html()),
        })
    }

    /// Writes the report to stdout. A closed pipe is no error.
    ///
    /// A table is coloured if stdout is a terminal and `NO_COLOR` is unset or empty. Where the
    /// format has no place for warnings, they go to stderr.
    pub fn print(&self, format: Format) -> Result<(), Error> {
        use Format::{Bencher, Benchstat, Csv, Kernel, Table};
        write_stdout(&match format {
            Table => table::render(self, wants_colour()),
            _ => self.render(format)?,
        })?;
        if matches!(format, Csv | Kernel | Bencher | Benchstat) {
            for group in grouped_warnings(self) {
                write_stderr(format_args!("warning: {group}"));
            }
        }
        Ok(())
    }
}

/// A line for each set of warnings that say the same.
pub fn grouped_warnings(report: &Report) -> Vec<String> {
    let groups = view::warnings::group(report.warnings());
    groups.iter().map(ToString::to_string).collect()
}

fn wants_colour() -> bool {
    io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && crate::sys::os::obeys_escape_codes(&io::stdout())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&table::render(self, false))
    }
}

/// Writes results. A reader that has closed the pipe has all that it wants.
pub fn write_stdout(text: &str) -> Result<(), Error> {
    match Destination::Stdout.write(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::usage(format!("cannot write the results: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line that is not a result. Unlike `eprintln!`, it survives a closed stderr.
pub fn write_stderr(line: impl fmt::Display) {
    let line = plain(&line.to_string()) + "\n";
    let _ = Destination::Stderr.write(line.as_bytes());
}
