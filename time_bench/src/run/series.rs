//! The samples of one thread, gathered into rows.

use std::collections::BTreeMap;

use super::plan::{Call, Purpose};
use crate::analysis::doubts::Conditions;
use crate::recorder::sample::Sample;
use crate::{Record, Recorder, Row};

#[derive(Debug)]
pub(super) struct Series {
    /// What every row starts from.
    template: Row,
    rows: Vec<Row>,
    samples: u32,
    loops: u64,
    samples_by_cpu: BTreeMap<usize, usize>,
}

/// The rows of one worker or arm, and the conditions that they were measured under.
pub(super) type Measured = (Vec<Row>, Conditions);

impl Series {
    pub fn new(template: Row) -> Self {
        Self {
            template,
            rows: Vec::new(),
            samples: 0,
            loops: 0,
            samples_by_cpu: BTreeMap::new(),
        }
    }

    pub fn push(&mut self, call: Call, taken: Sample) {
        if call.purpose == Purpose::WarmUp {
            return;
        }
        let sample = self.samples;
        for entry in taken.entries {
            let row = self.row(entry.phase);
            row.bytes = entry.bytes.or(row.bytes).filter(|&bytes| bytes > 0);
            row.elements = entry.elements.or(row.elements).filter(|&count| count > 0);
            match call.purpose {
                Purpose::Measure => row.records.push(Record {
                    sample,
                    ..entry.record
                }),
                _ => row.first_round = Some(entry.record),
            }
        }
        if call.purpose == Purpose::Measure {
            (self.samples, self.loops) = (sample + 1, call.loops);
            *self.samples_by_cpu.entry(taken.cpu).or_default() += 1;
        }
    }

    pub fn finish(mut self, recorder: &Recorder) -> Measured {
        let usual_cpu = self
            .samples_by_cpu
            .iter()
            .max_by_key(|(_, samples)| **samples);
        for row in &mut self.rows {
            row.cpu = row.cpu.or(usual_cpu.map(|(cpu, _)| *cpu));
            crate::analysis::row::summarise(row);
        }
        (self.rows, recorder.conditions(self.loops))
    }

    fn row(&mut self, phase: Option<String>) -> &mut Row {
        let index = (self.rows.iter().position(|row| row.phase == phase)).unwrap_or_else(|| {
            self.rows.push(Row {
                phase,
                ..self.template.clone()
            });
            self.rows.len() - 1
        });
        &mut self.rows[index]
    }
}
