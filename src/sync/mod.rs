//! The one place that names locks, atomics, threads and the clock, so that loom can replace them.

#[cfg_attr(not(ebbpool_loom), path = "real.rs")]
#[cfg_attr(ebbpool_loom, path = "model.rs")]
mod imp;
mod life;
#[cfg(not(ebbpool_loom))]
#[allow(unsafe_code)]
mod lock;
mod wait;

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
pub(crate) use std::sync::atomic::Ordering;
pub(crate) use std::sync::{Arc, Weak};

pub(crate) use crossbeam_utils::CachePadded;
pub(crate) use imp::*;
#[cfg(ebbpool_loom)]
pub(crate) use imp::{Mutex as BriefLock, MutexGuard as BriefGuard};
pub(crate) use life::Life;
pub(crate) use wait::{Deadline, Spinner, block_on, with_parker, with_waker};

/// Runs user code whose panic has nowhere to go. The process's panic hook has already shown it.
pub(crate) fn contain<R>(f: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(f))
        .map_err(|payload| {
            // A payload may panic as it drops, and so may the next, without end.
            let again = catch_unwind(AssertUnwindSafe(|| drop(payload)));
            mem::forget(again.or_else(|next| catch_unwind(AssertUnwindSafe(|| drop(next)))));
        })
        .ok()
}

/// Drops a value whose destructor is user code.
pub(crate) fn discard<T>(value: T) {
    contain(|| drop(value));
}

/// Wakes a waker, which is user code.
pub(crate) fn wake(waker: std::task::Waker) {
    contain(|| waker.wake());
}

/// Whether `other` is a clone of `ours`, a waker that this crate made from an `Arc`.
///
/// `Waker::will_wake` also compares the addresses of vtables, which may differ between clones.
pub(crate) fn is_same(other: &std::task::Waker, ours: &std::task::Waker) -> bool {
    other.data() == ours.data()
}
