//! The behaviour of the pool itself, through its public API.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod auto_size;
mod fates;
mod pool;
mod promises;
