//! How a running task learns that it should stop.

use std::fmt;
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use super::cell::Task;
use super::current::{self, Stop};
use super::header::SIGNALLED;
use super::listeners::Role;
use crate::error::Cancelled;
use crate::sync::{Arc, Deadline, Mutex, block_on, contain, is_same, with_parker};

/// Whether the task on this thread has been asked to stop. Outside a task it is `false`.
///
/// The signal comes from [`TaskHandle::cancel`](crate::TaskHandle::cancel) or from
/// [`shutdown_now`](crate::SharedPool::shutdown_now). Rust cannot kill a thread, so a long task
/// should look now and then.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let search = pool.submit(|| (0u64..).find(|_| ebbpool::is_cancelled()))?;
/// search.cancel();
/// pool.wait_idle();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn is_cancelled() -> bool {
    let signalled = |task: Option<&Task>| {
        task.is_some_and(|task| task.has(SIGNALLED))
            || Stop::current().is_some_and(|stop| stop.is_raised())
    };
    current::with_task(signalled).unwrap_or(false)
}

/// Sleeps for `duration`, or until the task on this thread is asked to stop.
///
/// # Errors
/// [`Cancelled`], as soon as the signal comes.
///
/// ```
/// use std::time::Duration;
///
/// let pool = ebbpool::Pool::new();
/// pool.execute(|| while ebbpool::sleep(Duration::from_secs(60)).is_ok() { /* poll a mailbox */ })?;
/// pool.shutdown_now();
/// pool.wait_terminated();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn sleep(duration: Duration) -> Result<(), Cancelled> {
    let deadline = Deadline::after(duration);
    let _listening = with_parker(|parker| Listening::new(Arc::clone(parker).into()));
    let signal = |_: &Waker| if is_cancelled() { Poll::Ready(Cancelled) } else { Poll::Pending };
    block_on(deadline, signal).map_or(Ok(()), Err)
}

/// Calls `f` if the task on this thread is asked to stop while the guard lives.
///
/// Use it to end a call that blocks: shut a socket, or kill a child process. `f` runs on the thread
/// that signals, or here and now if the signal came first. Outside a task it never runs.
///
/// ```
/// use std::sync::mpsc;
///
/// let pool = ebbpool::Pool::new();
/// let (sender, inbox) = mpsc::channel();
/// let reader = pool.submit(move || {
///     let _guard = ebbpool::on_cancel(move || sender.send("stop").unwrap());
///     inbox.recv()
/// })?;
/// reader.cancel();
/// pool.wait_idle();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn on_cancel(f: impl FnOnce() + Send + 'static) -> CancelGuard {
    let callback = Callback::new(f);
    CancelGuard { _listening: Listening::new(Arc::clone(&callback).into()), callback }
}

/// Keeps an [`on_cancel`] callback armed, until it is dropped or its task ends.
#[must_use = "dropping the guard disarms the callback"]
pub struct CancelGuard {
    _listening: Listening,
    callback: Arc<Callback>,
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        // A signalling thread may hold the waker already.
        drop(self.callback.take());
    }
}

impl fmt::Debug for CancelGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelGuard").finish_non_exhaustive()
    }
}

/// A waker that calls a function, once.
pub(super) struct Callback(Mutex<Option<Box<dyn FnOnce() + Send>>>);

impl Callback {
    pub(super) fn new(f: impl FnOnce() + Send + 'static) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(Box::new(f)))))
    }

    fn take(&self) -> Option<Box<dyn FnOnce() + Send>> {
        self.0.lock().take()
    }
}

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        self.take().and_then(contain);
    }
}

/// A waker that is left with both sources of the current task's signal.
struct Listening {
    waker: Waker,
    task: Option<Task>,
    stop: Option<Arc<Stop>>,
}

impl Listening {
    fn new(waker: Waker) -> Self {
        let (task, stop) =
            current::with_task(|task| (task.cloned(), Stop::current())).unwrap_or_default();
        let own = task.as_ref().map(|task| task.listen(SIGNALLED, Role::Signal, &waker, |_| false));
        let workers = stop.as_ref().map(|stop| stop.listen(&waker));
        if [own, workers].contains(&Some(Poll::Ready(()))) {
            waker.wake_by_ref();
        }
        Self { waker, task, stop }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.forget(|role, waker| role == Role::Signal && is_same(waker, &self.waker));
        }
        if let Some(stop) = &self.stop {
            stop.forget(|_, waker| is_same(waker, &self.waker));
        }
    }
}
