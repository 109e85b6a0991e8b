//! Reasons to doubt a figure.

use std::fmt;

use super::accessors::accessors;
use super::codec::encoded;
use super::{Key, Kind};

encoded! {
    /// A reason to doubt a figure, with the remedy.
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub struct Warning {
        pub(crate) name: Option<String>,
        #[encoded(default)]
        pub(crate) step: u64,
        /// Where it is about one concurrent run, which may be one of a sweep.
        #[encoded(sparse)]
        pub(crate) workers: Option<usize>,
        pub(crate) kind: Kind,
        pub(crate) message: String,
        /// Whether it follows from the report's samples, and so is made anew when runs are pooled.
        #[encoded(sparse)]
        pub(crate) derived: bool,
    }
}

impl Warning {
    accessors! {
        /// The benchmark that it is about, or `None` if it is about the whole report.
        name: Option<&str> = as_deref;
        /// That benchmark's step, or 0.
        step: u64;
        /// How many workers ran, if it is about one concurrent run of that benchmark.
        workers: Option<usize>;
        /// A word for programs to match, such as `uneven_cost`. `docs/warnings.md` lists them.
        kind: &str = name;
        /// What was seen and what to do, for people. The wording may change.
        message: &str = as_str;
    }

    pub(crate) fn general(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            name: None,
            step: 0,
            workers: None,
            kind,
            message: message.into(),
            derived: false,
        }
    }

    pub(crate) fn about(name: &str, step: u64, kind: Kind, message: impl Into<String>) -> Self {
        Self {
            name: Some(name.to_owned()),
            step,
            ..Self::general(kind, message)
        }
    }

    /// What it is about, unless that is the whole report.
    pub(crate) fn key(&self) -> Option<Key<'_>> {
        Some(Key {
            name: self.name()?,
            step: self.step,
            workers: self.workers,
            ..Key::default()
        })
    }

    pub(crate) fn cut_short() -> Self {
        let message = "the run was cut short, so results are missing; run it again";
        Self::general(Kind::Interrupted, message)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = self.key() {
            write!(f, "{}: ", key.heading())?;
        }
        write!(f, "{} [{}]", self.message, self.kind())
    }
}
