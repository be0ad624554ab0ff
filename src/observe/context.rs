//! Carrying thread-local context from a submitter to its task.

use std::mem::needs_drop;
use std::ops::Deref;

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
    // Each task refers to `restore`, and counting those references would cost more than all the rest.
    // Usually it captures nothing, and then leaking it leaks nothing.
    if size_of::<R>() == 0 && !needs_drop::<R>() {
        with_shared(capture, &*Box::leak(Box::new(restore)))
    } else {
        with_shared(capture, Arc::new(restore))
    }
}

fn with_shared<C, G, R>(capture: impl Fn() -> C + Send + Sync + 'static, restore: R) -> Capture
where
    C: Send + 'static,
    R: Deref<Target: Fn(&C) -> G> + Clone + Send + Sync + 'static,
{
    Box::new(move |contexts| {
        if let Some(value) = catch_panic(&capture) {
            contexts.push(Captured { value, restore: restore.clone() });
        }
    })
}

struct Captured<C, R> {
    value: C,
    restore: R,
}

impl<C, G, R> Context for Captured<C, R>
where
    C: Send + 'static,
    R: Deref<Target: Fn(&C) -> G> + Send + 'static,
{
    fn around(&mut self, _: &RunInfo<'_>, run: &mut dyn FnMut()) {
        with_guard(|| (self.restore)(&self.value), run);
    }
}
