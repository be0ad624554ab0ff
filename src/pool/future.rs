//! Waiting for the pool from async code, on any runtime.

use std::future::poll_fn;
use std::task::Poll;

use super::SharedPool;
use crate::engine::{Applicant, Goal, Patience, Watch};
use crate::error::SubmitError;
use crate::task::{Offer, TaskHandle};

/// # From async code
///
/// These need no particular runtime. A [`TaskHandle`] is a future too. Wakers are called on the
/// pool's threads, and a slow one delays the next task of its thread.
///
/// If tasks are queued and no thread at all can be started, the two waits run those tasks
/// themselves, and so do block: the alternative is never to end.
impl SharedPool {
    /// As [`submit`](Self::submit), but it waits for room without blocking the thread, whatever the
    /// pool's policy. Dropping the future submits nothing.
    ///
    /// Blocking and async submitters wait in one line, in order of arrival. So, as with a fair async
    /// mutex, a future that is kept but no longer polled holds up those that wait behind it.
    ///
    /// # Errors
    /// The pool is shut down, or can start no thread at all.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// let handle = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(handle.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// # }).unwrap();
    /// ```
    pub async fn submit_async<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (offer, handle) = Offer::with_handle(f, self.engine.address(), self.ambient_extras());
        self.offer_async(offer, handle).await
    }

    pub(super) async fn offer_async<F, T>(
        &self,
        mut offer: Offer<F>,
        mut handle: TaskHandle<T>,
    ) -> Result<TaskHandle<T>, SubmitError<F>> {
        if self.engine.admit_on_credit(&mut offer.slot()) {
            return Ok(handle);
        }
        let mut applicant = Applicant::new(&self.engine);
        let answer = poll_fn(|context| {
            match applicant.poll(&mut offer.slot(), Patience::Block, context.waker()) {
                // The task may expire while it waits.
                Poll::Pending => handle.poll_finished(context.waker()).map(Ok),
                answer => answer,
            }
        })
        .await;
        offer.conclude(answer).map(|()| handle)
    }

    /// As [`wait_idle`](Self::wait_idle), without blocking the thread.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// let handle = pool.submit_async(|| 42).await.unwrap();
    /// pool.wait_idle_async().await;
    /// assert!(handle.is_finished());
    /// # });
    /// ```
    pub async fn wait_idle_async(&self) {
        self.watch(Goal::Idle).await;
    }

    /// As [`wait_terminated`](Self::wait_terminated), without blocking the thread.
    ///
    /// So it does not join the threads, whose thread-locals may still be dropping. Await it before
    /// you drop a [`Pool`](crate::Pool) in async code: the drop then has only that left to wait for.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let pool = ebbpool::Pool::new();
    /// pool.shutdown();
    /// pool.wait_terminated_async().await;
    /// assert_eq!(pool.state(), ebbpool::State::Terminated);
    /// # });
    /// ```
    pub async fn wait_terminated_async(&self) {
        self.watch(Goal::Terminated).await;
    }

    async fn watch(&self, goal: Goal) {
        let mut watch = Watch::new(&self.engine, goal);
        poll_fn(|context| watch.poll(context.waker())).await;
    }
}
