//! A graph, its source and the right answer, loaded and ready for rounds.

use super::Args;
use super::check::Answer;
use super::dijkstra::dijkstra;
use super::graph::UNREACHABLE;
use super::input::{self, Input};
use super::resident::{Fault, Resident};
use crate::args::note;
use crate::cuda::{GpuSearch, SearchKernels};
use crate::error::{Error, Result};
use crate::memory;
use crate::swap::FAULTY_ROUND;

/// The right distances, a round's distances, and an allowance for the queues.
const HOST_BYTES_PER_NODE: usize = 24;

pub struct Problem {
    pub resident: Resident,
    /// Counting from 0.
    pub source: u32,
    pub answer: Answer,
    fault: Option<Fault>,
}

/// Reads the graph, and gives it the source that was asked for.
pub fn read_input(args: &Args) -> Result<Input> {
    let mut input = args.graph.load(args.seed)?;
    let (first, nodes) = (input.first_node, input.graph.nodes());
    if let Some(source) = args.source {
        let last = first + nodes as u64 - 1;
        if !(first..=last).contains(&source) {
            return Err(Error::environment(format!(
                "there is no node {source} to be the source: this graph's nodes count from {first} to {last}"
            )));
        }
        input.source = (source - first) as u32;
    }
    memory::require(nodes * HOST_BYTES_PER_NODE, &[])?;
    Ok(input)
}

impl Problem {
    pub fn new(args: &Args, input: Input, kernels: Option<&SearchKernels>) -> Result<Self> {
        let Input {
            graph,
            source,
            first_node,
        } = input;
        let gpu = kernels.map(SearchKernels::gpu);
        if let Some(gpu) = gpu {
            gpu.require_memory(graph.view().image_len() + GpuSearch::bytes(graph.nodes()))?;
        }
        let distances = match &args.gold {
            Some(path) => input::read_gold(path, graph.nodes())?,
            None => dijkstra(graph.view(), source)?,
        };
        if distances[source as usize] != 0 {
            note(
                "the gold does not put the source at distance 0; was it made with another --source?",
            );
        }
        let (options, swapped) = (args.swapping.options(gpu), args.swapping.swap);
        let resident = Resident::new(graph.view(), kernels, &options, swapped)?;
        Ok(Self {
            resident,
            source,
            answer: Answer {
                distances,
                first_node,
            },
            fault: args.swapping.plant,
        })
    }

    pub fn fault_in(&self, round: u64) -> Option<Fault> {
        self.fault.filter(|_| round == FAULTY_ROUND)
    }

    /// In words for the report.
    pub fn describe(&self) -> String {
        let graph = self.resident.view();
        let reached = self
            .answer
            .distances
            .iter()
            .filter(|&&distance| distance != UNREACHABLE);
        format!(
            "nodes: {}, arcs: {}, source: {}, reachable: {}",
            graph.nodes(),
            graph.arcs.len(),
            u64::from(self.source) + self.answer.first_node,
            reached.count()
        )
    }
}
