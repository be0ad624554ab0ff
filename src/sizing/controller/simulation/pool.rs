//! A simulated pool: its queue, its ticks, and a record of what it did.

use std::collections::VecDeque;
use std::time::Duration;

use super::super::{Controller, Tick};

/// The seconds between two ticks.
pub(super) const TICK: f64 = 0.005;

/// Ticks stop after this many seconds without a backlog.
const TICKS_STOP_AFTER: f64 = 1.0;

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
    /// `None` while there are no ticks.
    last_backlog: Option<f64>,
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
            last_backlog: None,
            records: Vec::new(),
        }
    }

    /// Starts a task if one may start, and returns its load.
    pub(super) fn start_task(&mut self, present_load: usize, now: f64) -> Option<usize> {
        if self.busy >= self.controller.limit() {
            if self.last_backlog.is_none() && self.has_backlog() {
                self.last_backlog = Some(now);
            }
            return None;
        }
        let load = self.queue.pop_front().or(self.is_endless.then_some(present_load))?;
        self.busy += 1;
        Some(load)
    }

    fn has_backlog(&self) -> bool {
        self.is_endless || !self.queue.is_empty()
    }

    pub(super) fn tick(&mut self, now: f64, wall_clock: f64, cpus_are_full: bool) {
        let completed = std::mem::take(&mut self.completed);
        let (busy, has_backlog) = (self.busy, self.has_backlog());
        let (limit, queued) = (self.controller.limit(), self.queue.len());
        self.records.push(Record { completed, busy, limit, queued });

        let Some(last_backlog) = self.last_backlog else { return };
        let elapsed = Duration::from_secs_f64(TICK);
        let wall_clock = Duration::from_secs_f64(wall_clock);
        let tick = Tick { elapsed, wall_clock, completed, busy, has_backlog };
        self.controller.tick(&tick, || cpus_are_full);
        if has_backlog {
            self.last_backlog = Some(now);
        } else if busy == 0 || now - last_backlog > TICKS_STOP_AFTER {
            self.last_backlog = None;
        }
    }
}
