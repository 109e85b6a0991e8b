//! The table.

use serde_json::json;
use textwrap::core::display_width;
use time_bench::Report;

use crate::samples::*;

#[test]
fn a_plain_run_has_only_the_columns_and_notes_that_it_needs() {
    let rows = vec![row("add", 0.3125, json!({})), row("sort", 1.5e6, json!({}))];
    let expected = "\
Cost per operation: the median ± its 95% interval, and the mean time
benchmark  cycles/op     ±  ticks/op   time/op     ±      mean
add           ~1.250 ±1.0%     0.625  0.312 ns ±1.0%  0.312 ns
sort         ~6.000M ±1.0%    3.000M  1.500 ms ±1.0%  1.500 ms

machine: Made-up CPU, 128 CPUs
~ Cycles are estimated from a reference chain, not counted: no PMU here; use bare metal.
";
    assert_eq!(report(rows).to_string(), expected);
}

#[test]
fn every_kind_of_figure_is_shown() {
    let table = varied().to_string();
    let sections: Vec<&str> = table.split("\n\n").collect();
    let expected = [
        (0, "counted 8.000 ±0.0% 4.000 2.000 ns ±1.0% 2.000 ns - -"),
        (0, "x [1] ~6000 ±1.0% 3000 1.500 µs ±1.0% 1.500 µs - 2.000M"),
        (0, "swap - - 4.000G 2.000 s ±1.0% 2.000 s 500.0 MB/s -"),
        (0, "cpu 1 ~44.00 ±1.0% 22.00 11.00 ns"),
        (0, "average worker ~42.00 ±1.0% 21.00 10.50 ns"),
        (1, "lock ×2 0-1 181.8M 0 ns 90.9% 90.9% 1.82× 90.9%"),
        (2, "1 20.00 - 20.00"),
        (3, "counted 2.500 20.00 0.00300 (50% counted)"),
        (4, "x 12.50"),
        (5, "swap 4.000 s 250.0 MB/s 7.500"),
        (6, "base → x 10.00 ns 20.00 ns +100% +98.0% to +102% slower"),
    ];
    for (section, start) in expected {
        assert!(line(sections[section], start).starts_with(start));
    }
}

#[test]
fn what_was_not_measured_is_a_dash() {
    let table = report(vec![
        row("work", 5.0, json!({})),
        row("gone", 0.0, json!({})),
    ])
    .to_string();
    assert_eq!(line(&table, "gone"), "gone - - - - - -");
    assert_eq!(line(&report(vec![]).to_string(), "No"), "No results.");
}

#[test]
fn long_and_wide_names_stay_whole_within_100_columns() {
    for piece in ["q", "語", "e\u{301}", "long name ", "🦀"] {
        for repeats in [1, 19, 33, 47, 101, 260] {
            let name = format!("({})", piece.repeat(repeats));
            let table = varied_with(&name).to_string();
            let widest = table.lines().map(display_width).max();
            assert!(widest <= Some(100), "{table}");
            let squeezed = |text: &str| text.replace(char::is_whitespace, "");
            let costs = table.split("\n\n").next().unwrap();
            assert!(squeezed(costs).contains(&squeezed(&name)), "{table}");
        }
    }
}

