//! One row's profile with names on it: what every output draws from.

use time_bench::Row;
use time_bench::internal::{Profile, row_label};

use super::functions::{self, Function};
use super::hot_loop::{self, HotLoop};
use crate::symbols::{NamedSite, Symbols};

pub struct NamedProfile<'a> {
    pub row: &'a Row,
    pub label: String,
    pub time: Vec<NamedSite>,
    pub instructions: Vec<NamedSite>,
    pub functions: Vec<Function>,
    pub hot_loop: Option<HotLoop>,
}

impl<'a> NamedProfile<'a> {
    pub fn new(row: &'a Row, profile: &Profile, symbols: &mut Symbols) -> Self {
        let time = symbols.name(&profile.maps, &profile.time);
        let instructions = symbols.name(&profile.maps, &profile.instructions);
        Self {
            row,
            label: row_label(row),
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
