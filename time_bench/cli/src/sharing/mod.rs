//! The cache lines that workers share, found without a PMU.
//!
//! The library steps all workers through one call, and keeps their registers. Here those become
//! accesses to memory, lines that several workers touch, and the code that is to blame.

mod decode;
mod drawing;
mod finding;
mod groups;
mod lines;
mod origin;
mod tables;
mod team;

use time_bench::Row;
use time_bench::internal::{grouped, team_label};

use crate::symbols::Symbols;
pub use drawing::html;
pub use finding::Sharing;
pub use tables::text;

/// For each run and arm among `rows` whose workers were stepped.
pub fn in_rows(rows: &[Row], symbols: &mut Symbols) -> Vec<Sharing> {
    let teams = grouped(rows, |&row| (team_label(row), row.cpus()));
    Vec::from_iter(teams.iter().filter_map(|rows| team::sharing(rows, symbols)))
}
