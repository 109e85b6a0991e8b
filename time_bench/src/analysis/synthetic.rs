//! Made-up records with known answers.

use crate::model::{Contents, Record, Report, Row};

impl Row {
    pub(crate) fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }
}

/// Samples of 1000 operations, with a counter at 2 GHz and a core at 4 GHz.
pub fn records(count: u32, ns_per_op: f64) -> Vec<Record> {
    let record = |sample| Record {
        sample,
        ops: 1000,
        ns: 1000.0 * ns_per_op,
        ticks: Some(2000.0 * ns_per_op),
        wall_ns: Some((1000.0 * ns_per_op) as u64),
        cycle_ns: Some(0.25),
        ..Record::default()
    };
    (0..count).map(record).collect()
}

pub fn row(records: Vec<Record>) -> Row {
    let mut row = Row::default().with(|own| {
        own.subject.name = "work".into();
        own.raw.records = records;
    });
    super::row::summarise(&mut row);
    row
}

/// One of the workers on `cpus`, which starts each sample `late_ns` after the agreed moment.
pub fn worker(cpus: &str, cpu: usize, role: &str, ns_per_op: f64, late_ns: f64) -> Row {
    let mut records = records(10, ns_per_op);
    for record in &mut records {
        (record.start_ns, record.stop_ns) = (Some(late_ns), Some(late_ns + record.ns));
    }
    row(records).with(|own| {
        own.subject.cpus = cpus.parse().ok();
        own.subject.cpu = Some(cpu);
        own.subject.role = Some(role.into());
    })
}

pub fn report(results: Vec<Row>) -> Report {
    Report(Contents {
        concurrent: super::concurrent::summarise(&results),
        results,
        ..Contents::default()
    })
}

/// A run of `processes`, each a hair slower than the one before.
pub fn run(processes: u32, ns_per_op: f64) -> Report {
    let cost = |process| ns_per_op * (1.0 + 1e-4 * f64::from(process));
    Report::pool((0..processes).map(|process| report(vec![row(records(10, cost(process)))])))
}

/// Those of a quiet machine.
pub(crate) fn calm_conditions() -> crate::model::Conditions {
    crate::model::Conditions {
        timer_ns: 20.0,
        floor_ns: 0.25,
        add_cycles: Some(1.002),
        ..Default::default()
    }
}

/// Has another task take the CPU for 3 ms.
pub(crate) fn preempt(record: &mut Record) {
    record.ns += 3e6;
    record.wall_ns = Some(record.ns as u64);
    (record.off_cpu_ns, record.preemptions) = (3_000_000, 1);
}
