//! Tasks that take turns: those of one key, or of one limited group.

use std::num::NonZeroU8;
use std::sync::atomic::{AtomicU64, Ordering};

/// The tasks of one lane start in order, and at most `width` of them run at once.
///
/// A lane is only an identifier. The queue keeps the state of each lane that has a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Lane {
    number: u64,
    /// Lanes of different kinds are different, even if their numbers are equal.
    kind: NonZeroU8,
    width: u32,
}

impl Lane {
    /// A lane that differs from every other. Later ones compare greater.
    pub(crate) fn unique(width: usize) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let width = u32::try_from(width).unwrap_or(u32::MAX);
        Self { number: NEXT.fetch_add(1, Ordering::Relaxed), kind: NonZeroU8::MAX, width }
    }

    /// The lane of width 1 that has this kind and this number. Kinds count from 0.
    #[inline]
    pub(crate) fn numbered(kind: u8, number: u64) -> Self {
        Self { number, kind: NonZeroU8::MIN.saturating_add(kind), width: 1 }
    }

    pub(crate) fn width(self) -> usize {
        self.width as usize
    }
}
