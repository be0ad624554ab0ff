//! The primitives of a build that loom checks.

use std::cell::Cell;
use std::env;
use std::ops::Deref;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use loom::alloc::Track;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::MutexGuard;
pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU64};
pub(crate) use loom::thread;

/// Small, so that a model of a few tasks links, recycles and compacts segments.
pub(crate) const SEGMENT_SIZE: usize = 2;

/// Small, so that a model of a few tasks has a searcher that takes a short sleep.
pub(crate) const MIN_SAMPLE: u64 = 1;

/// Loom has no time. A wait shorter than this times out unless its wake-up has come, and a longer
/// one never does. Loom may hold a thread back before it waits, so a timeout races with the rest.
const SHORT: Duration = Duration::from_secs(1);

macro_rules! local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        loom::thread_local!($(#[$doc])* static $name: $type = $value);
    };
}
pub(crate) use local;

std::thread_local! {
    /// Loom runs all of a model's threads on one real thread, so they share this clock.
    static CLOCK: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn nanos_now() -> u64 {
    CLOCK.get()
}

/// Loom cannot tell, so retired threads are joined only at termination.
pub(crate) fn has_returned(_: &thread::JoinHandle<()>) -> bool {
    false
}

pub(crate) fn spin_for(_: Duration) {}

pub(crate) fn spin_until(_: Duration, _: Duration, mut ready: impl FnMut() -> bool) -> bool {
    ready()
}

pub(crate) fn sleep_briefly(time: Duration) {
    CLOCK.set(nanos_now() + time.as_nanos() as u64);
}

/// Counts the references to a task. Loom reports a leak of it, and any use that may
/// come after it is freed.
pub(crate) struct AtomicUsize(Track<loom::sync::atomic::AtomicUsize>);

impl AtomicUsize {
    pub(crate) fn new(value: usize) -> Self {
        Self(Track::new(value.into()))
    }

    /// Trying each stale value multiplies a model's executions, so that has a pass of its own.
    /// Otherwise it reads the newest, by an exchange that fails, and acquires only what `order` says.
    #[track_caller]
    pub(crate) fn load(&self, order: Ordering) -> usize {
        static STALE: LazyLock<bool> = LazyLock::new(|| env::var_os("LOOM_STALE").is_some());
        if *STALE {
            return (**self).load(order);
        }
        self.compare_exchange(usize::MAX, 0, order, order).expect_err("no count gets that high")
    }

    /// As loom's, which would call its own `load`.
    #[track_caller]
    pub(crate) fn fetch_update(
        &self,
        set: Ordering,
        fetch: Ordering,
        mut change: impl FnMut(usize) -> Option<usize>,
    ) -> Result<usize, usize> {
        let mut seen = self.load(fetch);
        loop {
            match self.compare_exchange(seen, change(seen).ok_or(seen)?, set, fetch) {
                Ok(old) => return Ok(old),
                Err(newer) => seen = newer,
            }
        }
    }
}

impl Deref for AtomicUsize {
    type Target = loom::sync::atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        self.0.get_ref()
    }
}

impl Drop for AtomicUsize {
    fn drop(&mut self) {
        self.0.get_mut().with_mut(|_| ());
    }
}

pub(crate) struct Mutex<T> {
    inner: loom::sync::Mutex<T>,
    /// Every queue and pool has a lock, so loom reports any of them that leaks.
    _allocation: Track<()>,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { inner: loom::sync::Mutex::new(value), _allocation: Track::new(()) }
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.inner.try_lock().ok()
    }

    #[track_caller]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.inner.lock().expect("nothing panics under a lock")
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

/// Not built on loom's `park`, whose `unpark` also wakes a thread that waits for a lock.
pub(crate) struct Parker {
    state: Mutex<ParkState>,
    changed: loom::sync::Condvar,
}

#[derive(PartialEq)]
enum ParkState {
    Awake,
    Asleep,
    Woken,
}

impl Parker {
    pub(crate) fn for_this_thread() -> Self {
        Self { state: Mutex::new(ParkState::Awake), changed: loom::sync::Condvar::new() }
    }

    pub(crate) fn is_woken(&self) -> bool {
        false
    }

    #[track_caller]
    pub(crate) fn park(&self, time_left: impl Fn() -> Option<Duration>) -> bool {
        let mut state = self.state.lock();
        while *state != ParkState::Woken {
            if let Some(left) = time_left().filter(|&left| left < SHORT) {
                CLOCK.set(nanos_now() + left.as_nanos() as u64);
                break;
            }
            *state = ParkState::Asleep;
            state = self.changed.wait(state).expect("nothing panics under a lock");
        }
        std::mem::replace(&mut *state, ParkState::Awake) == ParkState::Woken
    }

    pub(crate) fn unpark(&self) {
        let was = std::mem::replace(&mut *self.state.lock(), ParkState::Woken);
        if was == ParkState::Asleep {
            self.changed.notify_one();
        }
    }
}
