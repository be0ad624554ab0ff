//! The primitives of a build that loom checks.

use std::cell::Cell;
use std::time::{Duration, Instant};

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::MutexGuard;
pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub(crate) use loom::thread;

use super::Deadline;

/// Small, so that a model of a few tasks links, recycles and compacts blocks.
pub(crate) const BLOCK_SLOTS: usize = 2;

/// Loom has no time. A wait shorter than this times out at once, and a longer one never does.
const SHORT: Duration = Duration::from_secs(1);

macro_rules! local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        loom::thread_local!($(#[$doc])* static $name: $type = $value);
    };
}
pub(crate) use local;

std::thread_local! {
    /// Loom runs all of a model's threads on one real thread, so they share this clock.
    static CLOCK: Cell<Instant> = Cell::new(Instant::now());
}

pub(crate) fn now() -> Instant {
    CLOCK.get()
}

pub(crate) fn has_returned(_: &thread::JoinHandle<()>) -> bool {
    false
}

pub(super) fn spin(_: Duration, _: Duration, mut ready: impl FnMut() -> bool) -> bool {
    ready()
}

#[derive(Default)]
pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().expect("nothing panics under a lock")
    }
}

pub(crate) struct Parker {
    woken: Mutex<bool>,
    changed: loom::sync::Condvar,
}

impl Parker {
    pub(super) fn for_this_thread() -> Self {
        Self { woken: Mutex::new(false), changed: loom::sync::Condvar::new() }
    }

    pub(crate) fn is_woken(&self) -> bool {
        false
    }

    pub(crate) fn park(&self, deadline: Deadline) {
        let mut woken = self.woken.lock();
        while !std::mem::take(&mut *woken) {
            match deadline.remaining() {
                Some(left) if left < SHORT => return CLOCK.set(now() + left),
                _ => woken = self.changed.wait(woken).expect("nothing panics under a lock"),
            }
        }
    }

    pub(crate) fn unpark(&self) {
        *self.woken.lock() = true;
        self.changed.notify_one();
    }
}
