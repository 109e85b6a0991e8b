//! The stock benchmarks under `cargo bench`.

fn main() -> std::process::ExitCode {
    time_bench::main(time_bench_stock::register)
}
