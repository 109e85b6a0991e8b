//! What criterion's tools need to know of each benchmark, and its row does not say.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use nojson::Json;
use time_bench::internal::write_stdout;

use crate::id::Parts;

/// Set for a process that is to print its entries. Each then follows this word, on a line.
const DESCRIBE: &str = "TIME_BENCH_CRITERION_DESCRIBE";

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// As filters match it. No other entry has it.
    pub name: String,
    pub parts: Parts,
    pub output_directory: Option<PathBuf>,
}

pub(super) fn add(entry: Entry) {
    if std::env::var_os(DESCRIBE).is_some() {
        // Its reader finds out if this fails.
        let _ = write_stdout(&format!("{DESCRIBE}{}\n", entry.to_json()));
    }
    let mut entries = ENTRIES.lock().unwrap_or_else(PoisonError::into_inner);
    entries.push(entry);
}

/// In the order in which the program adds them.
pub(super) fn entries(started_in: &Path) -> Vec<Entry> {
    let own = ENTRIES.lock().unwrap_or_else(PoisonError::into_inner);
    match own.is_empty() {
        true => of_another_process(started_in).unwrap_or_default(),
        false => own.clone(),
    }
}

/// Under `--processes` and `--timeout` this process does not go through the suite, since its
/// set-up might hang, or hold what the others need.
fn of_another_process(started_in: &Path) -> Option<Vec<Entry>> {
    let mut program = Command::new(std::env::current_exe().ok()?);
    program.args(["--bench", "--list"]).env(DESCRIBE, "1");
    let printed = program.current_dir(started_in).output().ok()?.stdout;
    let printed = String::from_utf8_lossy(&printed);
    let described = printed.lines().filter_map(|line| line.split_once(DESCRIBE));
    described.map(|(_, json)| Entry::from_json(json)).collect()
}

impl Entry {
    fn to_json(&self) -> String {
        let directory = self.output_directory.as_deref().map(Path::to_string_lossy);
        let fields = [
            Some(&*self.name),
            Some(&*self.parts.group),
            self.parts.function.as_deref(),
            self.parts.parameter.as_deref(),
            directory.as_deref(),
        ];
        Json(fields).to_string()
    }

    fn from_json(json: &str) -> Option<Self> {
        let Json(fields): Json<[Option<String>; 5]> = json.parse().ok()?;
        let [name, group, function, parameter, directory] = fields;
        Some(Self {
            name: name?,
            parts: Parts {
                group: group?,
                function,
                parameter,
            },
            output_directory: directory.map(PathBuf::from),
        })
    }
}
