//! A mutex for sections of a few nanoseconds, which is released with a plain store.
//!
//! A lock that wakes its waiters must release with an atomic read-modify-write, which waits for every
//! store of the section to reach the cache. That was most of the cost of a submit. Here nobody is
//! woken: a waiter spins briefly, and if the holder seems to be off its core, sleeps and looks again.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::Ordering::{Acquire, Relaxed, Release};
use super::{AtomicBool, Mutex, UnsafeCell, imp};

#[repr(C)]
pub(crate) struct BriefLock<T> {
    locked: AtomicBool,
    value: UnsafeCell<T>,
    /// Held by the one waiter that polls. A thousand that all did would keep the holder off its core.
    polling: Mutex<()>,
}

// SAFETY: only the one guard reaches the value, so it is passed between threads and never shared.
unsafe impl<T: Send> Sync for BriefLock<T> {}

impl<T> BriefLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
            polling: Mutex::new(()),
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<BriefGuard<'_, T>> {
        let free = !self.locked.swap(true, Acquire);
        free.then(|| BriefGuard { lock: self, value: PhantomData })
    }

    #[inline]
    pub(crate) fn lock(&self) -> BriefGuard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.wait())
    }

    #[cold]
    fn wait(&self) -> BriefGuard<'_, T> {
        let (mut failures, mut _polling) = (0, None);
        loop {
            if failures == imp::LOCK_SPINS {
                _polling = Some(self.polling.lock());
            }
            if !self.locked.load(Relaxed)
                && let Some(guard) = self.try_lock()
            {
                return guard;
            }
            imp::back_off(failures);
            failures = failures.saturating_add(1);
        }
    }
}

impl<T: Default> Default for BriefLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct BriefGuard<'a, T> {
    lock: &'a BriefLock<T>,
    /// It is `Sync` only if `T` is.
    value: PhantomData<&'a mut T>,
}

impl<T> Deref for BriefGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard set `locked`, and acquired all that the last one did.
        self.lock.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for BriefGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and the guard is borrowed mutably.
        self.lock.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for BriefGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.lock.locked.store(false, Release);
    }
}
