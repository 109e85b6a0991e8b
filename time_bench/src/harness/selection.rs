//! Which benchmarks the command line asks for.

use crate::model::Error;
use crate::run::{Bench, Parts};

/// Whether a filter matches a name, or else what is wrong with the filter.
pub(super) type Matcher = fn(filter: &str, name: &str) -> Result<bool, String>;

#[derive(Debug, Default)]
pub(super) struct Selection {
    pub filters: Vec<String>,
    pub skips: Vec<String>,
    pub exact: bool,
    pub only_ignored: bool,
    pub include_ignored: bool,
    /// In place of looking for the filter in the name.
    pub matches: Option<Matcher>,
}

impl Selection {
    /// What is asked of this benchmark, or `None` if nothing is. Like libtest, it selects the
    /// ignored ones that it would not run.
    pub fn parts_of(&self, bench: &Bench) -> Option<Parts> {
        // As listed, so that a name with a control code can be asked for.
        let id = crate::format::plain(&bench.id());
        let matches = |filter: &String| self.matches(filter, &id);
        if self.skips.iter().any(matches) || (self.only_ignored && !bench.ignored) {
            return None;
        }
        let mut filters = Vec::new();
        if !self.filters.is_empty() && !self.filters.iter().any(matches) {
            filters = self.reaching_into(&id, &self.filters);
            if filters.is_empty() {
                return None;
            }
        }
        let skips = self.reaching_into(&id, &self.skips);
        Some(Parts::new(filters, skips, self.exact))
    }

    /// Whether it leaves out some steps or arms of the benchmark `id`.
    pub fn takes_part_of(&self, id: &str) -> bool {
        let lists = [&self.filters, &self.skips];
        (lists.iter()).any(|filters| !self.reaching_into(id, filters).is_empty())
    }

    fn reaching_into(&self, id: &str, filters: &[String]) -> Vec<String> {
        let mut found = Vec::new();
        // A harness with its own filters has a benchmark for each row.
        if self.matches.is_none() {
            found.extend_from_slice(filters);
            found.retain(|filter| Parts::reaches_into(filter, id, self.exact));
        }
        found
    }

    fn matches(&self, filter: &str, id: &str) -> bool {
        match self.matches {
            _ if self.exact => id == filter,
            Some(matches) => matches(filter, id) == Ok(true),
            None => id.contains(filter),
        }
    }

    /// Has `matches` judge from now on. Fails for a filter that it cannot read.
    pub fn match_by(&mut self, matches: Matcher) -> Result<(), Error> {
        self.matches = Some(matches);
        if !self.exact {
            for filter in self.filters.iter().chain(&self.skips) {
                matches(filter, "").map_err(Error::usage)?;
            }
        }
        Ok(())
    }

    pub fn arguments(&self) -> Vec<String> {
        let switches = [
            ("--exact", self.exact),
            ("--ignored", self.only_ignored),
            ("--include-ignored", self.include_ignored),
        ];
        let switches = switches
            .iter()
            .filter(|switch| switch.1)
            .map(|switch| switch.0.to_owned());
        let skips = self.skips.iter().map(|skip| format!("--skip={skip}"));
        switches
            .chain(skips)
            .chain(["--".to_owned()])
            .chain(self.filters.iter().cloned())
            .collect()
    }

    pub fn no_match(&self) -> String {
        format!("no benchmark matches {:?}", self.filters.join(" "))
    }

    pub fn ignores(&self, bench: &Bench) -> bool {
        bench.ignored && !self.only_ignored && !self.include_ignored
    }
}
