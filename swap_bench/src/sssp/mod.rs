//! `swap_bench sssp`: shortest paths from one node, on the CPU and the GPU, checked every round.

mod args;
mod check;
mod cpu;
mod dijkstra;
pub mod graph;
mod input;
mod problem;
mod resident;
mod room;
mod round;
pub mod window;

use std::hint::black_box;

use time_bench::{Bench, Report};

pub use self::args::Args;
use self::check::Mismatch;
use self::dijkstra::dijkstra;
use self::problem::{Problem, read_input};
use self::round::{Outcome, Solver};
use crate::args::{note, progress, report_on, warn};
use crate::error::Result;
use crate::soak::{Round, Workload};

const GPU_UNUSED: &str = "no frontier was large enough for the GPU, so its copy of the graph was \
                          never read; lower --switch-at, or give --gpu-only";

pub fn main(args: &Args) -> Result<()> {
    args.check_files()?;
    let Some(soak) = args.soak.prepare(args.report.output)? else {
        return args.report.deliver(&args.report.measure(|| measure(args))?);
    };
    let (solver, problem) = prepare(args)?;
    caveat(args, &solver).inspect(|(_, message)| warn(message));
    soak.run(
        &name(args, &solver),
        &mut Soaked {
            args,
            solver: &solver,
            problem: Some(problem),
        },
    )
}

/// Does all that comes before the first round.
fn prepare(args: &Args) -> Result<(Solver, Problem)> {
    let solver = Solver::new(args)?;
    let input = read_input(args)?;
    if let Some(path) = &args.write_gold {
        input::write_gold(path, &dijkstra(input.graph.view(), input.source)?)?;
    }
    if let Some(path) = &args.write_graph {
        input::write_graph(path, &input.graph)?;
    }
    let problem = Problem::new(args, input, solver.kernels.as_ref())?;
    Ok((solver, problem))
}

fn name(args: &Args, solver: &Solver) -> String {
    format!("sssp/{}/{}", solver.mode(), args.graph.name())
}

fn caveat(args: &Args, solver: &Solver) -> Option<(&'static str, String)> {
    let swapping = &args.swapping;
    swapping
        .options(solver.gpu())
        .caveat()
        .filter(|_| swapping.swap)
}

fn bench(args: &Args, name: &str) -> Bench {
    progress(name);
    args.report.bench(name).warm_up(1 + args.warm_up as usize)
}

/// Wrong distances fail the run, so that it yields no figures.
fn measure(args: &Args) -> Result<Report> {
    let (solver, mut problem) = prepare(args)?;
    let name = name(args, &solver);
    let mut report = report_on(solver.gpu());
    report.set_context("graph", problem.describe());
    report.set_context("search", solver.describe());
    if let Some((kind, message)) = caveat(args, &solver) {
        report.warn(None, kind, message);
    }

    let (mut number, mut gpu_used) = (0, false);
    report.append(bench(args, &name).run(|rec| {
        number += 1;
        let Outcome { finding, gpu_steps } = solver.round(rec, &mut problem, number)?;
        if finding.wrong_nodes > 0 {
            return Err(problem.answer.error(&finding, number).into());
        }
        gpu_used |= gpu_steps > 0;
        Ok(())
    })?);
    let reference = args.gold.as_ref().map(|path| path.display().to_string());
    note(&format!(
        "all {number} rounds match {}",
        reference.as_deref().unwrap_or("Dijkstra's algorithm")
    ));
    if solver.gpu().is_some() && !gpu_used {
        report.warn(Some(&name), "gpu_unused", GPU_UNUSED);
    }
    if args.baseline {
        report.append(measure_baselines(args, &problem)?);
    }
    Ok(report)
}

fn measure_baselines(args: &Args, problem: &Problem) -> Result<Report> {
    let name = args.graph.name();
    let mut report = bench(args, &format!("dijkstra/{name}")).run(|rec| {
        rec.start();
        black_box(dijkstra(problem.resident.view(), problem.source)?);
        rec.stop(1);
        Ok(())
    })?;
    // A pipe can be read only once.
    let metadata = args.graph.path().and_then(|path| path.metadata().ok());
    if let Some(file) = metadata.filter(|metadata| metadata.is_file()) {
        report.append(
            bench(args, &format!("read/{name}"))
                .bytes(file.len())
                .run(|rec| {
                    rec.start();
                    black_box(args.graph.load(args.seed)?);
                    rec.stop(1);
                    Ok(())
                })?,
        );
    }
    Ok(report)
}

struct Soaked<'a> {
    args: &'a Args,
    solver: &'a Solver,
    /// Absent only during a reload, so that two are never in memory.
    problem: Option<Problem>,
}

impl Workload for Soaked<'_> {
    type Mismatch = Mismatch;

    fn round(&mut self, bench: Bench, number: u64) -> Result<Round<Mismatch>> {
        let problem = self
            .problem
            .as_mut()
            .expect("a failed reload ends the soak");
        let mut outcome = None;
        let report = bench.run(|rec| {
            outcome = Some(self.solver.round(rec, problem, number)?);
            Ok(())
        })?;
        let Outcome { finding, gpu_steps } = outcome.expect("a benchmark calls its loop function");
        if number == 1 && self.solver.gpu().is_some() && gpu_steps == 0 {
            warn(GPU_UNUSED);
        }
        Ok(Round {
            report,
            errors: finding.wrong_nodes,
            first_mismatches: finding.first_mismatches,
        })
    }

    fn reload(&mut self) -> Result<()> {
        self.problem = None;
        let input = read_input(self.args)?;
        self.problem = Some(Problem::new(
            self.args,
            input,
            self.solver.kernels.as_ref(),
        )?);
        Ok(())
    }
}
