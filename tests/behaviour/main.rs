//! The pool's behaviour, through its public API. It is one program, since that builds and runs faster than many.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod auto_size;
mod compose;
mod fates;
mod pool;
mod promises;
mod schedule;
mod server;
