//! Running a task inside its submitter's `tracing` span.

use std::mem;

use tracing::Span;
use tracing::dispatcher::{self, DefaultGuard};

use crate::sync::catch_panic;
use crate::task::{Context, RunInfo, with_guard};

pub(super) struct SubmittersSpan {
    span: Span,
    /// Whether the span's subscriber is not the default on the pool's threads. `None` until it is known.
    is_scoped: Option<bool>,
}

/// The submitter's span, if it is in one.
#[inline]
pub(super) fn current() -> Option<SubmittersSpan> {
    let span = catch_panic(Span::current)?;
    (!span.is_disabled()).then_some(SubmittersSpan { span, is_scoped: None })
}

/// Whether the default subscriber does not know that `span` has been entered, and so is another one.
fn has_other_subscriber(span: &Span) -> bool {
    dispatcher::get_default(|default| {
        let current = default.current_span();
        (current.id().cloned(), current.metadata()) != (span.id(), span.metadata())
    })
}

/// Makes the span's subscriber this thread's default.
///
/// That is done only if it must be. While any thread has a default of its own, `tracing` takes a
/// slower path on every thread, and drops the events that are logged from inside another event.
fn set_subscriber(span: &Span) -> Option<DefaultGuard> {
    span.with_subscriber(|(_, subscriber)| dispatcher::set_default(subscriber))
}

impl Context for SubmittersSpan {
    fn around(&mut self, _: &RunInfo<'_>, run: &mut dyn FnMut()) {
        let Self { span, is_scoped } = self;
        let span = &*span;
        let enter = || {
            let entered = span.enter();
            let is_scoped = *is_scoped.insert(has_other_subscriber(span));
            (entered, is_scoped.then(|| set_subscriber(span)))
        };
        with_guard(enter, run);
    }
}

impl Drop for SubmittersSpan {
    fn drop(&mut self) {
        // A span that closes tells its parent so through the thread's default subscriber.
        let span = mem::replace(&mut self.span, Span::none());
        let is_scoped =
            self.is_scoped.unwrap_or_else(|| span.in_scope(|| has_other_subscriber(&span)));
        let _subscriber = is_scoped.then(|| set_subscriber(&span));
        drop(span);
    }
}
