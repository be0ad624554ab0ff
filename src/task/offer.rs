//! A job on its way into a pool, which remembers its closure's type so that it can be handed back.

use std::marker::PhantomData;

use super::cell::{Receiver, Runnable};
use super::extras::Extras;
use super::handle::TaskHandle;
use super::header::Address;
use super::job::Job;
use super::packed::Unpacked;
use crate::error::{Refusal, SubmitError};

/// A job that a pool may take. It can be emptied, and never filled.
pub(crate) struct Slot<'a>(&'a mut Option<Job>);

impl Slot<'_> {
    const TAKEN: &'static str = "a pool takes an offered job once";

    #[inline]
    pub(crate) fn job(&self) -> &Job {
        self.0.as_ref().expect(Self::TAKEN)
    }

    pub(crate) fn is_taken(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Job {
        self.0.take().expect(Self::TAKEN)
    }

    /// Offers a job that is already erased, and so goes back as it is.
    pub(crate) fn offer(
        job: Job,
        admit: impl FnOnce(&mut Slot) -> Result<(), Refusal>,
    ) -> Result<(), SubmitError<Job>> {
        let mut job = Some(job);
        admit(&mut Slot(&mut job))
            .map_err(|refusal| SubmitError::new(refusal, Slot(&mut job).take()))
    }
}

/// Invariant: the job was made from an `F`. Outside this module it is reached only through a [`Slot`].
pub(crate) struct Offer<F> {
    job: Option<Job>,
    closure: PhantomData<fn(F) -> F>,
}

impl<F> Offer<F> {
    #[inline]
    fn new(job: Job) -> Self {
        Self { job: Some(job), closure: PhantomData }
    }

    #[inline]
    fn tracked<T>(
        (runnable, receiver): (Runnable, Receiver<T>),
        extras: Option<Box<Extras>>,
    ) -> (Self, TaskHandle<T>) {
        (Self::new(Job::tracked(runnable, extras)), TaskHandle::new(receiver))
    }

    /// A task with no cell.
    #[inline]
    pub(crate) fn bare(f: F) -> Self
    where
        F: FnOnce() + Send + 'static,
    {
        Self::new(Job::new(f))
    }

    #[inline]
    pub(crate) fn with_handle<T>(
        f: F,
        home: Address,
        extras: Option<Box<Extras>>,
    ) -> (Self, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Self::tracked(Runnable::new(f, Some(home)), extras)
    }

    /// # Safety
    /// What `F` and `T` borrow must stay valid until the handle's task `is_released`, or the
    /// closure has been handed back.
    #[inline]
    pub(crate) unsafe fn borrowing<T>(
        f: F,
        home: Address,
        extras: Option<Box<Extras>>,
    ) -> (Self, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        // SAFETY: the caller's promise.
        Self::tracked(unsafe { Runnable::borrowing(f, Some(home)) }, extras)
    }

    /// A task that `extras.again` schedules anew after each run.
    pub(crate) fn repeating(f: F, home: Address, extras: Box<Extras>) -> (Self, TaskHandle<()>)
    where
        F: FnMut() + Send + 'static,
    {
        Self::tracked(Runnable::repeating(f, Some(home)), Some(extras))
    }

    /// Changes the job's extras, now that its task exists. The offer must have a cell.
    pub(crate) fn with_extras(mut self, change: impl FnOnce(&mut Extras)) -> Self {
        assert!(self.slot().job().task().is_some());
        Self::new(self.slot().take().with_extras(change))
    }

    #[inline]
    pub(crate) fn slot(&mut self) -> Slot<'_> {
        Slot(&mut self.job)
    }

    /// Turns a pool's answer into the submitter's.
    #[inline]
    pub(crate) fn conclude(self, answer: Result<(), Refusal>) -> Result<(), SubmitError<F>> {
        match answer {
            Ok(()) => Ok(()),
            Err(refusal) => self.hand_back(refusal),
        }
    }

    #[cold]
    fn hand_back(mut self, refusal: Refusal) -> Result<(), SubmitError<F>> {
        let closure = match self.slot().take().0.unpack() {
            // SAFETY: the invariant.
            Unpacked::Bare(closure) => unsafe { closure.into_inner() },
            Unpacked::Tracked(tracked) => match tracked.runnable.claim() {
                // SAFETY: the invariant.
                Some(claim) => unsafe { claim.into_inner() },
                // It expired while it waited for room, and its handle says so.
                None => return Ok(()),
            },
        };
        Err(SubmitError::new(refusal, closure))
    }
}
