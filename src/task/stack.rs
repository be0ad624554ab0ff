//! Telling how much of its stack a thread has used.

use std::hint::black_box;

/// A point on this thread's stack, and how far beyond it the thread should go.
#[derive(Clone, Copy)]
pub(crate) struct StackLimit {
    start: usize,
    bytes: usize,
}

impl StackLimit {
    pub(crate) fn from_here(bytes: usize) -> Self {
        Self { start: position(), bytes }
    }

    /// Call it on the thread that made the limit.
    pub(crate) fn is_reached(self) -> bool {
        position().abs_diff(self.start) > self.bytes
    }
}

/// The address of a local variable.
#[inline(never)]
fn position() -> usize {
    let local = 0_u8;
    black_box(&raw const local).addr()
}
