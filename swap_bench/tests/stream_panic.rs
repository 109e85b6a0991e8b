//! A panic inside `Stream::scope` must wait for the queued work. No input makes the command panic,
//! so this compiles the wrappers into the test, which runs itself again with the stand-in.
#![allow(unsafe_code)]
#![allow(dead_code, reason = "the test needs only a part of each module")]

mod common;
#[path = "../src/error.rs"]
mod error;

#[path = "../src/cuda"]
mod cuda {
    mod device_memory;
    mod driver;
    mod gpu;
    mod stream;
    mod virtual_memory;

    pub use device_memory::{DeviceMemory, DeviceSlice};
    pub use gpu::Gpu;
    pub use stream::Stream;
    pub use virtual_memory::Chunk;
}

mod size {
    pub use std::convert::identity as rounded;
}

use std::env;
use std::panic::{self, AssertUnwindSafe};

use common::*;
use cuda::{DeviceMemory, Gpu, Stream};

#[test]
fn a_panic_waits_for_queued_work() {
    if env::var_os("WITH_STAND_IN").is_none() {
        let mut again = target_command(env::current_exe().unwrap());
        again.env("WITH_STAND_IN", "1");
        let ran = run(again.env("LD_LIBRARY_PATH", stand_in::folder()));
        return assert!(
            ran.code == Some(0) && ran.stdout.contains("1 passed"),
            "{ran:?}"
        );
    }
    let gpu = Gpu::open(0).unwrap();
    let (stream, memory) = (
        Stream::new(&gpu).unwrap(),
        DeviceMemory::new(&gpu, 64).unwrap(),
    );
    let mut host = [0; 64];
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        stream.scope::<()>(|queue| {
            queue.memset(memory.as_slice(), 7)?;
            queue.download(&mut host, memory.as_slice())?;
            panic::resume_unwind(Box::new("on purpose"))
        })
    }));
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"on purpose"));
    // The stand-in runs queued work only when it is waited for.
    assert_eq!(std::hint::black_box(host), [7; 64]);
}
