//! Waiting, and waking those who wait.
//!
//! Every wait in the crate works the same way. The [`Waiter`] checks its condition under a lock. If
//! the condition is false, it leaves a copy of itself under that same lock, and sleeps. Whoever makes
//! the condition true finds the copy, and moves it to a [`Deferred`], which wakes it after the unlock.

mod deferred;
mod list;
mod reports;
mod waiter;

pub(crate) use deferred::{Deferred, Stage};
pub(crate) use list::WaitList;
pub(crate) use reports::Reports;
pub(crate) use waiter::{Waiter, block_on, current_parker};
