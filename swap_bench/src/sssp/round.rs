//! The loop function: one whole search, phase by phase, checked while the timer is off.

use rayon::{ThreadPool, ThreadPoolBuilder};
use time_bench::Recorder;

use super::Args;
use super::check::Finding;
use super::cpu::CpuSearch;
use super::graph::GraphView;
use super::problem::Problem;
use crate::args::note;
use crate::cuda::{DeviceMemory, Gpu, GpuSearch, SearchKernels};
use crate::error::{Context, Error, Result};

/// The processors, which outlive every round.
pub struct Solver {
    pool: ThreadPool,
    pub kernels: Option<SearchKernels>,
    /// The GPU takes frontiers of this many nodes or more. At 0 it takes them all.
    switch_at: u64,
}

pub struct Outcome {
    pub finding: Finding,
    pub gpu_steps: u64,
}

impl Solver {
    pub fn new(args: &Args) -> Result<Self> {
        let gpu = args.device.open()?;
        if args.gpu_only && gpu.is_none() {
            return Err(Error::environment("--gpu-only needs a GPU"));
        }
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        let asked = if args.gpu_only {
            1
        } else {
            args.threads.map_or(cpus, usize::from)
        };
        // A step lasts microseconds, so threads that take turns on a CPU time only the scheduler.
        let threads = asked.min(cpus);
        if threads < asked {
            note(&format!(
                "--threads {asked} is lowered to {threads}, the CPUs that this process may use"
            ));
        }
        Ok(Self {
            pool: ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .context(format!("cannot start {threads} threads"))?,
            kernels: gpu.as_ref().map(SearchKernels::load).transpose()?,
            switch_at: if args.gpu_only { 0 } else { args.switch_at },
        })
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        self.kernels.as_ref().map(SearchKernels::gpu)
    }

    pub fn mode(&self) -> &'static str {
        match (&self.kernels, self.switch_at) {
            (None, _) => "cpu",
            (Some(_), 0) => "gpu",
            (Some(_), _) => "hybrid",
        }
    }

    /// Who takes which steps, in words for the report.
    pub fn describe(&self) -> String {
        let cpu = format!("CPU (threads: {})", self.pool.current_num_threads());
        match (&self.kernels, self.switch_at) {
            (None, _) => format!("{cpu} only"),
            (Some(_), 0) => "GPU only".into(),
            (Some(_), least) => format!("{cpu}, and GPU for frontiers of {least} nodes or more"),
        }
    }

    /// Runs round `number`, counted from 1.
    pub fn round(&self, rec: &mut Recorder, problem: &mut Problem, number: u64) -> Result<Outcome> {
        rec.start();
        problem.resident.swap(rec, problem.fault_in(number))?;
        let graph = problem.resident.view();

        rec.phase("allocation");
        let mut cpu = CpuSearch::allocate(&self.pool, graph.nodes());
        let resident = problem.resident.device_image()?;
        let fresh = match (&self.kernels, resident) {
            (Some(kernels), None) => Some(DeviceMemory::new(kernels.gpu(), graph.image_len())?),
            _ => None,
        };
        let image = resident.or(fresh.as_ref().map(DeviceMemory::as_slice));
        let on_gpu = self.kernels.as_ref().zip(image);
        let mut gpu = on_gpu
            .map(|(kernels, image)| GpuSearch::allocate(kernels, image, graph))
            .transpose()?;

        rec.phase("initialisation");
        cpu.initialise(problem.source);
        let mut visits = 0;
        if let Some(((kernels, image), gpu)) = on_gpu.zip(gpu.as_mut()) {
            gpu.initialise()?;
            rec.phase("copy_to_device");
            if fresh.is_some() {
                kernels.upload(image, graph)?;
            }
            visits = self.take_turns(rec, graph, &mut cpu, gpu)?;
        } else {
            rec.phase("kernel");
            cpu.run(graph, None)?;
        }

        rec.pause();
        let gpu_steps = gpu.as_ref().map_or(0, GpuSearch::steps);
        rec.metric("cpu_steps", cpu.steps() as f64);
        rec.metric("gpu_steps", gpu_steps as f64);
        if let Some(gpu) = gpu.as_ref().filter(|_| gpu_steps > 0) {
            rec.metric("gpu_ms", gpu.elapsed().as_secs_f64() * 1e3);
            rec.metric("gpu_visits", visits as f64);
        }
        let finding = problem.answer.check(cpu.distances());

        rec.phase("deallocation");
        rec.resume();
        drop((cpu, gpu));
        drop(fresh);
        rec.stop(1);
        Ok(Outcome { finding, gpu_steps })
    }

    /// Passes the search to and fro until it is done, and returns how often the GPU got it.
    /// It ends in the kernel phase, with every distance on the host.
    fn take_turns(
        &self,
        rec: &mut Recorder,
        graph: GraphView,
        cpu: &mut CpuSearch,
        gpu: &mut GpuSearch,
    ) -> Result<u64> {
        let mut visits = 0;
        loop {
            rec.phase("kernel");
            cpu.run(graph, Some(self.switch_at))?;
            if cpu.is_done() {
                return Ok(visits);
            }
            visits += 1;
            rec.phase("copy_to_device");
            let (window, updates) = cpu.export();
            gpu.import(window, &updates)?;
            rec.phase("kernel");
            gpu.run(self.switch_at)?;
            rec.phase("copy_back");
            gpu.export(|window, updates| cpu.import(window, updates))?;
        }
    }
}
