//! Borrowed data, iterators and async, through the public API: one module a topic.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

mod futures;
mod group;
mod map;
mod on_done;
mod runtimes;
mod scope;
