//! A thread pool for blocking work, which grows under load and ebbs when idle.
//!
//! ```
//! // It finds the right number of threads by itself, up to 256.
//! let pool = ebbpool::Pool::auto(256).name("mail").build()?;
//!
//! pool.execute(|| println!("sent"))?; // with no result
//! let size = pool.submit(|| "a report".len())?; // with a result
//! assert_eq!(size.join()?, 8);
//! // Dropping the pool waits for the queued and running tasks, then joins the threads.
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Build a [`Pool`] with a [`Builder`]. Its methods are listed under [`SharedPool`].
//!
//! | To | Use |
//! |---|---|
//! | call blocking code from async code | [`run`](SharedPool::run) |
//! | submit from a library, `poll` or `Drop` | [`spawn`] |
//! | choose the size yourself | [`Pool::fixed`], [`Builder::max_threads`] |
//! | refuse work that would start too late | [`Builder::max_wait`] |
//! | give each worker a connection | [`WorkerLocal`] |
//! | process many items | [`map`](SharedPool::map), [`try_map`](SharedPool::try_map), [`group`](SharedPool::group) |
//! | borrow from the stack | [`scope`](SharedPool::scope) |
//! | set a priority, a key, a delay, a period or a timeout | [`task`](SharedPool::task) |
//! | stop a task | [`TaskHandle::cancel`], [`on_cancel`] |
//! | end a pool within a time limit | [`close`](SharedPool::close) |
//!
//! The package's `docs` folder has a guide (`docs/guide.md`), recipes, and pages for people who come
//! from other pools.
//!
//! # Promises
//!
//! 1. **No task is lost.** While the process lives, an accepted task runs once, or comes back to you, or is dropped
//!    because you asked for that, or its handle says why it could not run.
//! 2. **Every [`TaskHandle`] resolves**, whatever becomes of its task.
//! 3. **Limits hold.** There are never more workers or queued tasks than you set, except after you lower a
//!    limit, and for the tasks listed under [`Builder::queue`].
//! 4. **A panic cannot break the pool**, whether it is in a task, a hook, a waker or a destructor. None of these
//!    runs under one of its locks, so each may call the pool. `docs/limits.md` has the waits to avoid.
//! 5. **No setting panics.** A bad one is a [`ConfigError`], and any `Duration` works.
//!
//! # Cargo features
//!
//! None is on by default. [`SharedPool::snapshot`] and [`Builder::on_slow_task`] need none.
//!
//! | Feature | Adds |
//! |---|---|
//! | `metrics` | `Builder::metrics`: gauges, counters and histograms, through the `metrics` facade |
//! | `serde` | [`Config`] can be read from a file; [`Stats`] and [`Snapshot`] serialize |
//! | `timings` | `Builder::timings`: percentiles of queue wait and run time |
//! | `tracing` | each task runs in its submitter's span, and the pool emits events |

#![cfg_attr(docsrs, feature(doc_cfg))]
#![deny(unsafe_code)]
#![warn(missing_docs)]

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;

    #[doc = include_str!("../docs/guide.md")]
    #[doc = include_str!("../docs/design.md")]
    struct Guide;

    #[doc = include_str!("../docs/recipes.md")]
    struct Recipes;

    #[cfg(all(feature = "metrics", feature = "serde", feature = "timings", feature = "tracing"))]
    #[doc = include_str!("../docs/operating.md")]
    struct Operating;
}

mod compose;
mod config;
mod error;
mod events;
mod executor;
mod key;
mod observe;
mod pool;
mod queue;
mod scheduler;
mod settings;
mod sizing;
#[cfg(doctest)]
#[path = "../tests/soundness/mod.rs"]
mod soundness;
#[cfg(feature = "serde")]
mod spelling;
mod storage;
mod sync;
mod task;
mod timer;
mod unwind_safe;
mod wait;
mod worker_local;

pub use compose::{AllFailed, Group, Map, Scope, TryMap};
pub use config::Config;
pub use error::{
    Cancelled, ConfigError, JoinError, JoinErrorKind, RunError, RunErrorKind, SubmitError,
    SubmitErrorKind,
};
pub use executor::{Executor, Inline};
#[cfg(feature = "timings")]
pub use observe::{Percentiles, Timings};
pub use observe::{RunningTask, SlowTask, Snapshot, ThreadSnapshot};
pub use pool::{Builder, Pool, SharedPool, TaskBuilder, Unfinished, spawn};
pub use scheduler::{State, Stats, TaskInfo, Worker};
pub use settings::{FullHandler, Growth, OnFull, Queue};
pub use sizing::SizingReason;
pub use task::current::mark_failed;
pub use task::{
    CancelGuard, CancelOnDrop, CancelOutcome, Job, Priority, TaskHandle, is_cancelled, on_cancel,
    sleep,
};
pub use worker_local::WorkerLocal;
