//! Tasks that many tests use.
//!
//! Each closure has a type of its own, so the whole submit is compiled again for it. For one of these
//! tasks it is compiled once.

use super::planned_panic;

pub fn do_nothing() {}

pub fn returning<T: Copy>(value: T) -> impl Fn() -> T + Copy {
    move || value
}

/// A task that ends in [`planned_panic`].
pub fn panicking<T>(what: &'static str) -> impl Fn() -> T + Copy {
    move || planned_panic(what)
}
