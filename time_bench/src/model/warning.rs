//! Reasons to doubt a figure.

use std::fmt;

use super::accessors::accessors;
use super::codec::encoded;
use super::{Kind, id};

encoded! {
    /// A reason to doubt a figure, with the remedy.
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    pub struct Warning {
        pub(crate) name: Option<String>,
        #[encoded(default)]
        pub(crate) step: u64,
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
        /// A word for programs to match, such as `uneven_cost`. `docs/warnings.md` lists them.
        kind: &str = name;
        /// What was seen and what to do, for people. The wording may change.
        message: &str = as_str;
    }

    pub(crate) fn general(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            name: None,
            step: 0,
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

    pub(crate) fn cut_short() -> Self {
        let message = "the run was cut short, so results are missing; run it again";
        Self::general(Kind::Interrupted, message)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write!(f, "{}: ", id(name, self.step))?;
        }
        write!(f, "{} [{}]", self.message, self.kind())
    }
}
