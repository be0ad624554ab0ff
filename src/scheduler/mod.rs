//! The pool itself: it admits tasks, starts and retires threads, and decides who to wake.
//!
//! Three files explain it. Read them in this order:
//!
//! 1. [`state`]: the data, the two locks, and the invariants.
//! 2. [`submit`]: how a task is admitted.
//! 3. [`worker`]: the loop that each thread runs. [`finish`] has what follows each task.
//!
//! The scheduler is all safe code. It reads the clock only for its own waits, to see a flood, and to
//! see that a task has expired. Delays belong to the timer, and it sees a key only as a
//! [`Lane`](crate::task::Lane), which the queue handles.

// Data types, which know nothing of the two locks.
mod activity;
mod blocked;
mod factory;
mod hooks;
mod joiners;
mod room;
mod stats;
mod workers;

// The protocol.
mod control;
mod finish;
mod flood;
mod full;
mod helpers;
mod join;
mod limits;
mod reserve;
mod state;
mod submit;
mod threads;
mod wait;
mod worker;

pub(crate) use control::{Ending, Overview, Stopped};
pub use factory::Worker;
pub(crate) use hooks::Hooks;
pub use hooks::TaskInfo;
pub(crate) use limits::Load;
pub(crate) use room::Limits;
pub(crate) use state::Scheduler;
pub use stats::{State, Stats};
pub(crate) use submit::{MakeJob, PendingSubmit, Request, WaitMode, never_give_up};
pub(crate) use wait::{Condition, PoolWaiter};
pub(crate) use workers::WorkerInfo;
