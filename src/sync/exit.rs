//! Telling whether a thread can be joined with no wait for user code.

use std::cell::OnceCell;
use std::sync::{Arc, Weak};

use super::imp::{has_returned, local, thread};

local! {
    static ALIVE: OnceCell<Arc<()>> = OnceCell::new();
}

/// Sees when a thread's thread-locals have been destroyed. Their destructors may block for ever.
///
/// std destroys the newest first, so a thread-local that is made before the user's goes after
/// them. That order is not promised, and only the length of a join depends on it.
#[derive(Clone, Default)]
pub(crate) struct ThreadExit(Weak<()>);

impl ThreadExit {
    /// Call it before any user code can make a thread-local.
    pub(crate) fn of_this_thread() -> Self {
        let alive = ALIVE.try_with(|alive| Arc::downgrade(alive.get_or_init(Arc::default)));
        Self(alive.unwrap_or_default())
    }

    pub(crate) fn is_complete(&self, thread: &thread::JoinHandle<()>) -> bool {
        has_returned(thread) && self.0.strong_count() == 0
    }
}
