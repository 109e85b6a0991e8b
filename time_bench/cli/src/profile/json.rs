//! Profiles as JSON: a saved run, whose rows have named functions in place of bare addresses.

use serde_json::{Value, json};
use time_bench::Report;
use time_bench::internal::profile_of;

use super::named::NamedProfile;
use crate::sharing::Sharing;
use crate::symbols::Symbols;

pub fn render(report: &Report, sharings: &[Sharing], symbols: &mut Symbols) -> String {
    let mut run: Value = serde_json::from_str(&report.to_json()).expect("a report writes JSON");
    for (index, row) in report.results().iter().enumerate() {
        if profile_of(row).is_none() {
            continue;
        }
        let profile = NamedProfile::new(vec![row], symbols);
        let keys = run["results"][index].as_object_mut();
        let keys = keys.expect("a row is an object");
        keys.remove("profile");
        keys.insert("snapshots".into(), json!(profile.snapshots() as u64));
        keys.insert("functions".into(), json!(profile.functions));
        keys.insert("hottest_loop".into(), json!(profile.hot_loop));
    }
    if !sharings.is_empty() {
        let lines = Vec::from_iter(sharings.iter().flat_map(|one| &one.lines));
        run["shared_lines"] = json!(lines);
    }
    format!("{run}\n")
}
