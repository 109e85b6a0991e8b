//! What a recorder tells of each span that it opens and closes.

use crate::sys::stack_timer::StackTimer;
use crate::sys::stepper::Stepper;

/// The number of whatever lies outside all phases. It also stands for the whole.
pub(super) const WHOLE: usize = 0;

/// Holds one of the two tools.
#[derive(Debug)]
pub(crate) struct Watcher {
    pub(super) stepper: Option<Stepper>,
    pub(super) timer: Option<StackTimer>,
    /// By number, which stays the same from call to call.
    pub(super) phases: Vec<Option<String>>,
}

impl Default for Watcher {
    fn default() -> Self {
        Self {
            stepper: None,
            timer: None,
            phases: vec![None],
        }
    }
}

impl Watcher {
    pub fn open(&mut self, phase: Option<&str>) {
        let known = self.phases.iter().position(|name| name.as_deref() == phase);
        let number = known.unwrap_or_else(|| {
            self.phases.push(phase.map(str::to_owned));
            self.phases.len() - 1
        });
        if let Some(timer) = &mut self.timer {
            timer.open(number);
        }
        if let Some(stepper) = &mut self.stepper {
            stepper.open(number);
        }
    }

    pub fn close(&mut self) {
        if let Some(stepper) = &mut self.stepper {
            stepper.close();
        }
        if let Some(timer) = &mut self.timer {
            timer.close();
        }
    }
}
