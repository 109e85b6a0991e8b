//! From the traces of one team's workers to its shared lines, with names.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use time_bench::Row;
use time_bench::internal::{WorkerTrace, grouped, profile_of, team_label};

use super::decode;
use super::finding::{Access, Extent, SharedLine, Sharing, runs_in};
use super::groups::{self, Group, Writers};
use super::lines::{self, Line, Touch};
use super::origin::{Origin, operation_in};
use crate::symbols::frame::Frame;
use crate::symbols::{NamedSite, Statics, Symbols, executable_in};

struct Team<'a> {
    /// By index.
    workers: BTreeMap<usize, Worker<'a>>,
    /// Of all workers.
    ops: Option<u64>,
    maps: &'a str,
    statics: Statics,
}

struct Worker<'a> {
    row: &'a Row,
    trace: &'a WorkerTrace,
    sites: Vec<NamedSite>,
    operation: Option<Frame>,
    /// By site.
    origins: Vec<OnceCell<Origin>>,
}

/// For each run and arm among `rows` whose workers were stepped.
pub fn in_rows(rows: &[Row], symbols: &mut Symbols) -> Vec<Sharing> {
    let teams = grouped(rows, |&row| (team_label(row), row.cpus()));
    Vec::from_iter(teams.iter().filter_map(|rows| sharing(rows, symbols)))
}

/// `rows` are those of one run and arm. `None` if its workers were not stepped.
fn sharing(rows: &[&Row], symbols: &mut Symbols) -> Option<Sharing> {
    let team = Team::new(rows, symbols)?;
    let mut touches = Vec::new();
    for worker in team.workers.values() {
        touches.extend(decode::touches(worker.trace, &worker.sites));
    }
    let mut lines = Vec::new();
    for line in lines::shared(touches) {
        let writers = team.writers(&line);
        lines.push((line, writers));
    }
    let groups = groups::ranked(lines, team.workers.len(), team.ops);
    Some(Sharing {
        label: team_label(rows[0]),
        lines: Vec::from_iter(groups.iter().map(|group| team.describe(group, rows[0]))),
        extent: team.ops.map_or(Extent::Start, |_| Extent::Whole),
    })
}

impl<'a> Team<'a> {
    fn new(rows: &[&'a Row], symbols: &mut Symbols) -> Option<Self> {
        let (mut workers, mut maps) = (BTreeMap::new(), None);
        for &row in rows {
            if let Some(profile) = profile_of(row)
                && let Some(trace) = &profile.trace
            {
                let sites = symbols.name(&profile.maps, &trace.sites);
                let worker = Worker {
                    row,
                    trace,
                    operation: operation_in(&sites),
                    sites,
                    origins: vec![OnceCell::new(); trace.sites.len()],
                };
                workers.insert(trace.worker, worker);
                maps = Some(profile.maps.as_str());
            }
        }
        Some(Self {
            ops: workers.values().map(|worker| worker.trace.ops).sum(),
            workers,
            maps: maps?,
            statics: symbols.statics(maps?),
        })
    }

    fn origin(&self, touch: &Touch) -> &Origin {
        let worker = &self.workers[&touch.worker];
        let (site, operation) = (&worker.sites[touch.site], worker.operation.as_ref());
        worker.origins[touch.site].get_or_init(|| Origin::of(&worker.sites, site, operation))
    }

    fn variable(&self, line: &Line, touch: &Touch) -> Option<String> {
        (self.statics).name_at(line.address + u64::from(touch.bytes.trailing_zeros()))
    }

    fn writers(&self, line: &Line) -> Writers {
        let (mut origins, mut variables) = (BTreeMap::new(), Vec::new());
        for touch in line.touches.iter().filter(|touch| touch.writes) {
            *origins.entry(self.origin(touch).clone()).or_default() += touch.count;
            variables.extend(self.variable(line, touch));
        }
        variables.sort();
        variables.dedup();
        Writers { origins, variables }
    }

    fn describe(&self, group: &Group, row: &Row) -> SharedLine {
        let line = group.worst();
        let accesses = self.accesses(line);
        let mut writes = accesses.iter().filter(|access| access.writes);
        SharedLine {
            name: row.name().to_owned(),
            step: row.step(),
            arm: row.arm().map(str::to_owned),
            workers: self.workers.len(),
            kind: line.kind,
            variable: writes.find_map(|access| access.variable.clone()),
            writes_per_op: per_op(line.writes, self.ops),
            similar_lines: group.lines.len() - 1,
            writes_per_op_with_similar: per_op(
                group.lines.iter().map(|one| one.writes).sum(),
                self.ops,
            ),
            accesses,
        }
    }

    fn accesses(&self, line: &Line) -> Vec<Access> {
        let mut alike: BTreeMap<_, Vec<&Touch>> = BTreeMap::new();
        for touch in &line.touches {
            let what = (self.origin(touch), self.variable(line, touch));
            (alike.entry((touch.worker, touch.writes, what)).or_default()).push(touch);
        }
        let program = executable_in(self.maps);
        let built = program.and_then(|path| path.metadata().ok()?.modified().ok());
        let mut counted = Vec::new();
        for ((worker, writes, (origin, variable)), touches) in alike {
            let Worker { row, trace, .. } = &self.workers[&worker];
            let inside = origin.inside.as_ref();
            let common = Access {
                worker,
                role: row.role().map(str::to_owned),
                writes,
                variable,
                function: origin.own.name.clone(),
                source: origin.own.source.as_ref().map(ToString::to_string),
                code: built.and_then(|built| origin.code(built)),
                inside: inside.map(|frame| frame.name.clone()),
                inside_source: inside.and_then(|frame| Some(frame.source.as_ref()?.to_string())),
                ..Access::default()
            };
            for (offset, bytes) in runs_in(touches.iter().fold(0, |all, touch| all | touch.bytes)) {
                let mut access = Access {
                    offset,
                    bytes,
                    ..common.clone()
                };
                let within = touches.iter().filter(|t| t.bytes & access.mask() != 0);
                let count: u64 = within.map(|touch| touch.count).sum();
                access.per_op = per_op(count, trace.ops);
                counted.push((count, access));
            }
        }
        counted.sort_by_key(|(count, access)| Reverse((access.writes, *count)));
        counted.into_iter().map(|(_, access)| access).collect()
    }
}

fn per_op(count: u64, ops: Option<u64>) -> Option<f64> {
    ops.filter(|&ops| ops > 0)
        .map(|ops| count as f64 / ops as f64)
}
