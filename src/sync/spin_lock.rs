//! A mutex for sections of a few nanoseconds, which is released with a plain store.
//!
//! A lock that wakes its waiters must release with an atomic read-modify-write, which waits for every
//! store of the section to reach the cache. That would be most of the cost of a submit. Here
//! nobody is woken. A waiter spins briefly. If the lock is still held, the holder has probably lost
//! its CPU, so the waiter sleeps and tries again.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::imp::{AtomicBool, LOCK_SPINS, Mutex, UnsafeCell, back_off};

#[repr(C)]
pub(crate) struct SpinLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
    /// Held by the one waiter that sleeps and tries again. The others block on it, since a thousand
    /// threads that kept waking would leave the holder no CPU.
    polling: Mutex<()>,
}

// SAFETY: only the one guard reaches the value, so it is passed between threads and never shared.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
            polling: Mutex::new(()),
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<SpinGuard<'_, T>> {
        let free = !self.locked.swap(true, Acquire);
        free.then(|| SpinGuard { lock: self, value: PhantomData })
    }

    #[inline]
    pub(crate) fn lock(&self) -> SpinGuard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.wait())
    }

    #[cold]
    fn wait(&self) -> SpinGuard<'_, T> {
        let (mut failures, mut _polling) = (0, None);
        loop {
            if failures == LOCK_SPINS {
                _polling = Some(self.polling.lock());
            }
            if !self.locked.load(Relaxed)
                && let Some(guard) = self.try_lock()
            {
                return guard;
            }
            back_off(failures);
            failures = failures.saturating_add(1);
        }
    }
}

impl<T: Default> Default for SpinLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct SpinGuard<'a, T> {
    lock: &'a SpinLock<T>,
    /// It is `Sync` only if `T` is.
    value: PhantomData<&'a mut T>,
}

impl<T> Deref for SpinGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard set `locked`, and acquired all that the last one did.
        self.lock.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for SpinGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and the guard is borrowed mutably.
        self.lock.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for SpinGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.lock.locked.store(false, Release);
    }
}
