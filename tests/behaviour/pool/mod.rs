//! The rules of the core, and the ways in which other pools are known to fail.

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
