//! Measuring from a task of a tokio runtime.

use std::time::Duration;

use tokio::runtime::Builder;

use super::setup::started;
use super::timing::SAMPLE_TIME;
use crate::machine::workers;
use crate::pools::Tokio;

/// Runs `measure` on a runtime that has the usual number of blocking threads, all started.
pub fn on_runtime(
    mut builder: Builder,
    measure: impl Future<Output = Vec<Duration>> + Send + 'static,
) -> Vec<Duration> {
    let runtime = builder.max_blocking_threads(workers()).build().expect("the runtime starts");
    let Tokio(runtime) = started(|_| Tokio(runtime), workers());
    // Spawned, as a server's handlers are, so that the runtime's own scheduler wakes it.
    runtime.block_on(runtime.spawn(measure)).expect("the measurement ends")
}

/// What [`warm_and_repeat`](super::timing::warm_and_repeat) does, for a loop whose passes await.
#[derive(Default)]
pub struct Passes {
    warm_up: Duration,
    total: Duration,
    pub measured: Vec<Duration>,
}

impl Passes {
    pub fn needs_more(&self) -> bool {
        self.total < SAMPLE_TIME
    }

    pub fn add(&mut self, time: Duration) {
        if self.warm_up < SAMPLE_TIME / 10 {
            self.warm_up += time;
        } else {
            self.total += time;
            self.measured.push(time);
        }
    }
}
