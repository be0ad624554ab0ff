//! The primitives of a normal build.

use std::hint;
pub(crate) use std::sync::MutexGuard;
use std::sync::atomic::Ordering;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, PoisonError};
pub(crate) use std::thread;
use std::time::{Duration, Instant};

/// How many jobs fit in one segment of the queue.
pub(crate) const SEGMENT_SIZE: usize = 128;

/// How many tasks must end before a worker estimates how long they take.
pub(crate) const MIN_SAMPLE: u64 = 32;

/// Declares a thread-local whose initial value is a constant.
macro_rules! local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $value:expr;) => {
        std::thread_local!($(#[$doc])* static $name: $type = const { $value });
    };
}
pub(crate) use local;

/// Nanoseconds since the first call.
#[inline]
pub(super) fn nanos_now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// Whether the thread's main function has returned. Its thread-locals may still be dropping.
pub(crate) fn has_returned(thread: &thread::JoinHandle<()>) -> bool {
    thread.is_finished()
}

/// Calls `ready` once every `gap`, for up to `limit`. It returns whether `ready` became true.
pub(crate) fn spin_until(limit: Duration, gap: Duration, mut ready: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    let mut next = gap;
    loop {
        hint::spin_loop();
        let spent = start.elapsed();
        if spent >= next {
            if ready() {
                return true;
            }
            if spent >= limit {
                return false;
            }
            next = spent + gap;
        }
    }
}

/// Spins for `time`, and touches no shared memory.
pub(crate) fn spin_for(time: Duration) {
    spin_until(time, time, || true);
}

/// Sleeps for a time of under a millisecond. Unlike a timed wait, this is short on Windows too, where
/// std uses a high-resolution timer for it.
pub(crate) fn sleep_briefly(time: Duration) {
    thread::sleep(time);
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

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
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
    pub(crate) fn for_this_thread() -> Self {
        Self { woken: AtomicBool::new(false), thread: thread::current() }
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.woken.load(Ordering::Relaxed)
    }

    /// Sleeps until it is woken, or until `time_left` says zero. `None` means no limit. It returns
    /// whether it was woken.
    pub(crate) fn park(&self, time_left: impl Fn() -> Option<Duration>) -> bool {
        while !self.woken.swap(false, Ordering::Acquire) {
            match time_left() {
                None => thread::park(),
                Some(Duration::ZERO) => return false,
                Some(left) => thread::park_timeout(left),
            }
        }
        true
    }

    pub(crate) fn unpark(&self) {
        self.woken.swap(true, Ordering::Release);
        self.thread.unpark();
    }
}
