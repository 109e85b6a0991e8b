//! Filters that reach inside a benchmark, to one of its steps, arms or CPU counts.
//!
//! Only a benchmark's closure knows which of those it has. So the closure runs, and its runners
//! ask here before they measure.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Debug, Default)]
pub(crate) struct Parts {
    /// With none, every part is wanted that is not skipped.
    filters: Vec<String>,
    skips: Vec<String>,
    exact: bool,
    has_taken: AtomicBool,
    has_refused: AtomicBool,
}

impl Parts {
    pub fn new(filters: Vec<String>, skips: Vec<String>, exact: bool) -> Self {
        Self {
            filters,
            skips,
            exact,
            ..Self::default()
        }
    }

    /// Whether `filter` is the benchmark's name and more: `zero/64` or `find linear`.
    pub fn reaches_into(filter: &str, id: &str, exact: bool) -> bool {
        let mut name = id;
        loop {
            if let Some(rest) = filter.strip_prefix(name)
                && let [b' ', _, ..] | [b'/', b'1'..=b'9', ..] = rest.as_bytes()
            {
                return true;
            }
            // As with any filter, the first parts of the name may be left out.
            match name.split_once('/') {
                Some((_, shorter)) if !exact => name = shorter,
                _ => return false,
            }
        }
    }

    /// Whether the benchmark may turn out to have nothing that the filters name.
    pub fn is_in_doubt(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Whether its runners asked, and none was to measure.
    pub fn found_nothing(&self) -> bool {
        self.has_refused.load(Relaxed) && !self.has_taken.load(Relaxed)
    }

    pub fn wants(&self, label: &str) -> bool {
        let matches = |filter: &String| match self.exact {
            // A step's whole name takes all its arms.
            true => format!("{label} ").starts_with(&format!("{filter} ")),
            false => label.contains(filter),
        };
        let is_named = self.filters.is_empty() || self.filters.iter().any(matches);
        let is_wanted = is_named && !self.skips.iter().any(matches);
        match is_wanted {
            true => self.has_taken.store(true, Relaxed),
            false => self.has_refused.store(true, Relaxed),
        }
        is_wanted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_step_or_a_further_word_reaches_into_a_benchmark() {
        let reaches = |filter| Parts::reaches_into(filter, "mem/zero", false);
        for filter in ["mem/zero/64", "zero/64", "zero fast", "mem/zero ×2"] {
            assert!(reaches(filter), "{filter}");
        }
        for filter in ["zero/big", "zero64", "ero/64", "64", "zero ", "mem/64"] {
            assert!(!reaches(filter), "{filter}");
        }
        assert!(!Parts::reaches_into("zero/64", "mem/zero", true));
    }
}
