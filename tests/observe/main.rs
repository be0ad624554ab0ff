//! Seeing into a running pool and tuning it, through the public API: one module a topic.

#![cfg(not(ebbpool_loom))]

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "serde")]
mod apply;
#[cfg(feature = "serde")]
mod config;
mod context;
#[cfg(feature = "tracing")]
mod events;
#[cfg(feature = "metrics")]
mod metrics;
mod names;
#[cfg(feature = "serde")]
mod serialize;
mod slow;
mod snapshot;
#[cfg(feature = "tracing")]
mod spans;
#[cfg(feature = "timings")]
mod timings;
