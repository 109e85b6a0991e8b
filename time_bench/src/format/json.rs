//! The saved form of a report: versioned JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use nojson::{JsonParseError, RawJson};

use super::destination::Destination;
use super::migration::{REVISION, add_revision_1};
use crate::model::codec::{self, Value, encoded};
use crate::model::{Contents, Error, Report};

const FORMAT: &str = "time_bench";
const VERSION: u64 = 1;
/// How [`Report::to_json`] begins.
pub(crate) const JSON_START: &str = r#"{"format":"time_bench","#;

const ONLY_THE_RUN: &str = "keep only the run, or write it with --save FILE";
const MAX_FILE_BYTES: u64 = 2 << 30;

encoded! {
    #[derive(Default)]
    struct Header {
        format: Option<String>,
        version: Option<u64>,
        revision: Option<u64>,
    }
}

impl Report {
    /// The whole report, raw records included, as one line of JSON.
    pub fn to_json(&self) -> String {
        let mut json = codec::to_json(&self.0);
        // In place of the opening brace.
        json.replace_range(
            ..1,
            &format!(r#"{JSON_START}"version":{VERSION},"revision":{REVISION},"#),
        );
        json
    }

    /// Reads what [`to_json`](Self::to_json) wrote, in this release or an earlier one. Unknown
    /// keys are ignored, and a newer format version is refused.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        let text = json.trim_start_matches('\u{feff}');
        let json = text.trim_start();
        let foreign = || Error::usage(r#"not a saved run: it lacks "format": "time_bench""#);
        if json.is_empty() {
            return Err(Error::usage("not a saved run: it is empty"));
        } else if !json.starts_with('{') {
            return Err(start_of_run(text).map_or_else(foreign, |at| after_other_text(&text[..at])));
        }
        let describe = |error| describe(json, &error);
        let parsed = RawJson::parse(json).map_err(describe)?;
        // The header comes first, since a newer version may have changed all the rest.
        let mut header = Header::default();
        if codec::read_into(&mut header, parsed.value()).is_err() {
            header.version = None;
        }
        match header.version {
            _ if header.format.as_deref() != Some(FORMAT) => Err(foreign()),
            Some(1..=VERSION) => {
                let mut run = Contents::blank();
                codec::read_into(&mut run, parsed.value()).map_err(describe)?;
                if header.revision.is_none() {
                    add_revision_1(&mut run);
                }
                Ok(Self(run))
            }
            Some(version) if version > VERSION => Err(Error::usage(format!(
                "format version {version} is newer than the version {VERSION} that this \
                 time_bench reads; upgrade time_bench"
            ))),
            _ => Err(Error::usage("the saved run has no valid format version")),
        }
    }

    /// Writes the JSON to a file. The file is replaced whole or not at all. A pipe, a device or
    /// an open descriptor such as `/dev/stdout` is added to.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let json = self.to_json() + "\n";
        let path = path.as_ref();
        let written = Destination::of(path).and_then(|place| place.write(json.as_bytes()));
        written.map_err(|error| cannot_save(path, &error))
    }

    /// Fails if [`save`](Self::save) could not create `path`, so that a program can find out
    /// before it measures. It leaves no file behind.
    pub fn check_save_path(path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        Destination::of(path)
            .and_then(|place| place.check())
            .map_err(|error| cannot_save(path, &error))
    }

    /// Reads a file written by [`save`](Self::save), of at most 2 GiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = read_limited(path)?;
        Self::from_json(&String::from_utf8_lossy(&bytes)).map_err(|error| error.at(path.display()))
    }
}

fn describe(json: &str, error: &JsonParseError) -> Error {
    let cause = codec::describe(error, json);
    Error::usage(match error {
        // A line break after a cut reads as a bad character, not as an early end.
        _ if error.position() >= json.trim_end().len() => {
            "the saved run is truncated; copy or save it again".into()
        }
        JsonParseError::UnexpectedTrailingChar { .. } => {
            format!("other text or a second run follows the saved run ({cause}); {ONLY_THE_RUN}")
        }
        _ => format!("not a valid saved run: {cause}"),
    })
}

/// Whether a saved run begins somewhere in `text`.
pub fn holds_a_saved_run(text: &str) -> bool {
    start_of_run(text).is_some()
}

/// Where the key `format` is, however the JSON is indented.
fn start_of_run(text: &str) -> Option<usize> {
    let mut keys = text.match_indices(r#""format":"#);
    let is_ours = |&(at, key): &(usize, &str)| {
        text[at + key.len()..]
            .trim_start()
            .starts_with(r#""time_bench""#)
    };
    Some(keys.find(is_ours)?.0)
}

fn after_other_text(before: &str) -> Error {
    let line = before.matches('\n').count() + 1;
    Error::usage(format!(
        "other text, such as cargo's, comes before the saved run at line {line}; {ONLY_THE_RUN}"
    ))
}

fn cannot_save(path: &Path, error: &io::Error) -> Error {
    Error::usage(format!("cannot save to {}: {error}", path.display()))
}

/// The bytes of a file or pipe, unless there are more than the limit for a run.
pub fn read_limited(path: &Path) -> Result<Vec<u8>, Error> {
    let read = File::open(path).and_then(|file| match file.metadata()?.len() {
        ..=MAX_FILE_BYTES => read_to_limit(file),
        _ => Err(too_large()),
    });
    read.map_err(|error| Error::usage(format!("cannot read {}: {error}", path.display())))
}

/// As [`read_limited`], of standard input.
pub fn read_stdin_limited() -> Result<Vec<u8>, Error> {
    read_to_limit(io::stdin()).map_err(|error| Error::usage(format!("cannot read stdin: {error}")))
}

fn read_to_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MAX_FILE_BYTES => Ok(bytes),
        _ => Err(too_large()),
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("over the limit of {} GiB", MAX_FILE_BYTES >> 30))
}
