//! A `Box` whose memory comes from the [`cache`].

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::cache;

/// Invariant: the pointer came from the cache with the layout of a `T`, and owns one `T`.
pub(crate) struct CachedBox<T>(NonNull<T>, PhantomData<T>);

// SAFETY: it owns its value as a `Box` does, and the cache takes memory back on any thread.
unsafe impl<T: Send> Send for CachedBox<T> {}
// SAFETY: a shared box gives only a shared reference to its value.
unsafe impl<T: Sync> Sync for CachedBox<T> {}

impl<T> CachedBox<T> {
    /// The cache has no allocations of size zero.
    const LAYOUT: Layout = match size_of::<T>() {
        0 => Layout::new::<(T, u8)>(),
        _ => Layout::new::<T>(),
    };

    #[inline(always)]
    pub(crate) fn new(value: T) -> Self {
        let pointer = cache::allocate(Self::LAYOUT).cast::<T>();
        // SAFETY: the memory is unused, and has the size and the alignment of a `T`.
        unsafe { pointer.write(value) };
        Self(pointer, PhantomData)
    }

    #[inline]
    pub(crate) fn into_inner(self) -> T {
        let pointer = self.into_raw();
        // SAFETY: the invariant. The box is gone, so nothing reads or frees the value again.
        unsafe {
            let value = pointer.read();
            cache::free(pointer.cast(), Self::LAYOUT);
            value
        }
    }

    #[inline]
    pub(crate) fn into_raw(self) -> NonNull<T> {
        ManuallyDrop::new(self).0
    }

    /// # Safety
    /// The pointer came from [`Self::into_raw`], and is not used again.
    #[inline]
    pub(crate) unsafe fn from_raw(pointer: NonNull<T>) -> Self {
        Self(pointer, PhantomData)
    }
}

impl<T: Default> Default for CachedBox<T> {
    #[inline]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for CachedBox<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the invariant.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for CachedBox<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the invariant, and the box is borrowed mutably.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for CachedBox<T> {
    /// If the value's destructor panics, the memory leaks. Callers guard the destructors of users.
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the invariant, and the box is not used again.
        unsafe {
            self.0.drop_in_place();
            cache::free(self.0.cast(), Self::LAYOUT);
        }
    }
}
