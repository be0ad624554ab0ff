//! Tasks that take turns: those of one key, or of one limited group.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sync::local;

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
