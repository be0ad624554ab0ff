//! The wakers that wait on one task.
//!
//! Waking, cloning and dropping a waker are user code. So they are only moved here, under the
//! task's lock, and what leaves the list is returned to the caller.

use std::mem;
use std::task::Waker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Waits for the result, through the handle.
    Handle,
    /// Waits for the task's end, without the handle.
    Watcher,
    /// Waits, inside the task, for its cancel signal.
    Signal,
}

/// Two words, which need no allocation for the usual single waiter.
pub(super) enum Listeners {
    Handle(Waker),
    #[expect(clippy::box_collection, reason = "a bare Vec would add two words to every task")]
    Many(Option<Box<Vec<(Role, Waker)>>>),
}

impl Default for Listeners {
    fn default() -> Self {
        Self::Many(None)
    }
}

impl Listeners {
    pub(super) fn push(&mut self, role: Role, waker: Waker) {
        *self = match mem::take(self) {
            Self::Many(None) if role == Role::Handle => Self::Handle(waker),
            Self::Many(list) => {
                let mut list = list.unwrap_or_default();
                list.push((role, waker));
                Self::Many(Some(list))
            }
            Self::Handle(first) => {
                Self::Many(Some(Box::new(vec![(Role::Handle, first), (role, waker)])))
            }
        };
    }

    /// Moves out the listeners that `wanted` picks.
    pub(super) fn take(&mut self, wanted: impl Fn(Role, &Waker) -> bool) -> Self {
        let mut taken = Self::default();
        mem::take(self).for_each(|role, waker| {
            let list = if wanted(role, &waker) { &mut taken } else { &mut *self };
            list.push(role, waker);
        });
        taken
    }

    pub(super) fn for_each(self, mut f: impl FnMut(Role, Waker)) {
        match self {
            Self::Handle(waker) => f(Role::Handle, waker),
            Self::Many(Some(list)) => list.into_iter().for_each(|(role, waker)| f(role, waker)),
            Self::Many(None) => {}
        }
    }
}
