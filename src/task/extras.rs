//! What a task may carry beside its closure. A task with none of it pays for none of it.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use std::time::Instant;

use super::job::Job;
use crate::sync::{Arc, Deadline, discard, local};

/// Which of the queued tasks goes first. Tasks of one priority keep their order.
///
/// So that none starves, a priority that has been passed over 64 times in a row takes the next turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// After the others. [`DiscardOldest`](crate::OnFull::DiscardOldest) evicts these first.
    Low,
    /// The priority of a task that names none.
    #[default]
    Normal,
    /// Before the others.
    High,
}

pub(crate) type LaneId = NonZeroU64;

/// The tasks of one lane start in order, and at most `width` of them run at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    pub(crate) id: LaneId,
    pub(crate) width: usize,
}

local! {
    /// The lanes of the tasks that are on this thread's stack.
    static HELD: RefCell<Vec<LaneId>> = RefCell::new(Vec::new());
}

impl Lane {
    /// Runs `f`, which must not panic, as a task of this lane.
    pub(super) fn hold<R>(self, f: impl FnOnce() -> R) -> R {
        _ = HELD.try_with(|held| held.borrow_mut().push(self.id));
        let result = f();
        _ = HELD.try_with(|held| held.borrow_mut().pop());
        result
    }

    /// Whether tasks on this thread's stack have all of the lane's turns.
    pub(crate) fn is_held_here(self) -> bool {
        let turns = HELD.try_with(|held| held.borrow().iter().filter(|&&id| id == self.id).count());
        turns.is_ok_and(|turns| turns >= self.width)
    }

    pub(crate) fn new(width: usize) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { id: LaneId::MIN.saturating_add(COUNT.fetch_add(1, Ordering::Relaxed)), width }
    }
}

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
    /// Dropping it takes the task off the timer.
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
