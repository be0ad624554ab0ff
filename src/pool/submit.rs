//! Handing a task to the pool.

use std::time::Duration;

use super::SharedPool;
use crate::engine::{GiveUp, Patience};
use crate::error::SubmitError;
use crate::sync::Deadline;
use crate::task::{Extras, Offer, TaskHandle};

/// # Submitting
///
/// A task takes the first of these steps that applies:
///
/// 1. Fewer than the core threads exist: a new thread starts with it.
/// 2. The queue has room, or for a hand-off a thread is free: it is queued.
/// 3. Fewer than the maximum exist: a new thread starts with it.
/// 4. The pool is full, and its [`OnFull`](crate::OnFull) decides.
///
/// With [`Growth::ThreadsFirst`](crate::Growth::ThreadsFirst), step 3 comes before step 2 whenever no
/// thread is free. A refused task comes back inside its [`SubmitError`].
impl SharedPool {
    /// Runs `f` on the pool, with no result. A closure of up to 24 bytes needs no allocation.
    ///
    /// A panic goes to the process's panic hook and to [`on_panic`](crate::Builder::on_panic), and
    /// the thread lives on.
    ///
    /// # Errors
    /// The pool is shut down, can start no thread at all, or is full under [`OnFull::Reject`](crate::OnFull::Reject).
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.execute(|| println!("sent"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn execute<F>(&self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(Patience::Policy, f)
    }

    /// Runs `f` on the pool, and gives a handle to its result. It allocates once.
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let sum = pool.submit(|| (1..=100).sum::<u32>())?;
    /// assert_eq!(sum.join()?, 5050);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn submit<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(Patience::Policy, f)
    }

    /// As [`execute`](Self::execute), but a full pool is an error at once, whatever its policy.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// if let Err(refused) = pool.try_execute(|| println!("sent")) {
    ///     refused.into_inner()();
    /// }
    /// ```
    pub fn try_execute<F>(&self, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(Patience::None, f)
    }

    /// As [`submit`](Self::submit), but a full pool is an error at once, whatever its policy.
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// assert_eq!(pool.try_submit(|| 42)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn try_submit<F, T>(&self, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(Patience::None, f)
    }

    /// As [`execute`](Self::execute), but it waits up to `timeout` for room, whatever the policy,
    /// and then fails with [`Full`](crate::SubmitErrorKind::Full).
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// pool.execute_timeout(std::time::Duration::from_secs(1), || println!("sent"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn execute_timeout<F>(&self, timeout: Duration, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.execute_with(Patience::Until(Deadline::after(timeout)), f)
    }

    /// As [`submit`](Self::submit), but it waits up to `timeout` for room, whatever the policy,
    /// and then fails with [`Full`](crate::SubmitErrorKind::Full).
    ///
    /// ```
    /// let pool = ebbpool::Pool::new();
    /// let answer = pool.submit_timeout(std::time::Duration::from_secs(1), || 42)?;
    /// assert_eq!(answer.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit_timeout<F, T>(
        &self,
        timeout: Duration,
        f: F,
    ) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.submit_with(Patience::Until(Deadline::after(timeout)), f)
    }

    #[inline]
    fn execute_with<F>(&self, patience: Patience, f: F) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let extras = self.ambient_extras();
        if extras.is_none()
            && let Some(credit) = self.engine.credit()
        {
            credit.spend_on(f);
            return Ok(());
        }
        self.execute_slowly(patience, f, extras)
    }

    #[inline(never)]
    fn execute_slowly<F>(
        &self,
        patience: Patience,
        f: F,
        extras: Option<Box<Extras>>,
    ) -> Result<(), SubmitError<F>>
    where
        F: FnOnce() + Send + 'static,
    {
        let offer = match extras {
            None => Offer::bare(f),
            extras => Offer::with_handle(f, self.engine.address(), extras).0,
        };
        self.offer(offer, patience)
    }

    #[inline]
    fn submit_with<F, T>(&self, patience: Patience, f: F) -> Result<TaskHandle<T>, SubmitError<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (offer, handle) = Offer::with_handle(f, self.engine.address(), self.ambient_extras());
        self.offer(offer, patience).map(|()| handle)
    }

    /// What goes along with every task that is submitted from here and now, such as its span.
    #[inline]
    pub(crate) fn ambient_extras(&self) -> Option<Box<Extras>> {
        self.kit.instruments.capture()
    }

    #[inline]
    pub(crate) fn offer<F>(
        &self,
        offer: Offer<F>,
        patience: Patience,
    ) -> Result<(), SubmitError<F>> {
        self.offer_unless(offer, patience, &mut |_| false)
    }

    #[inline]
    pub(crate) fn offer_unless<F>(
        &self,
        mut offer: Offer<F>,
        patience: Patience,
        give_up: GiveUp<'_>,
    ) -> Result<(), SubmitError<F>> {
        let answer = self.engine.admit(&mut offer.slot(), patience, give_up);
        offer.conclude(answer)
    }
}
