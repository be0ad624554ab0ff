//! The cancel signal: a flag that is raised once, and those who listen for it.
//!
//! Signals form a tree. A running task's signal listens to its pool's, which `shutdown_now` raises,
//! and to its parent task's. So raising one reaches subtasks at any depth.

use std::collections::BTreeMap;
use std::mem;

use crate::storage::Closure;
use crate::sync::{Arc, AtomicBool, Mutex, Ordering, Parker, Weak};
use crate::wait::{Deferred, Stage};

#[derive(Default)]
pub(crate) struct Signal {
    raised: AtomicBool,
    listeners: Mutex<Listeners>,
    /// Only a signal from [`Self::either`] keeps its own subscriptions.
    sources: Mutex<Vec<Subscription>>,
}

#[derive(Default)]
struct Listeners {
    by_number: BTreeMap<u64, Listener>,
    next_number: u64,
}

pub(super) enum Listener {
    /// A thread in `ebbpool::sleep`.
    Thread(Arc<Parker>),
    /// An `on_cancel` callback.
    Callback(Closure),
    /// Another signal, which is raised in turn.
    Child(Weak<Signal>),
}

impl Signal {
    /// A signal that is raised when either of two others is.
    pub(crate) fn either(first: &Arc<Self>, second: &Arc<Self>) -> Arc<Self> {
        let signal = Arc::<Self>::default();
        let sources = [first, second].map(|source| signal.follow(source));
        signal.sources.lock().extend(sources.into_iter().flatten());
        signal
    }

    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Acquire)
    }

    /// Raises this signal and all below it. It runs no user code.
    pub(crate) fn raise(self: &Arc<Self>, deferred: &mut Deferred) {
        // A loop and not a recursion, since the tree may be very deep.
        let mut signals = vec![Arc::clone(self)];
        while let Some(signal) = signals.pop() {
            let mut listeners = signal.listeners.lock();
            signal.raised.store(true, Ordering::Release);
            let woken = mem::take(&mut listeners.by_number);
            drop(listeners);
            let mut has_callback = false;
            for listener in woken.into_values() {
                match listener {
                    // A task that woke first would drop its guard, and the callback would not run.
                    Listener::Thread(parker) if has_callback => {
                        deferred.call(Stage::OnCancel, move || parker.unpark());
                    }
                    Listener::Thread(parker) => deferred.unpark(parker),
                    Listener::Callback(callback) => {
                        has_callback = true;
                        deferred.push(Stage::OnCancel, callback);
                    }
                    Listener::Child(child) => signals.extend(child.upgrade()),
                }
            }
        }
    }

    /// Adds a listener, or gives it back if the signal is raised already.
    pub(super) fn listen(self: &Arc<Self>, listener: Listener) -> Result<Subscription, Listener> {
        let mut listeners = self.listeners.lock();
        if self.is_raised() {
            return Err(listener);
        }
        let number = listeners.next_number;
        listeners.next_number += 1;
        listeners.by_number.insert(number, listener);
        Ok(Subscription { signal: Arc::clone(self), number })
    }

    /// Makes `source` raise this signal, which must be new and have no listener yet.
    pub(super) fn follow(self: &Arc<Self>, source: &Arc<Self>) -> Option<Subscription> {
        let subscription = source.listen(Listener::Child(Arc::downgrade(self))).ok();
        if subscription.is_none() {
            self.mark_raised();
        }
        subscription
    }

    /// Sets the flag, and tells no listener. Use it on a new signal, or on one that another thread is raising.
    pub(super) fn mark_raised(&self) {
        self.raised.store(true, Ordering::Release);
    }
}

/// Dropping it removes a listener from its signal.
pub(super) struct Subscription {
    signal: Arc<Signal>,
    number: u64,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let listener = self.signal.listeners.lock().by_number.remove(&self.number);
        // After the unlock, since it may own a callback.
        drop(listener);
    }
}
