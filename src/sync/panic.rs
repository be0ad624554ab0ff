//! Calling user code so that its panic cannot unwind through the pool.
//!
//! The generic functions here are compiled again for each closure that a program submits. So they are
//! kept small: that shortens the builds of all users.

use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs user code, and gives `None` if it panics. The process's panic hook has shown the panic.
#[inline]
pub(crate) fn catch_panic<R>(f: impl FnOnce() -> R) -> Option<R> {
    match catch_unwind(AssertUnwindSafe(f)) {
        Ok(value) => Some(value),
        Err(payload) => {
            drop_panic_payload(payload);
            None
        }
    }
}

/// Drops a value whose destructor is user code.
#[inline]
pub(crate) fn drop_guarded<T>(value: T) {
    // For a type with no destructor, this leaves nothing to compile.
    if const { mem::needs_drop::<T>() } {
        catch_panic(|| drop(value));
    }
}

/// Dropping a payload may panic with another payload, and so on without end. So two payloads are
/// dropped, and a third is leaked.
#[cold]
fn drop_panic_payload(payload: Box<dyn Any + Send>) {
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        mem::forget(catch_unwind(AssertUnwindSafe(|| drop(second))));
    }
}
