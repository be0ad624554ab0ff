//! Panics that a test causes on purpose, kept out of its output.

use std::any::Any;
use std::panic;
use std::sync::{Mutex, Once};

const PREFIX: &str = "planned: ";

static REPORTED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Panics with the message `planned: {what}`.
pub fn planned_panic<T>(what: &str) -> T {
    panic!("{PREFIX}{what}")
}

/// The text of a panic's payload, or "" if it has none.
pub fn message(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| payload.downcast_ref().cloned()).unwrap_or_default()
}

/// How many times the process's panic hook has seen `planned_panic(what)`.
pub fn times_reported(what: &str) -> usize {
    let reported = REPORTED.lock().unwrap();
    reported.iter().filter(|seen| *seen == what).count()
}

pub(super) fn silence_planned_panics() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| match message(info.payload()).strip_prefix(PREFIX) {
            Some(what) => REPORTED.lock().unwrap().push(what.to_owned()),
            None => print(info),
        }));
    });
}

/// The message of the panic that `call` must end in.
#[track_caller]
pub fn panic_of<T>(call: impl FnOnce() -> T) -> String {
    let ending = panic::catch_unwind(panic::AssertUnwindSafe(call));
    message(&*ending.err().expect("the call did not panic"))
}
