//! Runs the controller against a seeded model of a pool, a CPU and a server, in virtual time.
//!
//! The model has no cost for starting a thread or switching to one, and its ticks are never late.

mod events;
mod load;
mod measure;
mod pool;
mod random;
mod scenarios;
mod tests;
mod world;
