//! The features that are built on the core, through the public API.
//!
//! They are a program of their own so that it compiles beside `behaviour`, on another core.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod compose;
mod schedule;
mod server;
