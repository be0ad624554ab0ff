//! A pool's public types: its owner, its shared handle, and their methods.

mod builder;
mod close;
mod control;
mod future;
mod global;
mod new_task;
mod observe;
mod sizing;
mod spawn;
mod submit;
mod task_builder;
mod timing;

use std::fmt;
use std::ops::Deref;

pub use builder::Builder;
pub use close::Unfinished;
pub use global::spawn;
pub(crate) use new_task::{NewTask, without_handle};
pub use task_builder::TaskBuilder;

use crate::key::Keys;
use crate::observe::Instruments;
use crate::scheduler::{Condition, Ending, Scheduler};
use crate::settings::{Growth, Queue};
use crate::sizing::Sizer;
use crate::sync::{Arc, Mutex};
use crate::task::BoxedOptions;
use crate::timer::Timer;

/// A thread pool, and the one owner of its threads.
///
/// Its methods are those of [`SharedPool`], to which it dereferences. Most programs need five:
///
/// | Call | To |
/// |---|---|
/// | [`execute`](SharedPool::execute) | run a task that has no result |
/// | [`submit`](SharedPool::submit) | get a handle to the result |
/// | [`run`](SharedPool::run) | await the result in async code |
/// | [`map`](SharedPool::map) | process many items |
/// | [`close`](SharedPool::close) | end the pool within a time limit |
///
/// Dropping it refuses new work from outside at once, waits for the accepted tasks and for the tasks that those
/// submit, and joins the threads. Of the [delayed](TaskBuilder::delay) tasks that are not yet due, it waits
/// only for those from `execute`. It signals no task, so one that never ends makes it wait for ever. To set a
/// limit on the wait, call [`close`](SharedPool::close) first. Not to wait at all, call
/// [`detach`](Self::detach). On one of the pool's own threads, dropping it returns at once, and the pool ends
/// in the background.
///
/// A pool in a static is never dropped, and `fork` must come before any pool is in use. See
/// `docs/limits.md`, which also has the limits on Windows.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let (outbox, sent) = std::sync::mpsc::channel();
/// pool.execute(move || outbox.send("mail").unwrap())?;
/// drop(pool);
/// assert_eq!(sent.try_recv(), Ok("mail"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a pool ends it"]
pub struct Pool(SharedPool);

/// A handle to a [`Pool`] that can be cloned and sent anywhere. It does not keep the pool running.
///
/// ```
/// let pool = ebbpool::Pool::single().build()?;
/// let shared = pool.share();
/// let outer = pool.submit(move || shared.submit(|| 21).unwrap().join().unwrap() * 2)?;
/// assert_eq!(outer.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SharedPool(Arc<PoolInner>);

struct PoolInner {
    scheduler: Arc<Scheduler>,
    instruments: Instruments,
    timer: Arc<Timer>,
    sizer: Arc<Sizer>,
    keys: Arc<Keys>,
    closes: Mutex<close::Closes>,
}

impl Pool {
    /// A pool with every default: a thread for each CPU, a queue of 1,024, and blocking when full.
    pub fn new() -> Pool {
        Self::builder().build().expect("the defaults are valid")
    }

    /// A builder with every default.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A builder for a pool of exactly `threads` threads, started on demand.
    pub fn fixed(threads: usize) -> Builder {
        Self::builder().core_threads(threads).max_threads(threads)
    }

    /// A builder for a pool of one thread, which runs its tasks in order.
    pub fn single() -> Builder {
        Self::fixed(1)
    }

    /// A builder for a pool with no queue, which grows to `max` threads and ebbs back to none.
    ///
    /// It is [`Growth::ThreadsFirst`]. So if you give it a [`queue`](Builder::queue), tasks wait there only
    /// once all `max` threads are busy.
    pub fn cached(max: usize) -> Builder {
        let threads = Self::builder().core_threads(0).max_threads(max);
        threads.growth(Growth::ThreadsFirst).queue(Queue::HandOff)
    }

    /// Ends the pool as dropping it does, but does not wait. Its threads finish the accepted tasks, unless the
    /// process exits first. It suits the `Drop` of a type that owns a pool.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let (go, wait) = std::sync::mpsc::channel();
    /// let answer = pool.spawn(move || wait.recv());
    /// pool.detach();
    /// go.send(42)?;
    /// assert_eq!(answer.join()??, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn detach(self) {
        self.0.0.closes.lock().is_detached = true;
    }
}

impl SharedPool {
    /// Another handle to this pool.
    #[must_use]
    pub fn share(&self) -> SharedPool {
        self.clone()
    }

    /// The pool's [name](Builder::name).
    pub fn name(&self) -> &str {
        self.scheduler().name()
    }

    #[inline(always)]
    pub(crate) fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    /// Adds what goes with every task that is submitted from here and now, such as its span.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn capture(&self, mut options: BoxedOptions) -> BoxedOptions {
        self.0.instruments.capture(&mut options);
        options
    }

    fn describe(&self, type_name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(type_name)
            .field("name", &self.name())
            .field("state", &self.state())
            .field("stats", &self.stats())
            .finish()
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Pool {
    type Target = SharedPool;

    fn deref(&self) -> &SharedPool {
        &self.0
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if self.0.0.closes.lock().is_detached {
            self.0.0.timer.end_pool(Ending::Drop);
        } else if !self.wait_for_close() {
            self.0.0.timer.end_pool(Ending::Drop);
            self.scheduler().wait(Condition::Terminated, None);
        }
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Pool", f)
    }
}

impl fmt::Debug for SharedPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("SharedPool", f)
    }
}
