//! What else the machine is doing.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Load {
    Quiet,
    /// A thread that never sleeps is pinned to every CPU
    Busy,
}

impl Load {
    pub fn during<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let cpus = match self {
            Self::Quiet => Vec::new(),
            Self::Busy => core_affinity::get_core_ids().context("cannot list the CPUs")?,
        };
        let stop = Arc::new(AtomicBool::new(false));
        let spawn = |cpu| {
            let stop = Arc::clone(&stop);
            std::thread::spawn(move || {
                let is_pinned = core_affinity::set_for_current(cpu);
                let mut count = 0_u64;
                while !stop.load(Relaxed) {
                    count = black_box(count + 1);
                }
                is_pinned
            })
        };
        let threads: Vec<_> = cpus.into_iter().map(spawn).collect();
        let outcome = work();
        stop.store(true, Relaxed);
        for thread in threads {
            anyhow::ensure!(
                thread.join().is_ok_and(|pinned| pinned),
                "cannot pin the load"
            );
        }
        outcome
    }
}
