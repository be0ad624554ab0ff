//! A simulated pool, and what sets its limits.

use std::collections::VecDeque;

use crate::decisions::{Controller, Tick, WaitLimit};
use crate::scenario::Scenario;
use crate::world::Task;

/// Sets a pool's limits.
pub trait Policy {
    fn tick(&mut self, tick: &Tick);
    /// How many tasks may run.
    fn threads(&self) -> usize;
    /// How many tasks may be ahead of a new one.
    fn queue(&self) -> usize;
}

/// `Pool::auto`.
pub struct Auto(Controller, WaitLimit);

impl Auto {
    pub fn new(scenario: &Scenario) -> Self {
        Self(
            Controller::new(1, scenario.max_threads, scenario.cores),
            WaitLimit::new(scenario.max_wait),
        )
    }

    /// For a trace.
    pub fn reason(&self) -> &str {
        self.0.reason().as_str()
    }
}

impl Policy for Auto {
    fn tick(&mut self, tick: &Tick) {
        self.1.tick(tick, self.0.limit());
        self.0.tick(tick);
    }

    fn threads(&self) -> usize {
        self.0.limit()
    }

    fn queue(&self) -> usize {
        self.1.tasks_allowed(self.0.spare_threads())
    }
}

/// A pool that starts a thread for each task, up to a fixed number.
pub struct Fixed(usize, WaitLimit);

impl Fixed {
    pub fn new(scenario: &Scenario, threads: usize) -> Self {
        Self(threads, WaitLimit::new(scenario.max_wait))
    }
}

impl Policy for Fixed {
    fn tick(&mut self, tick: &Tick) {
        self.1.tick(tick, self.0);
    }

    fn threads(&self) -> usize {
        self.0
    }

    fn queue(&self) -> usize {
        self.1.tasks_allowed(0)
    }
}

pub struct Pool<P> {
    pub policy: P,
    pub urgent: VecDeque<Task>,
    pub normal: VecDeque<Task>,
    pub busy: usize,
    /// Those of `busy` that use a CPU.
    pub computing: usize,
    /// It has refused a task, and would refuse the next too.
    pub was_full: bool,
    /// The counts since the last tick.
    pub tick: Tick,
}

impl<P: Policy> Pool<P> {
    pub fn new(policy: P) -> Self {
        let (urgent, normal, tick) = Default::default();
        Self { policy, urgent, normal, busy: 0, computing: 0, was_full: false, tick }
    }

    pub fn has_free_thread(&self) -> bool {
        self.busy < self.policy.threads()
    }

    pub fn queued(&self) -> usize {
        self.urgent.len() + self.normal.len()
    }

    /// It returns whether the pool has taken the task.
    pub fn submit(&mut self, task: Task, is_urgent: bool, capacity: usize) -> bool {
        let ahead = if is_urgent { self.urgent.len() } else { self.queued() };
        let has_room =
            self.has_free_thread() || (self.queued() < capacity && ahead < self.policy.queue());
        match (has_room, is_urgent) {
            (false, _) => self.was_full = true,
            (true, true) => self.urgent.push_back(task),
            (true, false) => self.normal.push_back(task),
        }
        has_room
    }
}
