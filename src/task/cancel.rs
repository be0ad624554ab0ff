//! How a running task learns that it should stop.

use std::task::Poll;
use std::time::Duration;
use std::{fmt, mem};

use super::current;
use super::signal::{Listener, Subscription};
use crate::error::Cancelled;
use crate::storage::Closure;
use crate::sync::{Arc, Mutex, Parker, Time, catch_panic, thread};
use crate::wait::{block_on, current_parker};

/// Whether the task on this thread has been asked to stop. Outside a task it is `false`.
///
/// The signal comes from [`TaskHandle::cancel`](crate::TaskHandle::cancel), from a
/// [`timeout`](crate::TaskBuilder::timeout) or from [`shutdown_now`](crate::SharedPool::shutdown_now),
/// and from [`close`](crate::SharedPool::close) at its limit. Dropping the pool sends none.
/// A task that was started through a scope, a map, a group or `invoke_*` also gets the signal of the
/// task that started it. Rust cannot kill a thread, so a long task should look now and then.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let search = pool.task().timeout(std::time::Duration::from_millis(5)).submit(|| {
///     // No square ends in 7, so only the signal ends this search.
///     (0_u128..).take_while(|_| !ebbpool::is_cancelled()).find(|n| n * n % 10 == 7)
/// })?;
/// assert_eq!(search.join()?, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn is_cancelled() -> bool {
    current::is_signalled()
}

/// Sleeps for `duration`, or until the task on this thread is asked to stop.
///
/// # Errors
/// [`Cancelled`], as soon as the signal comes. Dropping the pool sends no signal, so for work that
/// repeats use a [periodic task](crate::TaskBuilder::with_fixed_delay), not a loop around this.
///
/// ```
/// use std::time::Duration;
///
/// let pool = ebbpool::Pool::new();
/// let download = pool.task().timeout(Duration::from_millis(5)).submit(|| {
///     ebbpool::sleep(Duration::from_secs(30))?; // The server has asked us to wait.
///     Ok("downloaded")
/// })?;
/// assert_eq!(download.join()?, Err(ebbpool::Cancelled));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn sleep(duration: Duration) -> Result<(), Cancelled> {
    let deadline = Time::after(duration);
    let _subscription = current::signal().map(|own| own.listen(Listener::Thread(current_parker())));
    let poll =
        |_: &Arc<Parker>| if is_cancelled() { Poll::Ready(Cancelled) } else { Poll::Pending };
    block_on(deadline, poll).map_or(Ok(()), Err)
}

/// Calls `f` if the task on this thread is asked to stop while the guard lives.
///
/// Use it to end a call that blocks: shut a socket, or kill a child process. `f` runs on the thread
/// that signals, or here and now if the signal came first. Outside a task it never runs.
///
/// If the guard is dropped before `f` has started, `f` never runs, even if the task has seen the
/// signal by then. So do not use it to clean up.
///
/// If `f` is running on another thread, dropping the guard waits for it. So `f` can never act on
/// what the thread does next. For the same reason, do not drop the guard while you hold a lock that
/// `f` takes.
///
/// ```
/// let pool = ebbpool::Pool::new();
/// let (sender, inbox) = std::sync::mpsc::channel();
/// let reader = pool.task().timeout(std::time::Duration::from_millis(5)).submit(move || {
///     let _guard = ebbpool::on_cancel(move || sender.send("stop").unwrap());
///     inbox.recv() // It blocks, and cannot look at the signal.
/// })?;
/// assert_eq!(reader.join()?, Ok("stop"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn on_cancel(f: impl FnOnce() + Send + 'static) -> CancelGuard {
    let callback = Arc::new(Callback(Mutex::new(CallbackState::Armed(Closure::new(f)))));
    let subscription = current::signal().and_then(|signal| {
        let callback = Arc::clone(&callback);
        match signal.listen(Listener::Callback(Closure::new(move || callback.call()))) {
            Ok(subscription) => Some(subscription),
            Err(Listener::Callback(call)) => {
                call.call();
                None
            }
            Err(_) => None,
        }
    });
    CancelGuard { callback, _subscription: subscription }
}

/// Keeps an [`on_cancel`] callback armed, until it is dropped or its task ends.
#[must_use = "dropping the guard disarms the callback"]
pub struct CancelGuard {
    callback: Arc<Callback>,
    _subscription: Option<Subscription>,
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        block_on(Time::NEVER, |parker| self.callback.disarm(parker));
    }
}

impl fmt::Debug for CancelGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelGuard").finish_non_exhaustive()
    }
}

/// Shared by the guard and by the thread that raises the signal.
struct Callback(Mutex<CallbackState>);

enum CallbackState {
    Armed(Closure),
    Running { on: thread::ThreadId, guard_waiting: Option<Arc<Parker>> },
    Over,
}

impl Callback {
    fn call(&self) {
        let mut state = self.0.lock();
        let CallbackState::Armed(closure) = mem::replace(&mut *state, CallbackState::Over) else {
            return;
        };
        *state = CallbackState::Running { on: thread::current().id(), guard_waiting: None };
        drop(state);

        catch_panic(|| closure.call());

        let ended = mem::replace(&mut *self.0.lock(), CallbackState::Over);
        if let CallbackState::Running { guard_waiting: Some(parker), .. } = ended {
            parker.unpark();
        }
    }

    /// Ready once the callback is not running on another thread, and can no longer start.
    fn disarm(&self, parker: &Arc<Parker>) -> Poll<()> {
        let mut state = self.0.lock();
        if let CallbackState::Running { on, guard_waiting } = &mut *state
            && *on != thread::current().id()
        {
            *guard_waiting = Some(Arc::clone(parker));
            return Poll::Pending;
        }
        let unused = mem::replace(&mut *state, CallbackState::Over);
        drop(state);
        drop(unused);
        Poll::Ready(())
    }
}
