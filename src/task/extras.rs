//! What a task may carry beside its closure. A task with none of it pays for none of it.

use std::any::Any;
use std::borrow::Cow;
use std::time::Instant;

use super::job::Job;
use super::lane::Lane;
use super::priority::Priority;
use crate::sync::{Arc, Deadline, discard};

/// Something that goes with a task, and takes effect round each of its runs.
pub(crate) trait Wrap: Send {
    /// Called as a run starts. What it returns is dropped as that run ends.
    fn enter(&mut self) -> Option<Box<dyn Any>> {
        None
    }

    /// Called before [`Self::enter`] for a task that was delayed.
    fn delay_until(&mut self, _due: Instant) {}
}

#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) name: Option<Cow<'static, str>>,
    pub(crate) priority: Priority,
    pub(crate) lane: Option<Lane>,
    /// Set for a delayed task, which takes no place in the queue even once it is due.
    pub(crate) due: Option<Deadline>,
    /// Set while the task waits to be due. Dropping it takes the task off the timer.
    pub(crate) due_alarm: Option<Box<dyn Send>>,
    /// The task must not start from then on.
    pub(crate) expires: Option<Deadline>,
    /// Entered in order, and left in reverse.
    pub(crate) wraps: Vec<Box<dyn Wrap>>,
    /// Takes a repeating job after each run, to schedule the next.
    pub(crate) again: Option<Arc<dyn Fn(Job) + Send + Sync>>,
}

impl Extras {
    /// Whether first in, first out is the wrong order for this task.
    pub(crate) fn is_planned(&self) -> bool {
        self.priority != Priority::Normal || self.lane.is_some() || self.due.is_some()
    }
}

impl Drop for Extras {
    fn drop(&mut self) {
        self.wraps.drain(..).for_each(discard);
    }
}
