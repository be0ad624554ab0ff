//! Tests that watch the whole process: its allocator, its threads and who is asleep.

#![cfg(not(ebbpool_loom))]

mod allocator;
#[cfg(target_os = "linux")]
mod fairness;
mod memory;
#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod threads;

use std::sync::{Mutex, PoisonError};

/// Runs a test's body under the watchdog, while no other test runs.
#[track_caller]
fn alone(body: impl FnOnce() + Send + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    support::watched(body);
}
