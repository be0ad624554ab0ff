//! `Pool::auto` and `max_wait` in the ordinary incidents of a server, on real threads.
//!
//! These tasks sleep, and what the pool decides depends on having its CPUs. So they are a program of their own,
//! which runs beside no other test.

#![cfg(not(ebbpool_loom))]

mod shedding;
mod stalls;
#[path = "../support/mod.rs"]
mod support;
