//! Times swapping GPU or host memory out and in, and proves that the data survived.

// Each group of modules uses only those above it.
mod allocator;
mod console;
mod files;
mod log;
mod size;

mod choices;
mod device;
mod reporting;
mod soak;
mod storage;

mod alloc;
mod run;
mod sssp;

use std::process::ExitCode;

use clap::Parser;

/// Times swapping GPU or host memory out and in, and proves that the data survived.
///
/// Exit status: 0 done; 1 wrong data; 2 bad usage, input or environment; 130 interrupted.
#[derive(Parser)]
#[command(name = "swap_bench", version)]
enum Command {
    /// Fill a buffer, swap it out and in, and verify it
    Run(Box<run::Args>),
    /// Time allocating, touching, registering and freeing host memory, by each method
    Alloc(alloc::Args),
    /// Time shortest paths on the CPU and the GPU, and check every round
    Sssp(Box<sssp::Args>),
}

fn main() -> ExitCode {
    let command = Command::parse();
    time_bench::catch_interrupts();
    files::survive_size_limit();
    let outcome = match &command {
        Command::Run(args) => run::main(args),
        Command::Alloc(args) => alloc::main(args),
        Command::Sssp(args) => sssp::main(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::note(&error.to_string());
            ExitCode::from(error.exit_code())
        }
    }
}
