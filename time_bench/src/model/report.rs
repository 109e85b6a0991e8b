//! All that one or more benchmarks measured.

use std::collections::HashSet;

use super::codec::{Verbatim, encoded};
use super::{Comparison, ConcurrentRun, Kind, Machine, Named, Row, Shards, Warning};

/// All that one or more benchmarks measured. It prints as a table.
///
/// ```
/// use std::hint::black_box;
/// use time_bench::{Bench, Report};
///
/// let mut report = Report::new();
/// report.append(Bench::new("sqrt").run(|rec| rec.iter(|| black_box(2.0_f64).sqrt()))?);
/// report.append(Bench::new("cbrt").run(|rec| rec.iter(|| black_box(2.0_f64).cbrt()))?);
/// println!("{report}");
///
/// assert_eq!(report.results()[1].name(), "cbrt");
/// assert_eq!(Report::from_json(&report.to_json())?, report);
/// # Ok::<(), time_bench::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Report(pub(crate) Contents);

encoded! {
    /// A report's JSON. It is a type apart so that no `Report` is read without a version check.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub(crate) struct Contents {
        #[encoded(default)]
        pub machine: Machine,
        #[encoded(default)]
        pub context: Named<String>,
        pub results: Vec<Row>,
        #[encoded(default)]
        pub concurrent: Vec<ConcurrentRun>,
        #[encoded(default)]
        pub comparisons: Vec<Comparison>,
        #[encoded(sparse)]
        pub ranking: Vec<Comparison>,
        #[encoded(default)]
        pub added: Vec<String>,
        #[encoded(default)]
        pub removed: Vec<String>,
        #[encoded(default)]
        pub warnings: Vec<Warning>,
        /// `None` for a whole suite.
        #[encoded(sparse)]
        pub shards: Option<Shards>,
        /// As the command found them. `None` if it did not look.
        #[encoded(sparse)]
        pub shared_lines: Option<Vec<Verbatim>>,
        #[encoded(sparse)]
        pub history: Option<Vec<Verbatim>>,
    }
}

impl Contents {
    pub fn drop_repeated_warnings(&mut self) {
        let mut said = HashSet::new();
        (self.warnings).retain(|warning| said.insert(warning.to_string()));
    }

    /// Puts `prefix` before the name of every benchmark.
    pub fn prefix_names(&mut self, prefix: &str) {
        let names = (self.results.iter_mut().map(|row| &mut row.subject.name))
            .chain(self.concurrent.iter_mut().map(|run| &mut run.name))
            .chain(self.comparisons.iter_mut().map(|change| &mut change.name))
            .chain(self.ranking.iter_mut().map(|change| &mut change.name))
            .chain(
                self.warnings
                    .iter_mut()
                    .filter_map(|warning| warning.name.as_mut()),
            )
            .chain(&mut self.added)
            .chain(&mut self.removed);
        names.for_each(|name| name.insert_str(0, prefix));
    }
}

impl Report {
    /// Where it was measured.
    pub fn machine(&self) -> &Machine {
        &self.0.machine
    }

    /// The facts given to [`set_context`](Self::set_context), by key.
    pub fn context(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.context.iter().map(|(k, v)| (k.as_str(), v.as_str()))
    }

    /// A row for each benchmark, worker, arm and phase.
    pub fn results(&self) -> &[Row] {
        &self.0.results
    }

    /// The totals of each concurrent run.
    pub fn concurrent(&self) -> &[ConcurrentRun] {
        &self.0.concurrent
    }

    /// The comparisons, with their verdicts.
    pub fn comparisons(&self) -> &[Comparison] {
        &self.0.comparisons
    }

    /// For each run of three arms or more, the comparisons of neighbours, from the best arm on: the
    /// second with the best, the third with the second, and so on. No gate goes by these.
    pub fn ranking(&self) -> &[Comparison] {
        &self.0.ranking
    }

    /// In a report made by [`between`](Self::between), the benchmarks of the new run alone.
    pub fn added(&self) -> &[String] {
        &self.0.added
    }

    /// In a report made by [`between`](Self::between), the benchmarks of the old run alone.
    pub fn removed(&self) -> &[String] {
        &self.0.removed
    }

    /// Reasons to doubt the figures.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// Adds a warning of your own, about the benchmark `name` or about the whole report.
    pub fn warn(&mut self, name: Option<&str>, kind: &str, message: impl Into<String>) {
        self.add_warnings([Warning {
            name: name.map(str::to_owned),
            ..Warning::general(Kind::named(kind), message)
        }]);
    }

    /// Notes a fact that the figures depend on, such as the device. It is shown and saved.
    pub fn set_context(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.0.context.insert(key.into(), value.into());
    }

    /// Adds those that the report does not have yet.
    pub(crate) fn add_warnings(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        self.0.warnings.extend(warnings);
        self.0.drop_repeated_warnings();
    }

    pub(crate) fn warnings_of(&self, kind: Kind) -> impl Iterator<Item = &Warning> {
        (self.warnings().iter()).filter(move |warning| warning.kind == kind)
    }

    /// Why results that were asked for are missing, if any are.
    pub(crate) fn shortfall(&self) -> Option<&Warning> {
        (self.warnings().iter()).find(|warning| warning.kind.is_shortfall())
    }
}
