//! A simulated pool: its queue, its ticks, and a record of what it did.

use std::collections::VecDeque;
use std::time::Duration;

use super::super::{Controller, Tick};

/// The seconds between two ticks.
pub(super) const TICK: f64 = 0.005;

/// The state of a pool at the end of one tick's time.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) completed: u64,
    pub(super) busy: usize,
    pub(super) limit: usize,
    pub(super) queued: usize,
}

pub(super) struct Pool {
    controller: Controller,
    /// The load that each queued task belongs to.
    pub(super) queue: VecDeque<usize>,
    pub(super) is_endless: bool,
    pub(super) busy: usize,
    pub(super) completed: u64,
    pub(super) records: Vec<Record>,
}

impl Pool {
    pub(super) fn new(controller: Controller) -> Self {
        Self {
            controller,
            queue: VecDeque::new(),
            is_endless: false,
            busy: 0,
            completed: 0,
            records: Vec::new(),
        }
    }

    /// Starts a task if one may start, and returns its load.
    pub(super) fn start_task(&mut self, present_load: usize) -> Option<usize> {
        if self.busy >= self.controller.limit() {
            return None;
        }
        let load = self.queue.pop_front().or(self.is_endless.then_some(present_load))?;
        self.busy += 1;
        Some(load)
    }

    fn has_backlog(&self) -> bool {
        self.is_endless || !self.queue.is_empty()
    }

    pub(super) fn tick(&mut self, wall_clock: f64, cpus_are_full: bool) {
        let completed = std::mem::take(&mut self.completed);
        let (busy, has_backlog) = (self.busy, self.has_backlog());
        let (limit, queued) = (self.controller.limit(), self.queue.len());
        self.records.push(Record { completed, busy, limit, queued });

        // An idle pool gives no ticks.
        if busy == 0 && completed == 0 && !has_backlog {
            return;
        }
        let elapsed = Duration::from_secs_f64(TICK);
        let wall_clock = Duration::from_secs_f64(wall_clock);
        let tick = Tick { elapsed, wall_clock, completed, busy, has_backlog };
        self.controller.tick(&tick, || cpus_are_full);
    }
}
