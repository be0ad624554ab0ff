//! What the test binaries share: gates, condition waits, probes and a watchdog.

// Each binary uses its own part of this module.
#![allow(dead_code, unused_imports)]

mod cases;
mod child;
mod gate;
mod panics;
mod polling;
mod pools;
mod probes;
#[cfg(target_os = "linux")]
pub mod procfs;
mod tasks;
mod waiting;

pub use cases::*;
pub use child::*;
pub use gate::*;
pub use panics::*;
pub use polling::*;
pub use pools::*;
pub use probes::*;
pub use tasks::*;
pub use waiting::*;

/// The rounds of a long test: `release` in an optimised build, `debug` otherwise.
pub const fn rounds(debug: usize, release: usize) -> usize {
    if cfg!(debug_assertions) { debug } else { release }
}
