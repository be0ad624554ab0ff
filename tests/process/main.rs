//! Tests that watch the whole process: its allocator, its threads and who is asleep.
//!
//! Each runs in a child process of its own, so they can run side by side.

#![cfg(not(ebbpool_loom))]

mod after_bursts;
mod allocator;
#[cfg(target_os = "linux")]
mod fairness;
mod memory;
#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod threads;
#[cfg(target_os = "linux")]
mod wake_ups;
