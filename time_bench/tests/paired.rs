//! Arms in turn. They report made-up times, so that the verdicts do not depend on the machine.

mod common;

use std::cell::RefCell;
use std::time::Duration;

use common::{quick, work};
use time_bench::{Bench, ErrorKind, LoopResult, Recorder, Verdict};

fn costing(ns_per_op: u64) -> impl Fn(&mut Recorder) -> LoopResult {
    move |rec| {
        rec.start();
        rec.set_elapsed(Duration::from_nanos(rec.loops() * ns_per_op));
        rec.stop(rec.loops());
        Ok(())
    }
}

#[test]
fn near_arms_share_a_loop_count_and_far_ones_get_their_own() {
    let arms = [
        ("base", 200),
        ("twin", 200),
        ("near", 202),
        ("far", 200_000),
        ("cheap", 2),
    ];
    let compare = (arms.into_iter()).fold(
        Bench::new("arms").samples(40).warm_up(0).compare(),
        |compare, (name, ns)| compare.arm(name, costing(ns)),
    );
    let report = compare.run().unwrap();
    let loops: Vec<_> = report
        .results()
        .iter()
        .map(|row| row.records()[0].ops())
        .collect();
    assert!(
        loops[1..3] == [loops[0]; 2] && loops[3] < loops[0] && loops[4] > loops[0],
        "{loops:?}"
    );

    let found: Vec<_> = (report.comparisons().iter())
        .map(|c| {
            (
                c.candidate(),
                c.verdict(),
                c.change().unwrap().median() as f32,
            )
        })
        .collect();
    let expected = [
        ("twin", Verdict::Same, 0.0),
        ("near", Verdict::Slower, 0.01),
        ("far", Verdict::Slower, 999.0),
        ("cheap", Verdict::Faster, -0.99),
    ];
    assert_eq!(found, expected);
}

#[test]
fn every_order_is_followed_by_its_mirror_image() {
    let calls = RefCell::new(String::new());
    let logging = |name| {
        let calls = &calls;
        move |rec: &mut Recorder| {
            calls.borrow_mut().push(name);
            work(rec)
        }
    };
    let bench = Bench::new("order").loops(1).samples(40).warm_up(0);
    bench
        .compare()
        .arm("a", logging('A'))
        .arm("b", logging('B'))
        .run()
        .unwrap();
    let calls = calls.into_inner();
    let rounds: std::collections::BTreeSet<_> = calls.as_bytes().chunks(4).collect();
    assert_eq!(
        (calls.len(), Vec::from_iter(rounds)),
        (80, vec![&b"ABBA"[..], b"BAAB"])
    );
}

#[test]
fn a_short_time_still_takes_samples_enough_for_a_verdict() {
    let bench = Bench::new("brief").time(Duration::ZERO);
    let report = bench
        .compare()
        .arm("a", costing(10))
        .arm("b", costing(20))
        .run()
        .unwrap();
    assert_eq!(report.comparisons()[0].verdict(), Verdict::Slower);
}

#[test]
fn bad_arms_are_named() {
    let one = || quick("pair").compare().arm("a", work);
    assert_eq!(one().run().unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(
        one().arm("a", work).run().unwrap_err().kind(),
        ErrorKind::Usage
    );
    let message = one()
        .arm("b", |_| Err("broken".into()))
        .run()
        .unwrap_err()
        .to_string();
    assert!(
        message.starts_with("pair: arm b: CPU ") && message.ends_with("broken"),
        "{message}"
    );
}
