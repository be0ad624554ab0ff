//! Tasks that take turns: those of one key, or of one limited group.

use std::sync::atomic::{AtomicU64, Ordering};

/// The tasks of one lane start in order, and only a few of them run at once: its *width*.
///
/// A lane is only an identifier. The queue keeps the state of each lane that has a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Lane {
    /// It has a width of its own. That of every other kind is `max_running_per_key`.
    Limited { id: u64, width: u32 },
    /// A key that is an integer. Each type of integer has its own `kind`.
    Integer { kind: u8, number: u64 },
    /// A key that is text, by 96 bits of a keyed hash. Two texts that had the same would only take turns.
    Text { low: u64, high: u32 },
    /// A key of any other type.
    Key { id: u64 },
}

impl Lane {
    pub(crate) fn new_limited(width: usize) -> Self {
        Self::Limited { id: new_id(), width: u32::try_from(width).unwrap_or(u32::MAX) }
    }

    /// Later ones compare greater.
    pub(crate) fn new_key() -> Self {
        Self::Key { id: new_id() }
    }

    /// `None` for a key.
    pub(crate) fn own_width(self) -> Option<usize> {
        if let Self::Limited { width, .. } = self { Some(width as usize) } else { None }
    }
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
