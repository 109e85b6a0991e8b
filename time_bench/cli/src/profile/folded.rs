//! Stacks as lines of `outer;inner count`, which flame graph tools read.

use std::collections::BTreeMap;

use time_bench::internal::plain;

use crate::symbols::NamedSite;
use crate::symbols::frame::BENCHMARK_LOOP;

/// The format has only whole numbers, so instructions are given for this many operations.
pub const OPS_FOLDED: f64 = 1000.0;

/// One line for each stack, under `root`, with each weight multiplied by `scale`.
pub fn fold(root: &str, sites: &[NamedSite], scale: f64) -> String {
    let mut stacks: BTreeMap<String, f64> = BTreeMap::new();
    for site in sites.iter().filter(|site| site.weight > 0.0) {
        let mut frames = site.stack(sites);
        frames
            .dedup_by(|inner, outer| inner.name == BENCHMARK_LOOP && outer.name == BENCHMARK_LOOP);
        // What leads to the loop function is the same for every benchmark.
        let first_own =
            (frames.iter()).position(|frame| frame.name == BENCHMARK_LOOP || !frame.is_plumbing());
        let names = frames[first_own.unwrap_or(0)..].iter().map(|f| &*f.name);
        let names: Vec<_> = [root].into_iter().chain(names).map(field).collect();
        *stacks.entry(names.join(";")).or_default() += site.weight * scale;
    }
    (stacks.iter().filter(|(_, weight)| weight.round() > 0.0))
        .map(|(stack, weight)| format!("{stack} {}\n", weight.round()))
        .collect()
}

/// A type such as `[u8; 4]` holds the format's separator.
fn field(name: &str) -> String {
    plain(name).replace(';', ",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_has_its_callers_and_inlined_functions_but_no_harness() {
        let site = NamedSite::made_up;
        let sites = [
            site(None, &["std::panic::catch_unwind"], 0.0),
            site(Some(0), &["parse", "token"], 0.25),
            site(Some(1), &["hash<[u8; 4]>"], 1.0),
            site(Some(1), &["hash<[u8; 4]>"], 2.0),
        ];
        assert_eq!(
            fold("a;\nb", &sites, 100.0),
            "a,\\nb;parse;token 25\na,\\nb;parse;token;hash<[u8, 4]> 300\n"
        );
    }
}
