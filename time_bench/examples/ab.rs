//! Is the new version faster? Both run in turn in one process, and get a verdict.
//!
//!     cargo run --release --example ab

use time_bench::{Bench, Error};

fn main() -> Result<(), Error> {
    let unsorted: Vec<u32> = (0..500_u32)
        .map(|n| n.wrapping_mul(2_654_435_761))
        .collect();
    let fresh = || unsorted.clone();
    let report = Bench::new("sort")
        .elements(unsorted.len() as u64)
        .compare()
        .arm("stable", |rec| {
            rec.iter_with_ref(fresh, |numbers| numbers.sort())
        })
        .arm("unstable", |rec| {
            rec.iter_with_ref(fresh, |numbers| numbers.sort_unstable())
        })
        .run()?;
    report.print(time_bench::Format::Table)
}
