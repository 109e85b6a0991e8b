//! Reports that hold a history, which the library only passes on.

use time_bench::internal::{history_of, write_stdout};
use time_bench::{Error, Format, Report};

use super::findings::History;
use super::{page, text};

/// As [`Report::print`], with the history if the format has a place for it.
pub fn print(report: &Report, format: Format) -> Result<(), Error> {
    let Some(histories) = history_of(report) else {
        return crate::sharing::print_with_lines(report, format);
    };
    let parsed: Result<Vec<History>, _> = histories.into_iter().map(serde_json::from_str).collect();
    let histories =
        parsed.map_err(|error| Error::usage(format!("the saved history is not valid: {error}")))?;
    match format {
        Format::Html => write_stdout(&page::render(report, &histories)),
        Format::Table => write_stdout(&text::render(report, &histories)),
        // Indented, so that Markdown shows it as plain text.
        Format::Markdown => {
            let table = text::render(report, &histories);
            write_stdout(&String::from_iter(
                table.lines().map(|line| format!("    {line}\n")),
            ))
        }
        _ => report.print(format),
    }
}
