//! The primitives of a normal build.

use std::hint;
pub(crate) use std::sync::MutexGuard;
use std::sync::atomic::Ordering;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{LazyLock, PoisonError};
pub(crate) use std::thread;
use std::time::{Duration, Instant};

use super::short_sleep::{self, SHORT, short_sleeps_work};

/// How many jobs fit in one segment of the queue.
pub(crate) const SEGMENT_SIZE: usize = 256;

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

/// How many tries at a lock are followed by a spin, and not by a sleep.
pub(super) const LOCK_SPINS: u32 = 8;

/// Waits before another try at a lock: a few microseconds of spinning in all, and then sleeps.
///
/// It yields only if it cannot sleep briefly, since a yield gives a whole time slice to any busy process.
pub(super) fn back_off(failures: u32) {
    let Some(sleeps) = failures.checked_sub(LOCK_SPINS) else {
        return (0..1 << failures).for_each(|_| hint::spin_loop());
    };
    // After 50 steps, which take 25 ms in all, a step is no short sleep any more.
    let time = SHORT.min(Duration::from_micros(20 * u64::from(sleeps) + 1));
    if time < SHORT && !short_sleeps_work() {
        short_sleep::yield_for(time, || false);
    } else {
        thread::sleep(time);
    }
}

/// Spins, and then sleeps, until `is_ready`. Use it only for a short step that another thread has begun.
pub(crate) fn back_off_until(is_ready: impl Fn() -> bool) {
    let mut failures = 0;
    while !is_ready() {
        back_off(failures);
        failures = failures.saturating_add(1);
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

    /// Sleeps until it is woken, or until `time_left` says zero. `None` means no limit.
    pub(crate) fn park(&self, time_left: impl Fn() -> Option<Duration>) {
        if short_sleep::needs_trial() {
            short_sleep::measure(nanos_now(), time_left(), || self.is_woken());
        }
        while !self.woken.swap(false, Ordering::Acquire) {
            match time_left() {
                None => thread::park(),
                Some(Duration::ZERO) => return,
                Some(left) => thread::park_timeout(left),
            }
        }
    }

    /// As [`Self::park`], for a short sleep that must not end much later than it should.
    pub(crate) fn park_briefly(&self, time_left: impl Fn() -> Option<Duration>) {
        if let Some(left) = time_left().filter(|&left| left < SHORT && !short_sleeps_work()) {
            short_sleep::yield_for(left, || self.is_woken());
        }
        self.park(time_left);
    }

    pub(crate) fn unpark(&self) {
        self.woken.swap(true, Ordering::Release);
        self.thread.unpark();
    }
}
