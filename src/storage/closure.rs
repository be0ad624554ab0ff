//! A `Box<dyn FnOnce() + Send>` that needs no allocation for a closure of up to 24 bytes.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use super::words::{Word, Words, fits};
use crate::sync::drop_guarded;

/// Invariant: `words` own a value of the type that `vtable` was made for. That is a closure, except
/// inside a [`ClosureOr`].
///
/// A panic in the closure's destructor is caught.
pub(crate) struct Closure {
    vtable: &'static VTable,
    words: Words,
}

/// Both functions consume the value. The words go by value, in registers, which is measurably
/// faster than reading them back from memory just after they were written.
struct VTable {
    /// `None` if the value is no closure.
    call: Option<unsafe fn(Word, Word, Word)>,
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
        let vtable = const { &VTable { call: Some(call::<F>), drop: drop_value::<F> } };
        Self { vtable, words: Words::new(f) }
    }

    #[inline(always)]
    pub(crate) fn call(self) {
        let Self { vtable, words: Words(a, b, c) } = *ManuallyDrop::new(self);
        if let Some(call) = vtable.call {
            // SAFETY: the invariant, and the destructor will not run.
            unsafe { call(a, b, c) }
        }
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

/// Either a closure or an `X` of up to 24 bytes, in four words.
///
/// An enum would be as small. But the compiler copies an enum through memory, and that stalls the CPU
/// for a third of the time of a submit. These four words stay in registers.
pub(crate) struct ClosureOr<X>(Closure, PhantomData<X>);

pub(crate) enum Unpacked<X> {
    Closure(Closure),
    Other(X),
}

impl<X> ClosureOr<X> {
    #[inline(always)]
    pub(crate) fn closure(closure: Closure) -> Self {
        Self(closure, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn other(value: X) -> Self {
        const { assert!(fits::<X>()) };
        let vtable = const { &VTable { call: None, drop: drop_value::<X> } };
        Self(Closure { vtable, words: Words::new(value) }, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn as_other(&self) -> Option<&X> {
        // SAFETY: with no `call`, the words hold an `X`. It is in place, since it fits.
        self.0.vtable.call.is_none().then(|| unsafe { &*(&raw const self.0.words).cast() })
    }

    #[inline(always)]
    pub(crate) fn as_other_mut(&mut self) -> Option<&mut X> {
        // SAFETY: as in `as_other`.
        self.0.vtable.call.is_none().then(|| unsafe { &mut *(&raw mut self.0.words).cast() })
    }

    #[inline(always)]
    pub(crate) fn unpack(self) -> Unpacked<X> {
        if self.0.vtable.call.is_some() {
            return Unpacked::Closure(self.0);
        }
        // SAFETY: with no `call`, the words hold an `X`. The destructor will not run.
        Unpacked::Other(unsafe { ManuallyDrop::new(self.0).words.into_inner() })
    }
}
