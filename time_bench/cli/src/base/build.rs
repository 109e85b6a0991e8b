//! What cargo reported of a build, whether it was made now or earlier.

use std::path::Path;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message};
use time_bench::Error;
use time_bench::internal::write_stderr;

use super::files::AtPath;
use super::process::Finished;
use super::select::BenchId;

const CAUSE_LIMIT: usize = 400;

#[derive(Default)]
pub struct Build {
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
    errors: Vec<CompilerMessage>,
    /// What cargo said and has not shown, if it failed.
    failure: Option<String>,
}

impl Build {
    pub fn read(finished: Finished) -> Result<Self, Error> {
        let mut build = Self::default();
        for message in Message::parse_stream(finished.stdout.as_slice()) {
            match message.at(Path::new("cargo's output"))? {
                Message::CompilerArtifact(artifact) => build.artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => build.scripts.push(script),
                Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                    build.errors.push(said);
                }
                _ => {}
            }
        }
        build.failure = (!finished.status.success()).then_some(finished.stderr);
        Ok(build)
    }

    /// Fails unless everything was built, after showing what the compiler said.
    pub fn check(&self, complaint: &str, remedy: &str) -> Result<(), Error> {
        let Some(said) = &self.failure else {
            return Ok(());
        };
        let rendered = (self.errors.iter()).filter_map(|error| error.message.rendered.as_ref());
        rendered
            .chain([said])
            .flat_map(|text| text.lines())
            .for_each(write_stderr);
        let message = format!("{complaint}: {}. {remedy}", self.cause(self.errors.first()));
        Err(Error::usage(message.trim_end_matches(['.', ' '])))
    }

    /// Why `bench` has no executable, on one line.
    pub fn cause_for(&self, bench: &BenchId) -> String {
        let mut errors = self.errors.iter();
        let own = errors.find(|error| error.target.is_bench() && error.target.name == bench.name);
        self.cause(own.or(self.errors.first()))
    }

    /// Whether the fault is in the code, and so would come again. A full disk gives no source line.
    pub fn has_faulty_code(&self) -> bool {
        self.errors
            .iter()
            .any(|error| !error.message.spans.is_empty())
    }

    fn cause(&self, error: Option<&CompilerMessage>) -> String {
        let Some(CompilerMessage { message, .. }) = error else {
            return cause_in(self.failure.as_deref().unwrap_or_default());
        };
        match message.spans.iter().find(|span| span.is_primary) {
            Some(at) => format!("{} ({}:{})", message.message, at.file_name, at.line_start),
            None => message.message.clone(),
        }
    }
}

/// Cargo's error, on one line.
pub fn cause_in(stderr: &str) -> String {
    let Some((_, error)) = stderr.split_once("error: ") else {
        return "cargo failed".to_owned();
    };
    let mut words = Vec::from_iter(error.split_whitespace()).join(" ");
    words = words.replace(" Caused by:", ":");
    words.chars().take(CAUSE_LIMIT).collect()
}

/// The name in an id such as `registry+URL#name@1.0.0`, or `path+file:///a/name#1.0.0`.
pub fn package_of(artifact: &Artifact) -> String {
    let id = &artifact.package_id.repr;
    let (source, rest) = id.rsplit_once('#').unwrap_or((id, ""));
    let in_source = source
        .split('?')
        .next()
        .and_then(|url| url.rsplit('/').next());
    let name = rest.split_once('@').map(|(name, _)| name).or(in_source);
    name.unwrap_or_default().to_owned()
}