#[test]
fn metrics_that_do_not_fit_go_in_a_further_block() {
    let metrics = (10..30).map(|n| (format!("some_metric_{n}"), json!(n)));
    let fields = json!({ "metrics": serde_json::Map::from_iter(metrics) });
    let table = report(vec![with_in_records(row("io", 5.0, json!({})), fields)]).to_string();
    assert!(table.lines().all(|line| display_width(line) <= 100));
    let lines = table.lines().filter_map(|line| line.strip_prefix("io "));
    let shown: Vec<_> = lines.skip(1).flat_map(str::split_whitespace).collect();
    assert_eq!(shown, (10..30).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_matrix_of_24_cpus_fits_in_one_block() {
    let table = report(pairs("c2c", 24)).to_string();
    assert!(table.contains("ping above the diagonal"), "{table}");
    let last = format!("23 {}{}-", "150 ".repeat(16), "20 ".repeat(7));
    assert_eq!(line(&table, "23 "), last);
    assert!(table.lines().all(|line| display_width(line) <= 100));
}

#[test]
fn two_runs_show_their_comparisons_and_not_their_rows() {
    let table = between().to_string();
    assert!(
        table.starts_with("Change in cost") && !table.contains("cycles/op"),
        "{table}"
    );
    let slower = line(&table, "a ");
    assert!(slower.starts_with("a 10.01 ns 11.01 ns +10.0% +9.") && slower.ends_with("% slower"));
    assert_eq!(line(&table, "added"), "added: fresh");
    assert_eq!(line(&table, "removed"), "removed: gone");
}

#[test]
fn a_change_of_cycles_says_so_and_shows_cycles() {
    let side = |cycles: f64| {
        processes(|by| {
            let cycle_ns = 0.25 * by.powi(20);
            let row = row("mul", cycles * cycle_ns, json!({}));
            vec![with_in_records(row, json!({ "cycle_ns": cycle_ns }))]
        })
    };
    let table = Report::between(side(100.0), side(102.0))
        .unwrap()
        .to_string();
    let found = line(&table, "mul");
    assert!(
        found.starts_with("mul ~100.0 cyc ~102.0 cyc +2.00%"),
        "{found}"
    );
    assert!(found.ends_with("slower cycles") && table.contains("~ Cycles are estimated"));
}

#[test]
fn every_skipped_benchmark_is_named_and_a_mark_keeps_to_its_step() {
    let rows =
        [("a", 0), ("a", 8), ("b", 8)].map(|(name, step)| row(name, 5.0, json!({ "step": step })));
    let mut report = report(rows.into());
    ["a", "b"]
        .iter()
        .for_each(|name| report.warn(Some(name), "kind", "message"));
    (0..9).for_each(|n| report.warn(Some(&format!("s{n}")), "skipped", "needs 4 CPUs"));
    let table = report.to_string();
    for start in ["a [1] ~", "a/8 ~", "b/8 [1] ~"] {
        assert!(line(&table, start).starts_with(start));
    }
    assert!(table.contains("s7, s8: needs 4 CPUs"), "{table}");
}

#[test]
fn unchanged_pairs_are_counted_and_not_listed() {
    let side = || report(pairs("c2c", 8));
    let table = Report::between(side(), side()).unwrap().to_string();
    assert!(
        table.contains("0 are the same and 52 unresolved"),
        "{table}"
    );
    assert!(
        !table.contains("No results") && table.lines().count() < 20,
        "{table}"
    );
}

#[test]
fn warnings_that_differ_only_in_place_and_size_are_one() {
    let names: Vec<String> = (0..200).map(|n| format!("case{n}")).collect();
    let mut report = report(names.iter().map(|name| row(name, 5.0, json!({}))).collect());
    for (index, name) in names.iter().enumerate().skip(1) {
        report.warn(Some(name), "preempted", "free the CPU");
        let message = format!("role r{index}: the mean is {index}.5 times the median");
        report.warn(Some(name), "uneven_cost", message);
    }
    report.warn(Some("case1"), "failed", "bad byte at 100 of 512");
    report.warn(Some("case2"), "failed", "bad byte at 200 of 512");

    let table = report.to_string();
    assert!(line(&table, "case0").starts_with("case0 ~20.00"));
    assert!(line(&table, "case2").starts_with("case2 [1,2,4] ~20.00"));
    let warnings = table.rsplit("\n\n").nth(1).unwrap().replace("\n    ", " ");
    let expected = "\
[1] warning: preempted in case1, case2, case3, case4 and 195 more: free the CPU
[2] warning: uneven_cost in case1 (role r1), case2 (role r2), case3 (role r3), case4 (role r4) \
and 195 more: the mean is 1.5 to 199.5 times the median
[3] warning: failed in case1: bad byte at 100 of 512
[4] warning: failed in case2: bad byte at 200 of 512
";
    assert_eq!(warnings + "\n", expected);
    assert!(table.ends_with("\n\n200 benchmarks measured; 199 with warnings; 2 failed.\n"));
}

#[test]
fn a_concurrent_sweep_takes_a_line_a_step() {
    let at_step = |step: u64| {
        let team = workers("queue", 2, 10.0 * step as f64, |cpu| {
            Some(["put", "get"][cpu])
        });
        team.into_iter()
            .map(move |worker| with(worker, json!({ "step": step })))
    };
    let table = report([1, 2].into_iter().flat_map(at_step).collect()).to_string();
    assert_eq!(table.matches("queue").count(), 2, "{table}");
    assert_eq!(
        line(&table, "queue/2"),
        "queue/2 ×2 ~80.00 20.00 ns ±1.0% ~84.00 21.00 ns ±1.0% 47.62M 95.2%"
    );
}

#[test]
fn arms_end_with_who_won_and_two_runs_with_a_count() {
    assert!(
        varied()
            .to_string()
            .ends_with("\nhash: base is 2.00 times as fast as x.\n")
    );
    let count = "\n2 comparisons: 1 slower, 0 faster, 1 same, 0 unresolved; 1 added; 1 removed.\n";
    assert!(between().to_string().ends_with(count));
}

#[test]
fn before_and_after_agree_with_the_change_in_units_that_suit_each_row() {
    let cost = |ns: f64| json!({ "ns_per_op": { "median": ns, "low": ns, "high": ns, "mean": ns }, "processes": 24 });
    let comparison = |name: &str, old, new| {
        let change = json!({ "median": 0.05, "low": 0.04, "high": 0.06, "mean": 0.05 });
        json!({
            "name": name, "baseline": "old", "candidate": "new", "verdict": "slower", "change": change,
            "baseline_cost": cost(old), "candidate_cost": cost(new),
        })
    };
    let comparisons = [
        comparison("noisy", 60.0, 100.0),
        comparison("long", 4e6, 4.2e6),
    ];
    let table = report_with(Vec::new(), json!({ "comparisons": comparisons })).to_string();
    assert_eq!(
        line(&table, "noisy"),
        "noisy 60.00 ns 63.00 ns +5.00% slower"
    );
    assert_eq!(line(&table, "long"), "long 4.000 ms 4.200 ms +5.00% slower");
    assert!(table.contains("After is before with the change applied"));
}

#[test]
fn a_p99_that_is_not_the_candidates_own_is_explained() {
    let table = |candidate_ns: f64| {
        let cost = json!({ "processes": 12 });
        let change = json!({ "median": -0.5, "low": -0.6, "high": -0.4, "mean": -0.5 });
        let tail = json!({ "baseline_ns": 800.0, "candidate_ns": candidate_ns, "change": change, "verdict": "faster" });
        let comparison = json!({
            "name": "map", "baseline": "old", "candidate": "new", "verdict": "unresolved",
            "baseline_cost": cost, "candidate_cost": cost, "p99": [tail],
        });
        report_with(Vec::new(), json!({ "comparisons": [comparison] })).to_string()
    };
    let note = "After is the p99 before with its typical change applied";
    assert!(table(300.0).contains("400.0 ns") && table(300.0).contains(note));
    assert!(!table(400.0).contains(note));
}

#[test]
fn the_closing_sentence_keeps_the_doubt() {
    let sentence = |of_arms: bool, verdict: &str, [low, median, high]: [f64; 3]| {
        let comparison = json!({
            "name": "hash", "baseline": "a", "candidate": "b", "verdict": verdict,
            "change": { "median": median, "low": low, "high": high, "mean": median },
            "enough_data": true, "design": "turns", "of_arms": of_arms,
        });
        let report = report_with(vec![], json!({ "comparisons": [comparison] }));
        line(&report.to_string(), "hash: ")
    };
    for of_arms in [true, false] {
        assert_eq!(
            sentence(of_arms, "slower", [2.62, 8.65, 24.7]),
            "hash: a is 3.62 to 25.70 times as fast as b."
        );
    }
    assert_eq!(
        sentence(true, "faster", [-0.09, -0.05, -0.01]),
        "hash: b takes 1.00% to 9.00% less time than a."
    );
    assert_eq!(
        sentence(true, "faster", [-0.201, -0.2, -0.199]),
        "hash: b takes 20.0% less time than a."
    );
    assert_eq!(
        sentence(true, "faster", [-1.0, -0.9, -0.5]),
        "hash: b is at least 2.00 times as fast as a."
    );
}

#[test]
fn a_sweep_says_how_it_grows_where_it_jumps_and_who_overtakes() {
    let steps = [16_u64, 64, 256, 1024, 4096];
    let cost = |step| if step > 256 { 2 * step } else { step } as f64;
    let rows = steps.map(|step| row("scan", cost(step), json!({ "step": step })));
    let verdicts = ["slower", "slower", "unresolved", "faster", "faster"];
    let comparisons = Vec::from_iter(steps.iter().zip(verdicts).map(|(step, verdict)| {
        json!({
            "name": "find", "step": step, "baseline": "linear", "candidate": "binary",
            "verdict": verdict, "of_arms": true,
        })
    }));
    let report = report_with(rows.into(), json!({ "comparisons": comparisons }));
    let grows = "scan: from 16 to 4096 the cost grows as n; it jumps ×2.0 between 256 and 1024.";
    let overtakes = "find: binary overtakes linear between 64 and 1024.";
    for format in [time_bench::Format::Table, time_bench::Format::Markdown] {
        let text = report.render(format).unwrap();
        assert!(text.contains(grows) && text.contains(overtakes), "{text}");
    }
    #[cfg(feature = "html")]
    assert!(
        report
            .render(time_bench::Format::Html)
            .unwrap()
            .contains(grows)
    );
}
