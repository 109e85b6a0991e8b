//! Times a C function, here the C library's `strlen`.
//!
//!     cargo run --release --example c_function
//!
//! For your own C code, put the `cc` crate in `[build-dependencies]`, and this in the `main` of
//! your `build.rs`:
//!
//!     println!("cargo::rerun-if-changed=src/hash.c");
//!     cc::Build::new().file("src/hash.c").compile("hash");
//!
//! For a library that is installed already, put `#[link(name = "z")]` on the `extern` block.
//! The C function is not inlined, so its figure holds the cost of a call.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::hint::black_box;

use time_bench::{Bench, Error, Format, Report};

unsafe extern "C" {
    fn strlen(text: *const c_char) -> usize;
}

fn main() -> Result<(), Error> {
    let mut report = Report::new();
    for length in [16, 4096] {
        let text = CString::new("x".repeat(length as usize)).expect("it has no zero byte");
        // The compiler knows `strlen`, and without `black_box` would call it only once.
        // SAFETY: `text` ends with a zero byte, and outlives the call.
        let measure = || unsafe { strlen(black_box(text.as_ptr())) };
        let bench = Bench::new("strlen").step(length).bytes(length);
        report.append(bench.run(|rec| rec.iter(measure))?);
    }
    report.print(Format::Table)
}
