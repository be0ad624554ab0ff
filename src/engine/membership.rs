//! Whether a call comes from inside the pool, where waiting for the pool would be waiting for oneself.

use std::cell::Cell;

use super::Engine;
use super::control::Control;
use crate::sync::{local, thread};

#[derive(Clone, Copy)]
pub(super) struct Membership {
    /// The pool that started this thread. It outlasts retirement, for thread-local destructors.
    pub(super) pool: u64,
    /// Whether the thread still takes tasks.
    pub(super) working: bool,
    /// How many of the pool's running tasks are on this thread's stack.
    pub(super) tasks: usize,
}

local! {
    static MEMBERSHIP: Cell<Membership> = Cell::new(Membership { pool: 0, working: false, tasks: 0 });
}

impl Membership {
    /// Makes this the current thread's, and returns the one that was.
    pub(super) fn install(self) -> Self {
        MEMBERSHIP.with(|current| current.replace(self))
    }

    /// The current thread's, if it belongs to `engine`.
    pub(super) fn of(engine: &Engine) -> Option<Self> {
        Some(MEMBERSHIP.with(Cell::get)).filter(|current| current.pool == engine.id)
    }

    #[inline]
    pub(super) fn count_tasks(change: isize) {
        MEMBERSHIP.with(|current| {
            let was = current.get();
            current.set(Self { tasks: was.tasks.wrapping_add_signed(change), ..was });
        });
    }
}

/// User code that the pool has called, on a thread that need not be its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    /// Code that the pool cannot do without, such as the thread factory. It counts as inside.
    Errand,
    FullHandler,
    CallerRun,
}

#[derive(Default)]
pub(super) struct Visitors(Vec<(thread::ThreadId, Visit)>);

impl Visitors {
    /// How many such visits are on the current thread's stack.
    pub(super) fn depth(&self, visit: Visit) -> usize {
        self.0.iter().filter(|&&(id, other)| other == visit && id == thread::current().id()).count()
    }
}

impl Control<'_> {
    pub(super) fn is_inside(&self) -> bool {
        Membership::of(self.engine).is_some() || self.intake.visitors.depth(Visit::Errand) > 0
    }
}

impl Engine {
    /// Runs `f`, which must not panic, as a visit of the current thread.
    pub(crate) fn visit<R>(&self, visit: Visit, f: impl FnOnce() -> R) -> R {
        let entry = (thread::current().id(), visit);
        self.intake.lock().visitors.0.push(entry);
        let result = f();
        let visitors = &mut self.intake.lock().visitors.0;
        if let Some(index) = visitors.iter().rposition(|other| *other == entry) {
            visitors.swap_remove(index);
        }
        result
    }
}
