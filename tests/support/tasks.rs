//! Tasks whose work does not matter to the test.
//!
//! Each closure has a type of its own, so the whole submit is compiled again for it. For one of these
//! functions it is compiled once, however many tests use it.

pub fn do_nothing() {}

pub fn seven() -> i32 {
    7
}
