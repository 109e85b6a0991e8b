//! Whatever a user or a loaded file says, every format stays what it is.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use textwrap::core::display_width;
use time_bench::{Format, Report};

use crate::TEXT_FORMATS;
use crate::samples::{between, varied, varied_with};

fn check(report: &Report) {
    let html = cfg!(feature = "html").then_some("html");
    for name in TEXT_FORMATS
        .into_iter()
        .chain(html)
        .filter(|&name| name != "json")
    {
        let text = report.render(name.parse().unwrap()).unwrap();
        let steers = |c: char| c.is_control() && c != '\n' || ['\u{202e}', '\u{2028}'].contains(&c);
        assert!(!text.contains(steers), "{name}: {text:?}");
    }
    let table = report.render(Format::Table).unwrap();
    assert!(
        table.lines().all(|line| display_width(line) <= 100),
        "{table}"
    );
}

fn leaves<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| leaves(field, found)),
        leaf => found.push(leaf),
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 24,
        ..crate::common::seeded()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_text_steers_a_terminal_or_widens_the_table(
        text in "([\x00-\x7f\u{9b}\u{202e}\u{2028}語🦀\u{301}]|\x1b\\[2J){0,120}",
    ) {
        check(&varied_with(&text));
    }

    #[test]
    fn no_figure_in_a_file_breaks_a_format(
        of_two_runs: bool,
        edits in prop::collection::vec(
            (any::<Index>(), select(vec![0.0, -1.0, -3e300, 5e-324, 1e-9, 1e19, f64::MAX])),
            1..400,
        ),
    ) {
        let report = if of_two_runs { between() } else { varied() };
        let mut saved: Value = serde_json::from_str(&report.to_json()).unwrap();
        let mut all = Vec::new();
        for (_, part) in saved.as_object_mut().unwrap().iter_mut().filter(|(k, _)| *k != "version") {
            leaves(part, &mut all);
        }
        all.retain(|leaf| leaf.is_number());
        for (place, number) in edits {
            let leaf = place.get_mut(&mut all);
            **leaf = if leaf.is_f64() { json!(number) } else { json!(number as u32) };
        }
        check(&Report::from_json(&saved.to_string()).unwrap());
    }
}
