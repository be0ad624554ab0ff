//! Carrying thread-local context from a submitter to its task.

use crate::sync::{Arc, catch_panic};
use crate::task::{Context, Contexts, RunInfo, with_guard};

/// Runs on the submitter, and adds what it finds there to a task's contexts.
pub(crate) type Capture = Box<dyn Fn(&mut Contexts) + Send + Sync>;

/// Joins the two halves of [`Builder::context`](crate::Builder::context).
pub(crate) fn capture<C, G, R>(
    capture: impl Fn() -> C + Send + Sync + 'static,
    restore: R,
) -> Capture
where
    C: Send + 'static,
    R: Fn(&C) -> G + Send + Sync + 'static,
{
    let restore = Arc::new(restore);
    Box::new(move |contexts| {
        if let Some(value) = catch_panic(&capture) {
            contexts.push(Captured { value, restore: Arc::clone(&restore) });
        }
    })
}

struct Captured<C, R> {
    value: C,
    restore: Arc<R>,
}

impl<C, G, R> Context for Captured<C, R>
where
    C: Send + 'static,
    R: Fn(&C) -> G + Send + Sync + 'static,
{
    fn around(&mut self, _: &RunInfo<'_>, run: &mut dyn FnMut()) {
        with_guard(|| (self.restore)(&self.value), run);
    }
}
