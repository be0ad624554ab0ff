//! `auto_size` and `max_wait` on real threads. The controller's choices are tested in virtual time, in
//! `src/sizing`.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod auto;
mod max_wait;
#[cfg(target_os = "linux")]
mod ticks;
