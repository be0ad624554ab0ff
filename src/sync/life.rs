//! Telling whether joining a thread would wait for user code.

use std::cell::OnceCell;

use super::{Arc, Weak, has_returned, local, thread};

local! {
    static ALIVE: OnceCell<Arc<()>> = OnceCell::new();
}

/// Lasts until a thread's thread-locals have been destroyed.
///
/// std destroys them newest first, so one that is made before the user's goes after them. That
/// order is not promised, and only how long a join takes depends on it.
#[derive(Clone, Default)]
pub(crate) struct Life(Weak<()>);

impl Life {
    /// Call it before any user code can make a thread-local.
    pub(crate) fn begin() {
        drop(Self::of_this_thread());
    }

    pub(crate) fn of_this_thread() -> Self {
        Self(
            ALIVE
                .try_with(|alive| Arc::downgrade(alive.get_or_init(Arc::default)))
                .unwrap_or_default(),
        )
    }

    pub(crate) fn is_over(&self, thread: &thread::JoinHandle<()>) -> bool {
        has_returned(thread) && self.0.strong_count() == 0
    }
}
