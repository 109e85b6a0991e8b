//! `target/criterion`, which has a folder for each benchmark, and in that one for each baseline.
//!
//! The folders are those that criterion would choose. So our figures replace the ones that it left,
//! where critcmp would otherwise find both and show either.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use nojson::RawJson;
use time_bench::internal::{replace_file, write_stderr};
use time_bench::{Report, Row};

use super::catalogue::Entry;
use super::{cut_to, estimates, full_name};
use crate::id::Parts;

/// The baseline that every run replaces.
pub(super) const LATEST: &str = "new";

const DESCRIPTION: &str = "benchmark.json";
const ESTIMATES: &str = "estimates.json";
/// What else criterion keeps of a run. Beside our figures, it would pass for their data.
const RAW_DATA: [&str; 3] = ["sample.json", "tukey.json", "raw.csv"];
const MAX_PART_BYTES: usize = 64;

/// Replaces the figures of each benchmark that ran, under each of `baselines`.
pub(super) fn save(
    report: &Report,
    entries: &[Entry],
    baselines: &[&str],
    started_in: &Path,
) -> Result<(), String> {
    let mut ran = rows_by_name(report);
    if ran.is_empty() || baselines.is_empty() {
        return Ok(());
    }
    let (usual_home, mut taken) = (usual_home(started_in), HashSet::new());
    for entry in entries {
        let home = started_in.join(entry.output_directory.as_ref().unwrap_or(&usual_home));
        let directory = choose_directory(&entry.parts, &home, &mut taken);
        let Some(row) = ran.remove(&entry.name) else {
            continue;
        };
        let files = row.and_then(|row| files_of(entry, &directory, row));
        for baseline in baselines {
            let mut folder = home.join(&directory);
            folder.extend(baseline.split('/').map(harmless));
            replace(&folder, files.as_ref())
                .map_err(|error| format!("{}: {error}", folder.display()))?;
        }
    }
    match ran.iter().find(|(_, row)| row.is_some()) {
        Some((name, _)) => Err(format!("the program does not list {name}")),
        None => Ok(()),
    }
}

/// A benchmark that failed has no row here, so that no earlier figure of it passes for this run's.
fn rows_by_name(report: &Report) -> HashMap<String, Option<&Row>> {
    let mut rows = HashMap::new();
    for row in report.results() {
        rows.insert(full_name(row.name(), row.step()), Some(row));
    }
    for failure in report.warnings().iter().filter(|w| w.kind() == "failed") {
        rows.extend(
            failure
                .name()
                .map(|name| (full_name(name, failure.step()), None)),
        );
    }
    rows
}

fn usual_home(started_in: &Path) -> PathBuf {
    if let Some(home) = env::var_os("CRITERION_HOME") {
        return home.into();
    }
    let target = env::var_os("CARGO_TARGET_DIR").map(PathBuf::from);
    let target = target.or_else(|| target_by_cargo(started_in));
    target.unwrap_or_else(|| "target".into()).join("criterion")
}

fn target_by_cargo(started_in: &Path) -> Option<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO")?);
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    let json = String::from_utf8(cargo.current_dir(started_in).output().ok()?.stdout).ok()?;
    text_under("target_directory", &RawJson::parse(&json).ok()?).map(PathBuf::from)
}

/// Names that differ can lead to one folder, in this program or in another bench target. The later
/// one then gets a number.
fn choose_directory(parts: &Parts, home: &Path, taken: &mut HashSet<PathBuf>) -> String {
    let stem = directory_of(parts);
    let (mut directory, mut number) = (stem.clone(), 1);
    loop {
        let path = home.join(&directory);
        if owner_of(&path).is_none_or(|owner| owner == *parts) && taken.insert(path) {
            return directory;
        }
        number += 1;
        directory = format!("{stem}_{number}");
    }
}

fn directory_of(parts: &Parts) -> String {
    let mut names = Vec::from_iter(
        parts
            .each()
            .map(|part| harmless(cut_to(part, MAX_PART_BYTES))),
    );
    names.retain(|name| !name.is_empty());
    match names.is_empty() {
        true => "_".into(),
        false => names.join("/"),
    }
}

/// A name for one folder, which leads nowhere else and is taken for none of our files.
fn harmless(name: &str) -> String {
    let name = if cfg!(windows) { name.trim_end() } else { name };
    if name.chars().all(|c| c == '.') || [DESCRIPTION, ESTIMATES].contains(&name) {
        return name.replace('.', "_");
    }
    name.replace(|c: char| c.is_control() || r#"/\:*?"<>|^"#.contains(c), "_")
}

/// The benchmark whose figures were last written to `directory`.
fn owner_of(directory: &Path) -> Option<Parts> {
    let text = fs::read_to_string(directory.join(LATEST).join(DESCRIPTION)).ok()?;
    let json = RawJson::parse(&text).ok()?;
    Some(Parts {
        group: text_under("group_id", &json)?,
        function: text_under("function_id", &json),
        parameter: text_under("value_str", &json),
    })
}

fn text_under(key: &str, json: &RawJson) -> Option<String> {
    json.value()
        .to_member(key)
        .ok()?
        .required()
        .ok()?
        .try_into()
        .ok()
}

/// Their names and contents. critcmp finds the last, and then expects the first to be there.
type Files = [(&'static str, String); 2];

fn files_of(entry: &Entry, directory: &str, row: &Row) -> Option<Files> {
    // A row with no time has a warning already.
    row.ns_per_op()?;
    let Some(estimates) = estimates::to_json(row) else {
        let name = &entry.name;
        write_stderr(format_args!(
            "note: critcmp will not show {name}, as one sample has no spread"
        ));
        return None;
    };
    // critcmp shows one rate, and knows only these two.
    let amounts = [("Bytes", row.bytes()), ("Elements", row.elements())];
    let amount = amounts.into_iter().find(|(_, amount)| amount.is_some());
    let throughput = amount.map(|amount| nojson::object(move |object| object.members([amount])));
    let description = nojson::object(|object| {
        object.member("group_id", &entry.parts.group)?;
        object.member("function_id", &entry.parts.function)?;
        object.member("value_str", &entry.parts.parameter)?;
        object.member("throughput", &throughput)?;
        object.member("full_id", &entry.name)?;
        object.member("directory_name", directory)?;
        object.member("title", &entry.name)
    });
    Some([
        (DESCRIPTION, description.to_string()),
        (ESTIMATES, estimates),
    ])
}

fn replace(folder: &Path, files: Option<&Files>) -> io::Result<()> {
    for stale in RAW_DATA.into_iter().chain([ESTIMATES]) {
        match fs::remove_file(folder.join(stale)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    for (name, text) in files.into_iter().flatten() {
        fs::create_dir_all(folder)?;
        replace_file(&folder.join(name), &|file| file.write_all(text.as_bytes()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_criterions_unless_that_would_lead_elsewhere() {
        let long = "é".repeat(40);
        for (group, function, expected) in [
            ("sum 20 (cold)", None, "sum 20 (cold)"),
            ("a/b", Some("Vec<u8>: 2^3"), "a_b/Vec_u8__ 2_3"),
            (&long, None, &long[..64]),
            ("..", Some("."), "__/_"),
            ("", Some("etc"), "etc"),
            ("", None, "_"),
            ("estimates.json", Some("a\0b"), "estimates_json/a_b"),
        ] {
            let parts = Parts {
                group: group.into(),
                function: function.map(str::to_owned),
                parameter: None,
            };
            assert_eq!(directory_of(&parts), expected);
        }
    }
}
