//! A task apart from any pool: its closure, its result, who waits for it, and its cancel signal.

#[allow(unsafe_code)]
mod cell;
#[allow(unsafe_code)]
mod current;
mod extras;
mod handle;
mod header;
mod job;
mod lane;
mod listeners;
#[allow(unsafe_code)]
mod offer;
mod outcome;
#[allow(unsafe_code)]
mod packed;
mod priority;
mod reach;
mod signal;
#[allow(unsafe_code)]
mod stow;

pub(crate) use cell::Task;
pub(crate) use current::Stop;
pub(crate) use extras::{Extras, Wrap};
pub use handle::TaskHandle;
pub(crate) use header::{Address, Help, Home};
pub use job::Job;
pub(crate) use job::Observer;
pub(crate) use lane::{Lane, LaneId};
pub(crate) use offer::{Offer, Slot};
pub(crate) use outcome::{Aftermath, Fate, Outcome};
pub use priority::Priority;
pub use reach::CancelOutcome;
pub use signal::{CancelGuard, is_cancelled, on_cancel, sleep};
pub(crate) use stow::Stowage;
