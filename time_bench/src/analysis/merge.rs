//! One row from all the series of one subject.

use super::instructions::{self, set_count};
use super::mismatch::settings_differ;
use super::{grouped, row, unprepared};
use crate::model::{Calm, Drift, Estimate, Given, Key, Row, Series, Warning};

/// Adds to `notes` where series of one subject were not measured alike.
pub(super) fn merge(all: Vec<Series>, notes: &mut Vec<Warning>) -> Vec<Row> {
    let groups = grouped(0..all.len(), |&place| {
        let subject = &all[place].subject;
        (Key::of(subject), &subject.side, &subject.cpus)
    });
    let mut unused = Vec::from_iter(all.into_iter().map(Some));
    let mut rows = Vec::new();
    for places in groups {
        let alike = places.into_iter().filter_map(|place| unused[place].take());
        rows.push(row_of(alike.collect(), notes));
    }
    rows
}

fn row_of(mut alike: Vec<Series>, notes: &mut Vec<Warning>) -> Row {
    let givens = Vec::from_iter(alike.iter().map(|series| series.given));
    let drift = drift_of(&alike);
    let Series {
        mut subject,
        mut raw,
        given,
    } = alike.remove(0);
    for other in alike {
        notes.extend(settings_differ(&subject, &other.subject));
        subject.cpu = subject.cpu.filter(|_| subject.cpu == other.subject.cpu);
        subject.user_mode_only |= other.subject.user_mode_only;
        subject.waits |= other.subject.waits;
        raw.first_release |= other.raw.first_release;
        raw.conditions = raw.conditions.or(other.raw.conditions);
        raw.started_ms.extend(other.raw.started_ms);
        raw.records.extend(other.raw.records);
        raw.stretches.extend(other.raw.stretches);
        raw.stretch_p99_ns.extend(other.raw.stretch_p99_ns);
        raw.untrained_trials.extend(other.raw.untrained_trials);
        raw.cold_trials.extend(other.raw.cold_trials);
        raw.histograms.extend(other.raw.histograms);
    }
    raw.drift = drift;
    let mut row = Row {
        subject,
        raw,
        ..Row::default()
    };
    row.figures.calm = given.calm_width.map(Calm::of_width);
    row::summarise(&mut row);
    unprepared::summarise(&mut row);
    add_given(&mut row, &givens);
    row
}

/// Dear first calls are the code's doing only if most processes have them. In just a few, the
/// caches were cold.
fn drift_of(alike: &[Series]) -> Option<Drift> {
    let has_collapsed = |series: &&Series| matches!(series.raw.drift, Some(Drift::Collapsed(_)));
    let watched = || alike[1..].iter().filter(|one| one.raw.warm_up_ns.is_some());
    let is_chance = has_collapsed(&&alike[0])
        && 4 * watched().filter(has_collapsed).count() < 3 * watched().count();
    alike[0].raw.drift.filter(|_| !is_chance)
}

fn add_given(row: &mut Row, givens: &[Given]) {
    let over_runs = |figure: fn(&Given) -> Option<Estimate>| match Vec::from_iter(
        givens.iter().filter_map(figure),
    )[..]
    {
        [only] => Some(only),
        ref all => Estimate::of((0..).zip(all.iter().map(Estimate::median))),
    };
    if row.records().is_empty() {
        row.figures.tsc_per_op = over_runs(|given| given.tsc_per_op);
    }
    if row.ipc().is_none() && !row.waits() {
        row.figures.ipc = over_runs(|given| given.ipc);
    }
    let counts = Vec::from_iter(givens.iter().filter_map(|given| given.instructions));
    if let Some((count, source)) = instructions::pooled(&counts) {
        set_count(row, count, source);
    }
}
