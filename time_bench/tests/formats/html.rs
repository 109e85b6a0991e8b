//! The page.

use serde_json::json;
use time_bench::{Format, Report};

use crate::samples::*;

fn page(report: &Report) -> String {
    report.render(Format::Html).unwrap()
}

fn chapter<'a>(page: &'a str, id: &str) -> &'a str {
    let (_, rest) = page
        .split_once(&format!("<section id=\"{id}\">"))
        .expect(id);
    rest.split_once("</section>").unwrap().0
}

#[test]
fn every_kind_of_result_has_its_chart() {
    let page = page(&varied());
    let expected = [
        ("changes", "<circle", 1),
        ("phases", "x 500.0 ms, 2.000 GB/s</title>", 1),
        ("costs", "~1.250 cyc", 1),
        ("cpus", "<title>cpu ", 5),
        ("sweeps", "class=\"dot\"", 3),
        ("scaling", "<title>2: 1.818</title>", 1),
        ("pairs", "<rect", 6),
        ("warnings", "<li>", 1),
        ("tables", "<table>", 7),
    ];
    for (id, part, count) in expected {
        assert_eq!(
            chapter(&page, id).matches(part).count(),
            count,
            "{part} in {id}"
        );
    }
    assert!(page.contains("Made-up CPU") && page.contains("~ Cycles are estimated"));
}

#[test]
fn the_page_opens_with_a_chart_and_has_the_verdicts_beside_it() {
    let page = page(&varied());
    let (before, _) = page.split_once("<svg").unwrap();
    assert!(before.matches("<p").count() <= 2 && !before.contains("Made-up CPU"));
    assert!(chapter(&page, "changes").contains("hash: base is 2.00 times as fast as x."));
}

#[test]
fn bars_are_in_proportion_and_slower_lies_right_of_zero() {
    let rows = vec![row("a", 10.0, json!({})), row("b", 40.0, json!({}))];
    let bars = page(&report(rows));
    assert!(bars.contains(r#"<rect width="24.8%""#) && bars.contains(r#"<rect width="99.0%""#));
    let changes = page(&between());
    assert!(changes.contains(r#"<circle cx="9"#));
    assert!(changes.contains(r#"<circle cx="50.0%""#) && !changes.contains(r#"id="costs""#));
}

#[test]
fn users_text_adds_no_markup_and_the_page_loads_nothing() {
    let hostile = page(&varied_with(r#""></title></style><script src=x>&lt;"#));
    let tags = |page: &str| page.matches('<').count();
    assert_eq!(tags(&hostile), tags(&page(&varied_with("a/b"))));
    assert!(hostile.contains("&lt;script src=x&gt;&amp;lt;"));
    let plain = page(&varied());
    for loader in ["<script", "src=", "url(", "@import", "<link", "//"] {
        assert!(!plain.contains(loader), "{loader}");
    }
}

#[test]
fn a_run_on_128_cpus_makes_a_modest_page() {
    let counts = (0..8).map(|power| 1 << power);
    let mut rows: Vec<_> = counts
        .flat_map(|count| workers("lock", count, 5.0 * count as f64, |_| None))
        .collect();
    rows.extend(workers("queue", 128, 30.0, |cpu| {
        Some(if cpu < 64 { "push" } else { "pop" })
    }));
    rows.extend(pairs("core_to_core", 24));
    let page = page(&report(rows));

    assert_eq!(
        chapter(&page, "cpus").matches("<title>cpu 127: ").count(),
        2
    );
    assert_eq!(chapter(&page, "pairs").matches("<rect").count(), 24 * 23);
    assert!(page.len() < 300_000, "{} bytes", page.len());
}

#[test]
fn caches_are_marked_where_the_steps_are_bytes() {
    let marked = |bytes_a_step: u64| {
        let step = |step| json!({ "step": step, "bytes": step * bytes_a_step });
        let rows = [1 << 10, 1 << 15, 1 << 21].map(|n: u64| row("copy", 50.0, step(n)));
        let machine = json!({ "cache_bytes": [32 << 10, 1 << 20, 32 << 20] });
        let page = page(&report_with(rows.into(), json!({ "machine": machine })));
        [">L1<", ">L2<", ">L3<"].map(|name| chapter(&page, "sweeps").contains(name))
    };
    assert_eq!(marked(1), [true, true, false]);
    assert_eq!(marked(8), [false; 3]);
}
