//! A thread or a future that waits.

use std::cell::OnceCell;
use std::task::{Poll, Waker};

use super::deferred::{Deferred, Stage};
use crate::sync::{Arc, Parker, Time, local};

/// Someone to wake. It may be woken at any time, so it always checks its condition again.
#[derive(Clone)]
pub(crate) enum Waiter {
    /// A blocked thread. Waking it runs no user code.
    Thread(Arc<Parker>),
    /// A future. Cloning, waking or dropping its waker is user code, so none is done under a lock.
    Future(Waker),
}

impl Waiter {
    pub(crate) fn wake(self, deferred: &mut Deferred) {
        match self {
            Self::Thread(parker) => deferred.unpark(parker),
            Self::Future(waker) => deferred.call(Stage::Wake, move || waker.wake()),
        }
    }

    /// Drops it without waking it.
    pub(crate) fn forget(self, deferred: &mut Deferred) {
        if let Self::Future(waker) = self {
            deferred.call(Stage::Wake, move || drop(waker));
        }
    }

    pub(crate) fn is_thread(&self, parker: &Arc<Parker>) -> bool {
        matches!(self, Self::Thread(own) if Arc::ptr_eq(own, parker))
    }
}

local! {
    /// Kept, so that a wait allocates nothing.
    static PARKER: OnceCell<Arc<Parker>> = OnceCell::new();
}

/// This thread's parker, which all of its waits share.
pub(crate) fn current_parker() -> Arc<Parker> {
    let new = || Arc::new(Parker::for_this_thread());
    // The thread-local may be gone, if the destructor of another thread-local is waiting.
    PARKER.try_with(|kept| Arc::clone(kept.get_or_init(new))).unwrap_or_else(|_| new())
}

/// Polls until ready, and sleeps between polls. At the deadline it polls once more, and gives up.
pub(crate) fn block_on<R>(
    deadline: Time,
    mut poll: impl FnMut(&Arc<Parker>) -> Poll<R>,
) -> Option<R> {
    let parker = current_parker();
    loop {
        let is_last_poll = deadline.has_passed();
        match poll(&parker) {
            Poll::Ready(value) => return Some(value),
            Poll::Pending if is_last_poll => return None,
            Poll::Pending => _ = parker.park_until(deadline),
        }
    }
}
