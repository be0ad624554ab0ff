//! The events that the `tracing` feature emits. Without it they compile to nothing.

/// Emits an event for a pool, if it has a label.
///
/// A subscriber is user code, so this must not be used under a lock.
macro_rules! event {
    ($level:ident, $pool:expr, $message:literal $(, $field:ident = $value:expr)* $(,)?) => {{
        #[cfg(feature = "tracing")]
        if let Some(pool) = $pool.as_deref() {
            $crate::events::unless_in_event(&|| {
                tracing::event!(target: "ebbpool", tracing::Level::$level, pool, $($field = $value,)* $message);
            });
        }
        #[cfg(not(feature = "tracing"))]
        let _ = || { _ = (&$pool, $(&$value,)*) };
    }};
}
pub(crate) use event;

/// A subscriber may submit a task for each event. If a refusal of that were an event too, it would never end.
#[cfg(feature = "tracing")]
pub(crate) fn unless_in_event(emit: &dyn Fn()) {
    thread_local!(static IS_IN_EVENT: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    if !IS_IN_EVENT.replace(true) {
        crate::sync::catch_panic(emit);
        IS_IN_EVENT.set(false);
    }
}

/// Runs `f`, which must not panic, outside the spans that this thread has entered.
///
/// A task that a worker runs while it waits is not part of the waiting task's span.
#[cfg(feature = "tracing")]
pub(crate) fn outside_spans(f: impl FnOnce()) {
    /// A bound for a subscriber whose `exit` does not change its current span.
    const MAX_DEPTH: usize = 1024;

    let mut exited = Vec::new();
    crate::sync::catch_panic(|| {
        while exited.len() < MAX_DEPTH {
            let span = tracing::Span::current();
            if span.with_subscriber(|(id, subscriber)| subscriber.exit(id)).is_none() {
                break;
            }
            exited.push(span);
        }
    });
    f();
    crate::sync::catch_panic(|| {
        for span in exited.into_iter().rev() {
            span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
        }
    });
}

#[cfg(not(feature = "tracing"))]
pub(crate) fn outside_spans(f: impl FnOnce()) {
    f();
}
