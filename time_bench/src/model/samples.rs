//! What a process hands on for analysis.

use super::codec::{Verbatim, encoded};
use super::{Comparison, Given, Machine, Named, Report, Series, Shards, Warning};

encoded! {
    /// The raw part of a report: all that analysis cannot work out again.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Samples {
        pub machine: Machine,
        pub context: Named<String>,
        pub series: Vec<Series>,
        /// Warnings from the program itself, or about results that are missing.
        pub notes: Vec<Warning>,
        /// These three are there if it was a comparison of two runs.
        pub comparisons: Vec<Comparison>,
        pub added: Vec<String>,
        pub removed: Vec<String>,
        pub shards: Option<Shards>,
        pub shared_lines: Option<Vec<Verbatim>>,
        pub history: Option<Vec<Verbatim>>,
    }
}

/// A benchmark returns a report, since its own code may want the figures.
impl From<Report> for Samples {
    fn from(Report(mut report): Report) -> Self {
        report.warnings.retain(|warning| !warning.derived);
        report.comparisons.retain(|comparison| !comparison.of_arms);
        let mut series = Vec::new();
        for row in report.results {
            let figures = row.figures;
            let given = Given {
                calm_width: figures.calm.map(|calm| calm.width),
                instructions: figures.instructions_per_op.zip(figures.instructions_source),
                ipc: figures.ipc,
                tsc_per_op: figures.tsc_per_op,
            };
            series.push(Series {
                subject: row.subject,
                raw: row.raw,
                given,
            });
        }
        Self {
            machine: report.machine,
            context: report.context,
            series,
            notes: report.warnings,
            comparisons: report.comparisons,
            added: report.added,
            removed: report.removed,
            shards: report.shards,
            shared_lines: report.shared_lines,
            history: report.history,
        }
    }
}
