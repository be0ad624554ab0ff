//! Everything that goes by the clock: delayed and periodic tasks, expiry and timeouts.
//!
//! The [`Timer`] holds a delayed job until it is due, and then gives it to the scheduler. One thread
//! does that, which starts with the first task that needs it. It runs no user code.

mod alarm;
mod callbacks;
mod deadlines;
mod delayed;
mod period;
mod periodic;
mod state;
mod thread;
mod timeout;

pub(crate) use delayed::DelayKind;
pub(crate) use period::Period;
pub(crate) use periodic::schedule;
pub(crate) use state::Timer;
pub(crate) use timeout::Timeout;
