//! Reports as text.

use std::fmt;
use std::io::{self, Write};
use std::str::FromStr;

use crate::{Error, Report};

/// A way to write a [`Report`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Text for a terminal.
    #[default]
    Table,
    /// What [`Report::to_json`] writes.
    Json,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "table" => Ok(Self::Table),
            "json" => Ok(Self::Json),
            _ => Err(Error::usage(format!("unknown output format {name:?}"))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Table => "table",
            Self::Json => "json",
        })
    }
}

impl Report {
    /// The report in a format.
    pub fn render(&self, format: Format) -> Result<String, Error> {
        Ok(match format {
            Format::Table => self.to_string(),
            Format::Json => self.to_json() + "\n",
        })
    }

    /// Writes the report to stdout. A closed pipe is no error.
    pub fn print(&self, format: Format) -> Result<(), Error> {
        write_stdout(&self.render(format)?)
    }
}

/// Writes results. A reader that has closed the pipe has all that it wants.
pub fn write_stdout(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::usage(format!("cannot write the results: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line that is not a result. Unlike `eprintln!`, it survives a closed stderr.
pub fn write_stderr(line: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "{}", plain(&line.to_string()));
}

/// Users' text with its control codes spelled out, so that it cannot drive a terminal.
pub fn plain(text: &str) -> String {
    let spelled = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(spelled).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in self.results() {
            let [cycles, ns, rate] =
                [row.cycles_per_op, row.ns_per_op, row.gb_per_s].map(|e| e.map(|e| e.median));
            let id = plain(&crate::report::id(row.name(), row.step()));
            writeln!(
                f,
                "{id} {:?} cpu {:?}: {cycles:.3?} cycles, {ns:.3?} ns, {rate:.3?} GB/s",
                row.phase(),
                row.cpu()
            )?;
        }
        self.warnings()
            .iter()
            .try_for_each(|warning| writeln!(f, "{}", plain(&warning.to_string())))
    }
}
