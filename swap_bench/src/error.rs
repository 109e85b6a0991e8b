//! What can go wrong, and the exit code that goes with it.

use std::error::Error as _;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    kind: Kind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    WrongData,
    Environment,
    /// Apart from `Environment` because it may pass, when another process lets go.
    OutOfMemory,
    Interrupted,
    /// The library's own failure, with its exit code.
    Library(u8),
}

impl Error {
    /// Bad usage, input or environment.
    pub fn environment(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::Environment,
            message: message.into(),
        }
    }

    pub fn wrong_data(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::WrongData,
            message: message.into(),
        }
    }

    pub fn out_of_memory(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::OutOfMemory,
            message: message.into(),
        }
    }

    pub fn interrupted() -> Self {
        Self {
            kind: Kind::Interrupted,
            message: "interrupted".into(),
        }
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.kind == Kind::OutOfMemory
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::WrongData => 1,
            Kind::Environment | Kind::OutOfMemory => 2,
            Kind::Interrupted => 130,
            Kind::Library(code) => code,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub trait Context<T> {
    /// Turns a failure into an environment error that reads "`what`: cause".
    fn context(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for std::result::Result<T, E> {
    fn context(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::environment(format!("{what}: {cause}")))
    }
}

/// An error that one of our loop functions raised keeps its exit code on its way through a runner.
impl From<time_bench::Error> for Error {
    fn from(error: time_bench::Error) -> Self {
        let ours = error
            .source()
            .and_then(|source| source.downcast_ref::<Self>());
        let kind = ours.map_or(Kind::Library(error.exit_code()), |ours| ours.kind);
        Self {
            kind,
            message: error.to_string(),
        }
    }
}
