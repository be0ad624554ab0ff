//! Waiters that are all woken together.

use std::collections::BTreeMap;
use std::mem;

use super::deferred::Deferred;
use super::waiter::{Waiter, current_parker};
use crate::sync::Arc;

/// Each waiter has a key of its own, so that it is listed once however often it polls.
#[derive(Default)]
pub(crate) struct WaitList(BTreeMap<u64, Waiter>);

impl WaitList {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn insert(&mut self, key: u64, waiter: Waiter, deferred: &mut Deferred) {
        if let Some(replaced) = self.0.insert(key, waiter) {
            replaced.forget(deferred);
        }
    }

    /// Its key is the address of its parker, so use this only in a list of threads.
    pub(crate) fn insert_current_thread(&mut self) {
        let parker = current_parker();
        self.0.insert(Arc::as_ptr(&parker).addr() as u64, Waiter::Thread(parker));
    }

    pub(crate) fn remove(&mut self, key: u64, deferred: &mut Deferred) {
        if let Some(removed) = self.0.remove(&key) {
            removed.forget(deferred);
        }
    }

    /// Wakes and removes one waiter. It returns whether there was one with this key.
    pub(crate) fn wake(&mut self, key: u64, deferred: &mut Deferred) -> bool {
        self.0.remove(&key).map(|waiter| waiter.wake(deferred)).is_some()
    }

    /// Empties the list. A waiter that must go on waiting inserts itself again.
    pub(crate) fn wake_all(&mut self, deferred: &mut Deferred) {
        for waiter in mem::take(&mut self.0).into_values() {
            waiter.wake(deferred);
        }
    }
}
