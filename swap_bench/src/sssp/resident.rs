//! Where the graph lives from one round to the next, and swapping it there.

use bytemuck::cast_slice_mut;
use time_bench::Recorder;

use super::graph::{Arc, Graph, GraphView};
use crate::cuda::{DeviceSlice, SearchKernels};
use crate::error::Result;
use crate::swap::{self, DeviceBuffer, HostBuffer, Options, Swappable};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Fault {
    /// Add 1 to the cost of every arc
    Costs,
    /// Skip the swap-in
    Skip,
}

pub enum Resident {
    /// It is not swapped. A round that uses the GPU makes its own copy there.
    Plain(Graph),
    /// The only copy is the swapped one.
    OnHost { image: Box<HostBuffer>, arcs: usize },
    /// The GPU's copy is swapped, and the CPU keeps its own.
    OnGpu {
        image: Box<dyn DeviceBuffer>,
        graph: Graph,
    },
}

impl Resident {
    pub fn swappable(
        graph: Graph,
        kernels: Option<&SearchKernels>,
        options: &Options,
    ) -> Result<Self> {
        let (view, len) = (graph.view(), graph.view().image_len());
        options.require(kernels.map(SearchKernels::gpu), len, 1)?;
        if let Some(kernels) = kernels {
            let image = swap::on_gpu(kernels.gpu(), len, options)?;
            kernels.upload(image.as_slice()?, view)?;
            return Ok(Self::OnGpu { image, graph });
        }
        let mut image = Box::new(HostBuffer::new(len, options)?);
        let [arcs, offsets] = view.parts();
        image[..arcs.len()].copy_from_slice(arcs);
        image[arcs.len()..].copy_from_slice(offsets);
        Ok(Self::OnHost {
            image,
            arcs: graph.arcs.len(),
        })
    }

    /// The graph that the CPU reads.
    pub fn view(&self) -> GraphView<'_> {
        match self {
            Self::Plain(graph) | Self::OnGpu { graph, .. } => graph.view(),
            Self::OnHost { image, arcs } => GraphView::of_image(image, *arcs),
        }
    }

    pub fn device_image(&self) -> Result<Option<DeviceSlice<'_>>> {
        match self {
            Self::OnGpu { image, .. } => image.as_slice().map(Some),
            _ => Ok(None),
        }
    }

    /// Swaps out and in, as two phases, unless the graph is plain.
    pub fn swap(&mut self, rec: &mut Recorder, fault: Option<Fault>) -> Result<()> {
        let (len, arcs_len) = (self.view().image_len(), size_of_val(self.view().arcs));
        let image: &mut dyn Swappable = match self {
            Self::Plain(_) => return Ok(()),
            Self::OnHost { image, .. } => &mut **image,
            Self::OnGpu { image, .. } => &mut **image,
        };
        rec.phase("swap_out");
        image.swap_out()?;
        rec.pause();
        rec.set_bytes(len as u64);
        if fault == Some(Fault::Costs) {
            image.edit_stored(0..len, &|bytes| {
                for arc in cast_slice_mut::<_, Arc>(&mut bytes[..arcs_len]) {
                    arc.cost = arc.cost.wrapping_add(1);
                }
            })?;
        }
        rec.phase("swap_in");
        rec.set_bytes(len as u64);
        rec.resume();
        if fault == Some(Fault::Skip) {
            image.skip_swap_in()
        } else {
            image.swap_in().map(drop)
        }
    }
}
