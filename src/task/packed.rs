//! Four words that hold any job: a table of functions, and the job itself if it fits in three.

use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop, MaybeUninit};

use super::job::Tracked;
use crate::sync::discard;

type Word = MaybeUninit<u64>;

/// Three fields and not an array, so that the compiler keeps them in registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Words(Word, Word, Word);

struct VTable {
    /// Consumes a closure by calling it. `None` means that the words hold a [`Tracked`].
    ///
    /// The words go by value: behind a pointer, each call would stall on store forwarding.
    call: Option<unsafe fn(Word, Word, Word)>,
    drop: unsafe fn(Word, Word, Word),
}

/// Invariant: `words` own one value, stored by `store::<V>` for the `V` that `vtable` was made for.
pub(super) struct Packed {
    vtable: &'static VTable,
    words: Words,
    /// Only `Send` values go in, and they need not be `Sync`.
    contents: PhantomData<Box<dyn Send>>,
}

/// A [`Packed`] that is known to hold a closure.
pub(super) struct Closure(Packed);

pub(super) enum Unpacked {
    Bare(Closure),
    Tracked(Tracked),
}

pub(super) const fn fits<V>() -> bool {
    size_of::<V>() <= size_of::<Words>() && align_of::<V>() <= align_of::<Words>()
}

#[inline]
fn store<V>(value: V) -> Words {
    let mut words = Words(Word::uninit(), Word::uninit(), Word::uninit());
    let place = &raw mut words;
    // SAFETY: the words are large and aligned enough for a `V` that fits, and for any thin pointer.
    unsafe {
        if fits::<V>() {
            place.cast::<V>().write(value);
        } else {
            place.cast::<Box<V>>().write(Box::new(value));
        }
    }
    words
}

/// # Safety
/// The words come from `store::<V>`, and are not loaded twice.
#[inline]
unsafe fn load<V>(words: Words) -> V {
    let place = &raw const words;
    // SAFETY: this reads the type that `store` wrote, and the caller gives up the value.
    unsafe { if fits::<V>() { place.cast::<V>().read() } else { *place.cast::<Box<V>>().read() } }
}

/// # Safety
/// As for [`load`].
unsafe fn call<F: FnOnce()>(a: Word, b: Word, c: Word) {
    // SAFETY: the caller's promise.
    unsafe { load::<F>(Words(a, b, c))() }
}

/// # Safety
/// As for [`load`].
unsafe fn drop_value<V>(a: Word, b: Word, c: Word) {
    // SAFETY: the caller's promise.
    discard(unsafe { load::<V>(Words(a, b, c)) });
}

impl Packed {
    #[inline]
    pub(super) fn bare<F: FnOnce() + Send + 'static>(f: F) -> Self {
        let vtable = const { &VTable { call: Some(call::<F>), drop: drop_value::<F> } };
        Self { vtable, words: store(f), contents: PhantomData }
    }

    #[inline]
    pub(super) fn tracked(tracked: Tracked) -> Self {
        const { assert!(fits::<Tracked>()) };
        let vtable = &VTable { call: None, drop: drop_value::<Tracked> };
        Self { vtable, words: store(tracked), contents: PhantomData }
    }

    #[inline]
    pub(super) fn as_tracked(&self) -> Option<&Tracked> {
        // SAFETY: with no `call`, the words hold a `Tracked`, in place since it fits.
        self.vtable.call.is_none().then(|| unsafe { &*(&raw const self.words).cast() })
    }

    #[inline]
    pub(super) fn unpack(self) -> Unpacked {
        if self.vtable.call.is_some() {
            return Unpacked::Bare(Closure(self));
        }
        // SAFETY: with no `call`, the words hold a `Tracked`. `self` is not dropped.
        Unpacked::Tracked(unsafe { load(ManuallyDrop::new(self).words) })
    }
}

impl Drop for Packed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the invariant. Whatever else loads the words forgets `self`.
        unsafe { (self.vtable.drop)(self.words.0, self.words.1, self.words.2) }
    }
}

impl Closure {
    #[inline]
    pub(super) fn call(self) {
        let Packed { vtable, words: Words(a, b, c), .. } = self.0;
        mem::forget(self);
        if let Some(call) = vtable.call {
            // SAFETY: the invariant, and `self` is forgotten.
            unsafe { call(a, b, c) }
        }
    }

    /// # Safety
    /// It was packed from an `F`.
    pub(super) unsafe fn into_inner<F>(self) -> F {
        // SAFETY: the caller knows the type, and `self` is not dropped.
        unsafe { load(ManuallyDrop::new(self).0.words) }
    }
}
