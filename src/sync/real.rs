//! The primitives of a normal build.

use std::hint;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{MutexGuard, PoisonError};
pub(crate) use std::thread;
use std::time::{Duration, Instant};

pub(crate) use super::lock::{BriefGuard, BriefLock};
use super::{Deadline, Ordering};

/// The slots in a block of the queue.
pub(crate) const BLOCK_SLOTS: usize = 256;

/// Fewer tasks than this say nothing of their rate.
pub(crate) const FEWEST_TO_JUDGE: u64 = 32;

/// Declares a thread-local whose initial value is a constant.
macro_rules! local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        std::thread_local!($(#[$doc])* static $name: $type = const { $value });
    };
}
pub(crate) use local;

pub(crate) fn now() -> Instant {
    Instant::now()
}

/// Whether the thread's main function has returned. Its thread-locals may still be dropping.
pub(crate) fn has_returned(thread: &thread::JoinHandle<()>) -> bool {
    thread.is_finished()
}

/// Polls `ready`, once every `gap`, for up to `budget`.
pub(crate) fn spin(budget: Duration, gap: Duration, mut ready: impl FnMut() -> bool) -> bool {
    let start = now();
    let mut next = gap;
    loop {
        hint::spin_loop();
        let spent = start.elapsed();
        if spent >= next {
            if ready() {
                return true;
            }
            if spent >= budget {
                return false;
            }
            next = spent + gap;
        }
    }
}

/// Keeps the core for `time`, and touches no shared memory.
pub(crate) fn pause(time: Duration) {
    spin(time, time, || true);
}

/// How many tries at a lock are followed by a spin, and not by a sleep.
pub(super) const LOCK_SPINS: u32 = 8;

/// Waits before another try at a lock: a few microseconds of spinning in all, and then sleeps.
///
/// It never yields, which would give a whole time slice to any busy process.
pub(super) fn back_off(failures: u32) {
    match failures.checked_sub(LOCK_SPINS) {
        None => (0..1 << failures).for_each(|_| hint::spin_loop()),
        Some(sleeps) => thread::sleep(Duration::from_micros(20 * u64::from(sleeps.min(50)) + 1)),
    }
}

/// std's mutex without poisoning, since the crate's own code does not panic under one.
#[derive(Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// std's `UnsafeCell` with the interface of loom's.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with<R>(&self, f: impl FnOnce(*const T) -> R) -> R {
        f(self.0.get())
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, f: impl FnOnce(*mut T) -> R) -> R {
        f(self.0.get())
    }
}

/// Puts one thread to sleep until another wakes it. A wake-up that comes first is kept.
pub(crate) struct Parker {
    /// Separate from std's token, which a task may take or leave behind.
    woken: AtomicBool,
    thread: thread::Thread,
}

impl Parker {
    pub(super) fn for_this_thread() -> Self {
        Self { woken: AtomicBool::new(false), thread: thread::current() }
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.woken.load(Ordering::Relaxed)
    }

    pub(crate) fn park(&self, deadline: Deadline) {
        while !self.woken.swap(false, Ordering::Acquire) {
            match deadline.remaining() {
                None => thread::park(),
                Some(Duration::ZERO) => return,
                Some(left) => thread::park_timeout(left),
            }
        }
    }

    pub(crate) fn unpark(&self) {
        self.woken.swap(true, Ordering::Release);
        self.thread.unpark();
    }
}
