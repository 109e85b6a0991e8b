//! A profile with names on it: what every output draws from.

use time_bench::Row;
use time_bench::internal::{grouped, profile_of, role_label};

use super::functions::{self, Function};
use super::hot_loop::{self, HotLoop};
use crate::symbols::{NamedSite, Symbols};

pub struct NamedProfile<'a> {
    /// One row, or those of all workers in one role.
    pub rows: Vec<&'a Row>,
    pub label: String,
    pub time: Vec<NamedSite>,
    pub instructions: Vec<NamedSite>,
    pub functions: Vec<Function>,
    pub hot_loop: Option<HotLoop>,
}

impl<'a> NamedProfile<'a> {
    /// One for each row that has a profile, with the workers of a role together.
    pub fn all(rows: &'a [Row], symbols: &mut Symbols) -> Vec<Self> {
        let profiled = rows.iter().filter(|row| profile_of(row).is_some());
        let roles = grouped(profiled, |row| (role_label(row), row.cpus().cloned()));
        Vec::from_iter(roles.into_iter().map(|rows| Self::new(rows, symbols)))
    }

    pub fn new(rows: Vec<&'a Row>, symbols: &mut Symbols) -> Self {
        let (mut time, mut instructions) = (Vec::new(), Vec::new());
        for profile in rows.iter().filter_map(|row| profile_of(row)) {
            append(&mut time, symbols.name(&profile.maps, &profile.time));
            append(
                &mut instructions,
                symbols.name(&profile.maps, &profile.instructions),
            );
        }
        Self {
            label: role_label(rows[0]),
            rows,
            functions: functions::rank(&time, &instructions),
            hot_loop: hot_loop::find(&time, &instructions),
            time,
            instructions,
        }
    }

    pub fn snapshots(&self) -> f64 {
        functions::total(&self.time)
    }
}

fn append(all: &mut Vec<NamedSite>, more: Vec<NamedSite>) {
    let first = all.len();
    for mut site in more {
        site.caller = site.caller.map(|caller| first + caller);
        all.push(site);
    }
}
