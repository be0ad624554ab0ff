//! Room for closures that are too large for the queue's slots, cut from a chunk of the pool's.
//!
//! Allocating on one thread and freeing on another costs ten times what the rest of a task does.
//! Here that happens once for each chunk. Plain jobs leave their queue in order, so chunks free promptly.
//!
//! 1. A chunk's bytes are handed out once each, by its [`Cursor`].
//! 2. `claims` is at least the number of values in the chunk, plus one while the cursor is on it.
//!    The cursor takes all the claims that it could need at the start, so stowing needs no atomic.
//! 3. Whoever gives up the last claim frees the chunk.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

use crate::sync::{AtomicUsize, Ordering, UnsafeCell, discard};

const BYTES: usize = 8 * 1024;
const ALIGN: usize = 16;
/// A larger closure would waste too much of a chunk's end.
const LARGEST: usize = 512;

#[repr(C, align(16))]
struct Chunk {
    bytes: UnsafeCell<[MaybeUninit<u8>; BYTES]>,
    claims: AtomicUsize,
}

struct Cursor {
    chunk: NonNull<Chunk>,
    bytes: NonNull<u8>,
    used: usize,
    /// The claims that it has not handed out. No value is empty, so at least one is left.
    claims: usize,
}

// SAFETY: it touches only bytes that it has not handed out, and a claim may be given up on any thread.
unsafe impl Send for Cursor {}

/// Takes no memory until it is used.
#[derive(Default)]
pub(crate) struct Stowage(Option<Cursor>);

impl Stowage {
    #[inline]
    pub(super) fn stow<V>(&mut self, value: V) -> Stowed<V> {
        let (place, chunk) = self.0.get_or_insert_with(Cursor::new).cut();
        // SAFETY: rule 1, and the place has the size and the alignment of a `V`.
        unsafe { place.write(value) };
        Stowed { value: place, chunk, owns: PhantomData }
    }
}

/// # Safety
/// The caller has that many claims, and does not use them again.
#[inline]
unsafe fn give_up(chunk: NonNull<Chunk>, claims: usize) {
    // SAFETY: the claims keep the chunk alive until this write.
    if unsafe { &(*chunk.as_ptr()).claims }.fetch_sub(claims, Ordering::AcqRel) == claims {
        // SAFETY: rule 3. It came from a box.
        let chunk = unsafe { Box::from_raw(chunk.as_ptr()) };
        // Tells loom that freeing is a write.
        chunk.bytes.with_mut(|_| ());
    }
}

impl Cursor {
    #[cold]
    fn new() -> Self {
        let claims = BYTES + 1;
        let chunk = Chunk {
            bytes: UnsafeCell::new([MaybeUninit::uninit(); BYTES]),
            claims: AtomicUsize::new(claims),
        };
        let chunk = NonNull::from(Box::leak(Box::new(chunk)));
        // SAFETY: the chunk was just made, and nobody else has it.
        let bytes =
            unsafe { chunk.as_ref().bytes.with_mut(|bytes| NonNull::new_unchecked(bytes.cast())) };
        Self { chunk, bytes, used: 0, claims }
    }

    /// A place for a `V`, with one claim.
    #[inline]
    fn cut<V>(&mut self) -> (NonNull<V>, NonNull<Chunk>) {
        assert!(Stowed::<V>::SUITS);
        if self.used.next_multiple_of(align_of::<V>()) + size_of::<V>() > BYTES {
            *self = Self::new();
        }
        let start = self.used.next_multiple_of(align_of::<V>());
        self.used = start + size_of::<V>();
        self.claims -= 1;
        // SAFETY: the place ends within the chunk's bytes.
        (unsafe { self.bytes.add(start) }.cast(), self.chunk)
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: rule 2.
        unsafe { give_up(self.chunk, self.claims) }
    }
}

/// Owns a `V` in a chunk, and one claim on that chunk.
pub(super) struct Stowed<V> {
    value: NonNull<V>,
    chunk: NonNull<Chunk>,
    owns: PhantomData<V>,
}

// SAFETY: it is a box in all but its allocator, and a claim may be given up on any thread.
unsafe impl<V: Send> Send for Stowed<V> {}

impl<V> Stowed<V> {
    pub(super) const SUITS: bool =
        size_of::<V>() > 0 && size_of::<V>() <= LARGEST && align_of::<V>() <= ALIGN;

    #[inline]
    pub(super) fn into_inner(self) -> V {
        // SAFETY: `self` is not dropped.
        unsafe { ManuallyDrop::new(self).take() }
    }

    /// # Safety
    /// It is called once.
    #[inline]
    unsafe fn take(&mut self) -> V {
        // SAFETY: the claim keeps the chunk alive, and is given up only after the read.
        unsafe {
            let value = self.chunk.as_ref().bytes.with(|_| self.value.read());
            give_up(self.chunk, 1);
            value
        }
    }
}

impl<V> Drop for Stowed<V> {
    fn drop(&mut self) {
        // SAFETY: `into_inner`, the only other caller, forgets `self`.
        discard(unsafe { self.take() });
    }
}
