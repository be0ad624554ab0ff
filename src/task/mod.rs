//! A task apart from any pool: its closure, its options, its result and its cancel signal.
//!
//! Two types are central, and they have different owners:
//!
//! - A [`Job`] is the right to run a closure. It has one owner at a time: the submitter, the timer,
//!   the queue, and at last a worker. It carries the task's [`Options`].
//! - A [`Task`] is a shared reference to a *cell*, which holds a closure and later its result. The
//!   job, the handle and the timer can all refer to one cell. A task from `execute` usually has no
//!   cell, since nobody can wait for it or cancel it.

mod cancel;
mod cancel_on_drop;
#[allow(unsafe_code)]
mod cell;
mod context;
pub(crate) mod current;
mod deadlock;
mod handle;
mod header;
mod job;
mod join;
mod lane;
mod options;
mod owner;
mod priority;
mod run;
mod signal;
mod stack;

pub use cancel::{CancelGuard, is_cancelled, on_cancel, sleep};
pub use cancel_on_drop::CancelOnDrop;
pub(crate) use cell::{FollowUp, Runnable, Task};
pub(crate) use context::{Context, Contexts, RunInfo, with_guard};
pub(crate) use deadlock::{Goal, Progress, WaitForRoom, block_on_pool};
pub use handle::TaskHandle;
pub(crate) use header::{OwnerId, PoolId, WhenDone};
pub use job::Job;
pub(crate) use join::{help_with_all, spin_briefly};
pub(crate) use lane::Lane;
pub(crate) use options::{Arrival, BoxedOptions, Name, Options};
pub use owner::CancelOutcome;
pub(crate) use owner::{Help, Joiner, Owner, Registration, WaitingFor};
pub use priority::Priority;
pub(crate) use run::{Finished, Observer, Status};
pub(crate) use signal::Signal;
pub(crate) use stack::StackLimit;
