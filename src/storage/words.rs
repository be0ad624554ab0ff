//! Three words that own a value of any type: the value itself if it fits, or else a pointer to it.

use std::mem::MaybeUninit;

use super::cached_box::CachedBox;

pub(super) type Word = MaybeUninit<u64>;

/// It does not know the value's type, so its owner must remember that, and must drop the value.
///
/// These are three fields and not an array, so that the compiler keeps them in registers.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Words(pub(super) Word, pub(super) Word, pub(super) Word);

const fn fits<V>() -> bool {
    size_of::<V>() <= size_of::<Words>() && align_of::<V>() <= align_of::<Words>()
}

impl Words {
    #[inline]
    pub(super) fn new<V>(value: V) -> Self {
        let mut words = Self(Word::uninit(), Word::uninit(), Word::uninit());
        let target = &raw mut words;
        // SAFETY: the words are large and aligned enough for a `V` that fits, and for a pointer.
        unsafe {
            if fits::<V>() {
                target.cast::<V>().write(value);
            } else {
                target.cast::<CachedBox<V>>().write(CachedBox::new(value));
            }
        }
        words
    }

    /// # Safety
    /// The words came from `new::<V>`, and neither they nor a copy of them is used again.
    #[inline]
    pub(super) unsafe fn into_inner<V>(self) -> V {
        let source = &raw const self;
        // SAFETY: this reads the type that `new` wrote, and the caller gives up the value.
        unsafe {
            if fits::<V>() {
                source.cast::<V>().read()
            } else {
                source.cast::<CachedBox<V>>().read().into_inner()
            }
        }
    }
}
