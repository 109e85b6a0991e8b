//! Where a graph and its gold come from, and the files that they can be written to.

mod chai;
mod dimacs;
mod gold;
mod grid;
mod scanner;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use swap_bench::internal::Context;
use swap_bench::{Error, Result};
use time_bench::internal::replace_file;

use self::grid::Grid;
use self::scanner::Scanner;
use super::graph::Graph;

/// Follows any error that a file in another format could cause.
const FORMATS: &str = "sssp reads DIMACS (`p sp NODES ARCS`, then `a FROM TO COST` for each arc) and \
                       Chai (`NODES EDGES SOURCE`, then its nodes and edges); convert an edge list \
                       or a Matrix Market file to DIMACS first";

#[derive(Clone)]
pub enum Origin {
    File(PathBuf),
    Grid(Grid),
}

#[derive(Debug, PartialEq)]
pub struct Input {
    pub graph: Graph,
    /// The source if none is asked for, counting from 0.
    pub source: u32,
    /// What the file calls its first node: 0 or 1.
    pub first_node: u64,
}

impl Origin {
    pub fn parse(argument: PathBuf) -> std::result::Result<Self, String> {
        match argument
            .to_str()
            .and_then(|text| text.strip_prefix("grid:"))
        {
            Some(size) => size.parse().map(Self::Grid),
            None => Ok(Self::File(argument)),
        }
    }

    /// It leaves out the folder, so that runs on two machines can be compared.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            Self::Grid(grid) => grid.to_string(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Grid(_) => None,
        }
    }

    /// `seed` picks a grid's costs.
    pub fn load(&self, seed: u64) -> Result<Input> {
        match self {
            Self::File(path) => read_graph(&mut open(path)?),
            Self::Grid(grid) => Ok(Input {
                graph: grid.generate(seed)?,
                source: 0,
                first_node: 1,
            }),
        }
    }
}

/// A file in Chai's format starts with a number, and one in DIMACS with a letter.
fn read_graph(text: &mut Scanner<impl Read>) -> Result<Input> {
    match text.seek()? {
        None => Err(text.error("the file is empty".into())),
        Some(first) if first.is_ascii_digit() => {
            // An edge list starts with a number too, and may fail on any line.
            text.set_advice(Some(FORMATS));
            let (graph, source) = chai::read(text)?;
            Ok(Input {
                graph,
                source,
                first_node: 0,
            })
        }
        Some(_) => {
            text.set_advice(Some(FORMATS));
            dimacs::read_tag(text)?;
            text.set_advice(None);
            Ok(Input {
                graph: dimacs::read(text)?,
                source: 0,
                first_node: 1,
            })
        }
    }
}

pub fn read_gold(path: &Path, nodes: usize) -> Result<Vec<u64>> {
    gold::read(&mut open(path)?, nodes)
}

pub fn write_gold(path: &Path, distances: &[u64]) -> Result<()> {
    if let Some(index) = distances
        .iter()
        .position(|&distance| distance == gold::UNREACHABLE_MARK)
    {
        return Err(Error::environment(format!(
            "cannot write {}: the distance at index {index} is exactly {}, which a gold file takes for unreachable",
            path.display(),
            gold::UNREACHABLE_MARK
        )));
    }
    create(path, |mut out| gold::write(&mut out, distances))
}

pub fn write_graph(path: &Path, graph: &Graph) -> Result<()> {
    create(path, |mut out| dimacs::write(&mut out, graph))
}

fn open(path: &Path) -> Result<Scanner<File>> {
    let file = File::open(path).context(format!("cannot read {}", path.display()))?;
    Ok(Scanner::new(path.display().to_string(), file))
}

fn create(path: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace_file(path, &write).context(format!("cannot write {}", path.display()))
}
