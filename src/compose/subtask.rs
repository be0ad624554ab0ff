//! What a task starts through a scope, a map, a group or `invoke_*` is part of that task.

use crate::pool::SharedPool;
use crate::sync::Arc;
use crate::task::{BoxedOptions, Signal, current};

/// The options of a task that is started from here and now. Inside a task, they make it a subtask.
#[inline]
pub(super) fn options(pool: &SharedPool) -> BoxedOptions {
    options_with_parent(pool, current::signal())
}

#[inline]
pub(super) fn options_with_parent(pool: &SharedPool, parent: Option<Arc<Signal>>) -> BoxedOptions {
    let mut options = pool.capture(None);
    if parent.is_some() {
        options.get_or_insert_default().parent = parent;
    }
    options
}
