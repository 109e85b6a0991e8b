//! A row cut into parts, for formats whose readers want a line for each repetition.

use std::borrow::Cow;

use crate::analysis::row::part_of;
use crate::model::{Record, Row};
use crate::stats::blocks;

/// Enough for benchstat's tests. A line for each short sample would make any drift significant.
const STRETCHES: usize = 10;

pub(super) fn by_process(row: &Row) -> Vec<Cow<'_, Row>> {
    match row.raw.processes().count() {
        0 | 1 => vec![Cow::Borrowed(row)],
        _ => row
            .raw
            .processes()
            .map(|records| part(row, records))
            .collect(),
    }
}

/// The processes or, of a single one, the samples that were asked for or a few long stretches.
pub fn by_process_or_sample(row: &Row) -> Vec<Cow<'_, Row>> {
    if row.raw.processes().count() != 1 || row.raw.records.len() == 1 {
        return by_process(row);
    }
    let count = match row.subject.settings.contains_key("samples") {
        true => row.raw.records.len(),
        false => STRETCHES,
    };
    let stretches = blocks(&row.raw.records, count);
    stretches.map(|records| part(row, records)).collect()
}

fn part(row: &Row, records: &[Record]) -> Cow<'static, Row> {
    Cow::Owned(part_of(row, records))
}
