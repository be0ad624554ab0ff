//! What `auto_size` and `max_wait` decide. This code sees the pool only through a [`Tick`] every 5 ms, reads
//! no clock and takes no lock. So the package `simulation` can run it in virtual time.
//!
//! `docs/sizing.md` explains the rules. Times are in seconds.

mod controller;
mod demand;
mod evidence;
mod outage;
mod reason;
mod sample;
mod search;
mod stall;
mod wait_limit;

pub(crate) use controller::Controller;
pub use reason::SizingReason;
pub(crate) use sample::Tick;
pub(crate) use wait_limit::WaitLimit;
