//! The events that the `tracing` feature emits. Without it they compile to nothing.

/// Emits an event for a pool, if it has a label.
///
/// A subscriber is user code, so this must not be used under a lock.
macro_rules! event {
    ($level:ident, $pool:expr, $message:literal $(, $field:ident = $value:expr)* $(,)?) => {{
        #[cfg(feature = "tracing")]
        $crate::sync::contain(|| {
            if let Some(pool) = $pool.as_deref() {
                tracing::event!(target: "ebbpool", tracing::Level::$level, pool, $($field = $value,)* $message);
            }
        });
        #[cfg(not(feature = "tracing"))]
        let _ = || { _ = (&$pool, $(&$value,)*) };
    }};
}
pub(crate) use event;
