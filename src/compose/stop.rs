//! What the tasks of a `TryMap` share under `stop_on_error`, so that one that fails stops the later ones at once.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

use crate::sync::{Arc, Mutex};
use crate::task::{Task, current};
use crate::wait::Deferred;

/// It is set by `stop_on_error`.
pub(super) type Stop = Arc<OnceLock<Mutex<Items>>>;

/// Items are numbered in the order of the input.
#[derive(Default)]
pub(super) struct Items {
    pub(super) first_failed: Option<usize>,
    running: BTreeMap<usize, Task>,
}

/// An input that gives each item its [`Outcome`].
pub(super) struct Watched<I> {
    pub(super) items: I,
    pub(super) stop: Stop,
    pub(super) read: usize,
}

impl<I: Iterator> Iterator for Watched<I> {
    type Item = (Option<Outcome>, I::Item);

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.items.next()?;
        self.read += 1;
        let outcome = |_| Outcome { stop: Arc::clone(&self.stop), number: self.read, is_ok: false };
        Some((self.stop.get().map(outcome), item))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

/// Dropping it ends an item. So an item that panics, or never runs, has failed too.
pub(super) struct Outcome {
    stop: Stop,
    number: usize,
    is_ok: bool,
}

/// Call it as an item's task. It gives `None` if an earlier item has failed, and this one has no success.
pub(super) fn run<T, E>(
    outcome: Option<Outcome>,
    f: impl FnOnce() -> Result<T, E>,
) -> Option<Result<T, E>> {
    let Some(mut outcome) = outcome else { return Some(f()) };
    // It is listed before it looks, so an item that fails meanwhile signals it.
    outcome.items().lock().running.extend(current::task().map(|task| (outcome.number, task)));
    if outcome.is_stopped() {
        return None;
    }
    let result = catch_unwind(AssertUnwindSafe(f));
    outcome.is_ok = matches!(result, Ok(Ok(_)));
    // The signal may be why it failed, so it must not hide the error that stopped it.
    let counts = outcome.is_ok || !outcome.is_stopped();
    counts.then(|| result.unwrap_or_else(|payload| resume_unwind(payload)))
}

impl Outcome {
    fn items(&self) -> &Mutex<Items> {
        self.stop.get().expect("it was set before the item was read")
    }

    fn is_stopped(&self) -> bool {
        self.items().lock().first_failed.is_some_and(|first| first < self.number)
    }
}

impl Drop for Outcome {
    fn drop(&mut self) {
        let mut items = self.items().lock();
        items.running.remove(&self.number);
        if !self.is_ok && items.first_failed.is_none_or(|first| self.number < first) {
            items.first_failed = Some(self.number);
            let later = items.running.split_off(&self.number);
            // A cancel runs the user's callbacks.
            drop(items);
            Deferred::after(|deferred| later.values().for_each(|task| _ = task.cancel(deferred)));
        }
    }
}
