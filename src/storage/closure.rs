//! A `Box<dyn FnOnce() + Send>` that needs no allocation for a closure of up to 24 bytes.

use std::mem::ManuallyDrop;

use super::words::{Word, Words};
use crate::sync::drop_guarded;

/// Invariant: `words` own a closure of the type that `vtable` was made for.
///
/// A panic in the closure's destructor is caught.
pub(crate) struct Closure {
    vtable: &'static VTable,
    words: Words,
}

/// Both functions consume the value. The words go by value, in registers, which is measurably
/// faster than reading them back from memory just after they were written.
struct VTable {
    call: unsafe fn(Word, Word, Word),
    drop: unsafe fn(Word, Word, Word),
}

/// # Safety
/// As for [`Words::into_inner`].
unsafe fn call<F: FnOnce()>(a: Word, b: Word, c: Word) {
    // SAFETY: the caller's promise.
    unsafe { Words(a, b, c).into_inner::<F>()() }
}

/// # Safety
/// As for [`Words::into_inner`].
unsafe fn drop_value<V>(a: Word, b: Word, c: Word) {
    // SAFETY: the caller's promise.
    drop_guarded(unsafe { Words(a, b, c).into_inner::<V>() });
}

impl Closure {
    /// The result is `Send` because `F` is. It is `Sync` because `&Closure` gives no access to `F`.
    #[inline(always)]
    pub(crate) fn new<F: FnOnce() + Send + 'static>(f: F) -> Self {
        let vtable = const { &VTable { call: call::<F>, drop: drop_value::<F> } };
        Self { vtable, words: Words::new(f) }
    }

    #[inline(always)]
    pub(crate) fn call(self) {
        let Self { vtable, words: Words(a, b, c) } = *ManuallyDrop::new(self);
        // SAFETY: the invariant, and the destructor will not run.
        unsafe { (vtable.call)(a, b, c) }
    }
}

impl Drop for Closure {
    #[inline]
    fn drop(&mut self) {
        let Words(a, b, c) = self.words;
        // SAFETY: the invariant, and whatever else takes the value skips this destructor.
        unsafe { (self.vtable.drop)(a, b, c) }
    }
}
