//! What the tasks of a `TryMap` share, so that one that fails can stop those of later items at once.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sync::{Arc, Mutex};
use crate::task::{Task, current};
use crate::wait::Deferred;

#[derive(Default)]
pub(super) struct Stop {
    pub(super) is_on: AtomicBool,
    items: Mutex<Items>,
}

/// Items are numbered in the order of the input.
#[derive(Default)]
struct Items {
    first_failed: Option<usize>,
    running: BTreeMap<usize, Task>,
}

impl Stop {
    pub(super) fn new_shared() -> (Arc<Self>, Arc<Self>) {
        let stop = Arc::default();
        (Arc::clone(&stop), stop)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.items.lock().first_failed.is_some()
    }

    /// Call it as an item's task. It gives `None` if an earlier item has failed, and this one has no success.
    pub(super) fn run<T, E>(
        &self,
        number: usize,
        f: impl FnOnce() -> Result<T, E>,
    ) -> Option<Result<T, E>> {
        if !self.is_on.load(Relaxed) {
            return Some(f());
        }
        let mut running = self.begin(number)?;
        let result = f();
        running.has_failed = result.is_err();
        drop(running);
        (result.is_ok() || self.items.lock().first_failed == Some(number)).then_some(result)
    }

    fn begin(&self, number: usize) -> Option<Running<'_>> {
        let (task, mut items) = (current::task(), self.items.lock());
        if items.first_failed.is_some_and(|first| first < number) {
            return None;
        }
        items.running.extend(task.map(|task| (number, task)));
        Some(Running { stop: self, number, has_failed: true })
    }
}

/// It ends the item when it is dropped, so that a panic is a failure too.
struct Running<'a> {
    stop: &'a Stop,
    number: usize,
    has_failed: bool,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut items = self.stop.items.lock();
        items.running.remove(&self.number);
        if self.has_failed && items.first_failed.is_none_or(|first| self.number < first) {
            items.first_failed = Some(self.number);
            let later = items.running.split_off(&self.number);
            // A cancel runs the user's callbacks.
            drop(items);
            Deferred::after(|deferred| later.values().for_each(|task| _ = task.cancel(deferred)));
        }
    }
}
