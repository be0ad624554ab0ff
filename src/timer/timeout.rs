//! Signalling a task that runs for too long.

use std::time::Duration;

use super::deadlines::{Action, Deadline};
use super::state::Timer;
use crate::sync::{Arc, Time};
use crate::task::{Context, RunInfo};

/// Sets a deadline as its task starts. The task must have a cell.
pub(crate) struct Timeout {
    pub(crate) timer: Arc<Timer>,
    pub(crate) limit: Duration,
}

impl Context for Timeout {
    fn around(&mut self, info: &RunInfo<'_>, run: &mut dyn FnMut()) {
        if let Some(task) = info.task() {
            let deadline = Deadline { time: Time::after(self.limit), action: Action::Signal, task };
            if !self.timer.add_deadline(deadline) {
                self.timer.start_after_pool();
            }
        }
        run();
    }
}
