//! Tasks that each need some amount of a resource, and all progress at the same speed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::scenario::NEVER;

pub type TaskId = usize;

#[derive(Default)]
pub struct Resource {
    /// How far a task would have come that had been here from the start.
    progress: f64,
    /// The progress at which each task is done. The bits of positive floats have the same order.
    ends: BinaryHeap<Reverse<(u64, TaskId)>>,
}

impl Resource {
    pub fn add(&mut self, task: TaskId, amount: f64) {
        self.ends.push(Reverse(((self.progress + amount).to_bits(), task)));
    }

    pub fn tasks(&self) -> usize {
        self.ends.len()
    }

    /// How long it is until the first task is done.
    pub fn time_left(&self, speed: f64) -> f64 {
        match self.ends.peek() {
            Some(&Reverse((end, _))) if speed > 0.0 => {
                (f64::from_bits(end) - self.progress).max(0.0) / speed
            }
            _ => NEVER,
        }
    }

    pub fn advance(&mut self, amount: f64) {
        self.progress += amount;
    }

    pub fn take_first(&mut self) -> TaskId {
        self.ends.pop().expect("a task is done").0.1
    }
}
