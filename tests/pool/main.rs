//! The pool's behaviour, through its public API: one module a topic.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod admission;
mod blocking;
mod builder;
mod cancel;
mod dropping;
mod extremes;
mod factory;
mod handles;
mod hooks;
mod idle;
mod invoke;
mod jobs;
mod own_threads;
mod policies;
mod races;
mod shutdown;
mod sizing;
mod slow_starts;
mod stats;
mod types;
mod user_code;
