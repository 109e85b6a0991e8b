//! What criterion leaves for other tools: its lines of text, and its folder of figures.

mod catalogue;
mod estimates;
mod folder;
mod lines;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use time_bench::internal::{grouped_warnings, write_stderr, write_stdout};
use time_bench::{Error, Format, Report};

use crate::id::FullName;
use catalogue::Entry;

/// The request, and the folder that the program began in, which a benchmark may have left since.
static BEGUN: OnceLock<(Request, PathBuf)> = OnceLock::new();

/// What the command line asks for.
#[derive(Debug, Default)]
pub(crate) struct Request {
    pub lines: Option<Lines>,
    pub save_as: Option<String>,
    pub compares: bool,
    pub discards: bool,
}

/// The values of `--output-format`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lines {
    Criterion,
    Bencher,
}

impl Request {
    /// The names that a run's figures go under. As in criterion, `new` is always the latest run, and
    /// `base` the latest that named no baseline.
    fn baselines(&self, may_keep: bool) -> Vec<&str> {
        match self.save_as.as_deref() {
            None if self.discards => vec![],
            Some(name) if may_keep => vec![folder::LATEST, name],
            None if may_keep && !self.compares => vec![folder::LATEST, "base"],
            _ => vec![folder::LATEST],
        }
    }
}

pub(crate) fn begin(request: Request) {
    BEGUN.get_or_init(|| (request, std::env::current_dir().unwrap_or_default()));
}

/// For every benchmark, selected or not, so that a filter changes no title and no folder.
pub(crate) fn note_benchmark(name: &FullName, output_directory: Option<&Path>) {
    catalogue::add(Entry {
        name: name.to_string(),
        parts: name.parts.clone(),
        output_directory: output_directory.map(Path::to_owned),
    });
}

/// Prints the results, and writes their figures to criterion's folder.
pub(crate) fn deliver(report: &Report, format: Format, may_keep: bool) -> Result<(), Error> {
    let (request, started_in) = BEGUN.get().expect("it is set before the suite begins");
    let baselines = request.baselines(may_keep);
    if request.lines.is_none() && baselines.is_empty() {
        return report.print(format);
    }
    let entries = catalogue::entries(started_in);
    let printed = print(report, format, request.lines, &entries);
    let Err(problem) = folder::save(report, &entries, &baselines, started_in) else {
        return printed;
    };
    let message = format!("cannot write the figures for critcmp: {problem}");
    // Only a baseline that was asked for by name fails the run.
    if request.save_as.is_some() {
        return printed.and(Err(Error::usage(message)));
    }
    write_stderr(format_args!(
        "note: {message}; --discard-baseline stops trying"
    ));
    printed
}

fn print(
    report: &Report,
    format: Format,
    lines: Option<Lines>,
    entries: &[Entry],
) -> Result<(), Error> {
    match (lines, format) {
        (Some(Lines::Bencher), Format::Bencher) => {
            write_stdout(&lines::bencher(report, entries))?;
            for warning in grouped_warnings(report) {
                write_stderr(format_args!("warning: {warning}"));
            }
            Ok(())
        }
        // The table has the verdicts and the warnings, and parsers pass over it.
        (Some(Lines::Criterion), Format::Table) => {
            write_stdout(&lines::criterion(report, entries))?;
            report.print(format)
        }
        _ => report.print(format),
    }
}

/// The name that filters match, of a row or a warning.
fn full_name(name: &str, step: u64) -> String {
    match step {
        0 => name.to_owned(),
        _ => format!("{name}/{step}"),
    }
}

/// As much of `text` as fits into so many bytes.
fn cut_to(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_leaves_whole_characters() {
        assert_eq!(
            [9, 3, 2].map(|bytes| cut_to("aßc", bytes)),
            ["aßc", "aß", "a"]
        );
    }
}
