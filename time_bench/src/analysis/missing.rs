//! What only one of two runs has.

use std::collections::HashSet;

use super::grouped;
use crate::model::{Contents, Key, Kind, Report, Shards, Warning};

fn keys(run: &Contents) -> impl Iterator<Item = Key<'_>> {
    run.results.iter().map(Key::of_role_in)
}

fn keys_only_in<'a>(run: &'a Contents, other: &'a Contents) -> impl Iterator<Item = Key<'a>> {
    let mut known: HashSet<Key> = keys(other).collect();
    keys(run).filter(move |key| known.insert(*key))
}

pub(super) fn only_in(run: &Contents, other: &Contents) -> Vec<String> {
    keys_only_in(run, other).map(|key| key.label()).collect()
}

/// Results of the old run whose benchmark is still there, and that have no comparison. Unlike
/// those that are gone, they may hide a regression.
pub(super) fn not_compared(old: &Contents, new: &Contents) -> Vec<Warning> {
    let skips = new.warnings.iter().filter(|w| w.kind == Kind::Skipped);
    let skipped: HashSet<_> = skips.filter_map(|w| Some((w.name()?, w.step))).collect();
    let (old_keys, new_runs): (HashSet<_>, HashSet<_>) =
        (keys(old).collect(), keys(new).map(Key::run).collect());
    let benchmark = |key: Key<'_>| (key.name.to_owned(), key.step);
    let in_new: HashSet<_> = keys(new).map(benchmark).collect();
    let compared: HashSet<_> = keys(new)
        .filter(|key| old_keys.contains(key))
        .map(benchmark)
        .collect();

    let hidden = keys_only_in(old, new).filter(|&key| {
        // A sweep is skipped as a whole, and a parent process knows a benchmark only by its id.
        let is_skipped = [(key.name, key.step), (key.name, 0), (&key.id(), 0)]
            .iter()
            .any(|benchmark| skipped.contains(benchmark));
        let ran_otherwise = !compared.contains(&benchmark(key)) || !new_runs.contains(&key.run());
        is_skipped || in_new.contains(&benchmark(key)) && ran_otherwise
    });
    let benchmarks = grouped(hidden, |key| (key.name, key.step));
    benchmarks
        .iter()
        .map(|keys| not_compared_warning(keys[0].name, keys[0].step))
        .collect()
}

pub(crate) fn not_compared_warning(name: &str, step: u64) -> Warning {
    let message = "the new run skipped it, or ran it with other roles or another number of CPUs; \
        measure both alike, or leave it out with --skip";
    Warning::about(name, step, Kind::NotCompared, message)
}

/// Adds a warning if the report lacks some of its shards, which also stops a gate.
pub fn note_missing_shards(report: &mut Report) {
    if let Some(missing) = report.0.shards.as_ref().and_then(Shards::missing) {
        let message = missing + "; give `time_bench show` all of their files";
        report.add_warnings([Warning::general(Kind::NotMeasured, message)]);
    }
}
