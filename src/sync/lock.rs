//! A mutex for sections of a few nanoseconds, which is released with a plain store.
//!
//! A lock that wakes its waiters must release with an atomic read-modify-write, which waits for every
//! store of the section to reach the cache. That was most of the cost of a submit. Here nobody is
//! woken: a waiter spins briefly, and if the holder seems to be off its core, sleeps and looks again.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, UnsafeCell, imp};

#[repr(C)]
pub(crate) struct Mutex<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: only the one guard reaches the value, so it is passed between threads and never shared.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { locked: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let free = !self.locked.swap(true, Acquire);
        free.then(|| MutexGuard { mutex: self, value: PhantomData })
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.wait())
    }

    #[cold]
    fn wait(&self) -> MutexGuard<'_, T> {
        let mut failures = 0;
        loop {
            imp::back_off(failures);
            if !self.locked.load(Relaxed)
                && let Some(guard) = self.try_lock()
            {
                return guard;
            }
            failures = failures.saturating_add(1);
        }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// It is `Sync` only if `T` is.
    value: PhantomData<&'a mut T>,
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard set `locked`, and acquired all that the last one did.
        self.mutex.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and the guard is borrowed mutably.
        self.mutex.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.mutex.locked.store(false, Release);
    }
}
