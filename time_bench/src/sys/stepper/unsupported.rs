//! aarch64 gives a program no way to step itself. A debugger can, but a loop around a
//! load-exclusive then never ends. On macOS and Windows, stepping is not written.

use super::{Obstacle, Trace};

#[derive(Debug)]
pub(crate) enum Stepper {}

impl Stepper {
    pub fn new() -> Result<Self, Obstacle> {
        Err("only Linux on x86-64 can step through instructions; use that, or Linux with a PMU")
    }

    pub fn keep_registers(&mut self, _max_traps: usize) {
        match *self {}
    }

    pub fn open(&mut self, _phase: usize) {
        match *self {}
    }

    pub fn close(&mut self) {
        match *self {}
    }

    pub fn take(&mut self) -> Trace {
        match *self {}
    }
}
