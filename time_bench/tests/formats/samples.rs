//! Made-up reports. The counter runs at 2 GHz, and the core at 4 GHz.

use serde_json::{Value, json};
use time_bench::Report;

/// Samples of 1000 operations, the `nth` of which costs `ns(nth)` each.
pub fn records(count: u32, ns: impl Fn(u32) -> f64) -> Vec<Value> {
    let record = |sample| {
        let total = 1000.0 * ns(sample);
        json!({
            "sample": sample, "ops": 1000, "ns": total, "ticks": 2.0 * total, "cycle_ns": 0.25,
            "start_ns": 0.0, "stop_ns": total,
        })
    };
    (0..count).map(record).collect()
}

/// Nine samples within 1% of `ns`, with `fields` besides.
pub fn row(name: &str, ns: f64, fields: Value) -> Value {
    let records = records(9, |nth| ns * [0.99, 1.0, 1.01][nth as usize % 3]);
    with(
        json!({ "name": name, "cpu": 1, "records": records }),
        fields,
    )
}

pub fn with(mut object: Value, fields: Value) -> Value {
    let fields = fields.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(fields);
    object
}

pub fn with_in_records(mut row: Value, fields: Value) -> Value {
    for record in row["records"].as_array_mut().unwrap() {
        *record = with(record.take(), fields.clone());
    }
    row
}

pub fn workers(
    name: &str,
    count: usize,
    ns: f64,
    role: fn(usize) -> Option<&'static str>,
) -> Vec<Value> {
    let cpus = format!("0-{}", count - 1);
    let worker = |cpu| {
        let fields = json!({ "cpu": cpu, "cpus": cpus, "role": role(cpu) });
        row(name, ns + (cpu % 16) as f64, fields)
    };
    (0..count).map(worker).collect()
}

/// 20 ns within each eight CPUs, and 150 ns across.
pub fn pairs(name: &str, count: usize) -> Vec<Value> {
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let both = |(a, b): (usize, usize)| {
        [(a, "ping"), (b, "pong")].map(|(cpu, role)| {
            let cpus = format!("{a},{b}");
            let fields = json!({ "cpu": cpu, "cpus": cpus, "role": role, "pairwise": true });
            row(name, if a / 8 == b / 8 { 20.0 } else { 150.0 }, fields)
        })
    };
    pairs.flat_map(both).collect()
}

pub fn report(rows: Vec<Value>) -> Report {
    report_with(rows, json!({}))
}

pub fn report_with(rows: Vec<Value>, fields: Value) -> Report {
    let machine = json!({
        "cpu_model": "Made-up CPU", "arch": "x86_64", "cpus": 128,
        "pmu": false, "pmu_problem": "no PMU here; use bare metal",
    });
    let empty = json!({ "format": "time_bench", "version": 1, "machine": machine, "results": [] });
    let full = with(empty.clone(), json!({ "results": rows }));
    let read = |json: Value| Report::from_json(&json.to_string()).unwrap();
    // Pooling works out every estimate from the records.
    let analysed = Report::pool([full, empty].map(read)).to_json();
    let figures = with(
        serde_json::from_str(&analysed).unwrap(),
        json!({ "warnings": [] }),
    );
    read(with(figures, fields))
}

/// Six processes of `rows(slowdown)`, each a little slower than the one before.
pub fn processes(rows: impl Fn(f64) -> Vec<Value>) -> Report {
    Report::pool((0..6).map(|process| report(rows(1.0 + 0.001 * f64::from(process)))))
}

/// `a` is 10% slower, `b` the same, `gone` removed and `fresh` added.
pub fn between() -> Report {
    let side = |costs: [(&'static str, f64); 3]| {
        // Steady enough for `same`, even with the allowance for drift.
        processes(|by| {
            costs
                .map(|(name, ns)| row(name, ns * by.sqrt(), json!({})))
                .into()
        })
    };
    let old = side([("a", 10.0), ("b", 2000.0), ("gone", 1.0)]);
    let new = side([("a", 11.0), ("b", 2000.0), ("fresh", 1.0)]);
    Report::between(old, new).unwrap()
}

pub fn varied() -> Report {
    varied_with("x")
}

/// One of everything, with `text` wherever a user's text can go.
pub fn varied_with(text: &str) -> Report {
    let first_round = json!({ "ops": 1, "ns": 4e9, "metrics": { text: 7.5 } });
    let swap = |phase: Value, ns| {
        let fields = json!({ "phase": phase, "bytes": 1e9 as u64, "waits": true, "first_round": first_round });
        with_in_records(
            row("swap", ns, fields),
            json!({ "metrics": { text: 12.5 } }),
        )
    };
    let counted = json!({ "counters": { "cycles": 8000.0, "instructions": 20_000.0, text: 3.0 }, "multiplexed": { text: 0.5 } });
    let mut rows = vec![
        row("basic/add", 0.3125, json!({})),
        row(text, 1500.0, json!({ "elements": 3 })),
        with_in_records(row("counted", 2.0, json!({})), counted),
        row("hash", 10.0, json!({ "arm": "base" })),
        row("hash", 20.0, json!({ "arm": text })),
        swap(Value::Null, 2e9),
        swap(json!(text), 5e8),
    ];
    for step in [64, 512, 4096] {
        rows.push(row(
            "copy",
            step as f64 / 16.0,
            json!({ "step": step, "bytes": step }),
        ));
    }
    rows.extend(
        [1, 2]
            .into_iter()
            .flat_map(|count| workers("lock", count, 10.0, |_| None)),
    );
    let named = |worker: Value| with(worker, json!({ "role": text }));
    rows.extend(workers("queue", 5, 30.0, |_| None).into_iter().map(named));
    rows.extend(pairs(&format!("{text}/pairs"), 3));

    let change = json!({ "median": 1.0, "low": 0.98, "high": 1.02, "mean": 1.0 });
    let cost = |ns: f64| {
        let each = json!({ "median": ns, "low": ns, "high": ns, "mean": ns });
        json!({ "ns_per_op": each, "processes": 1 })
    };
    let comparison = json!({
        "name": "hash", "baseline": "base", "candidate": text, "change": change,
        "verdict": "slower", "enough_data": true, "of_arms": true,
        "baseline_cost": cost(10.0), "candidate_cost": cost(20.0),
    });
    let mut report = report_with(
        rows,
        json!({ "comparisons": [comparison], "added": [text] }),
    );
    report.set_context(text, text);
    report.warn(Some(text), text, text);
    report
}

/// The line that starts with `label`, with single spaces.
pub fn line(text: &str, label: &str) -> String {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let found = text.lines().map(words).find(|line| line.starts_with(label));
    found.unwrap_or_else(|| panic!("no line starts with {label:?} in\n{text}"))
}
