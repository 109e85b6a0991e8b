//! Profiles for a terminal.

use time_bench::internal::plain;

use super::named::NamedProfile;
use super::tables;
use crate::sharing::{self, Sharing};
use crate::table::Table;

pub fn render(profiles: &[NamedProfile], sharings: &[Sharing]) -> String {
    let mut paragraphs = Vec::new();
    for profile in profiles {
        let summary = tables::summary(profile);
        paragraphs.push(format!("== {}: {summary}\n", plain(&profile.label)));
        paragraphs.extend(tables::of(profile).iter().map(Table::text));
    }
    paragraphs.extend(sharings.iter().map(sharing::text));
    paragraphs.join("\n")
}
