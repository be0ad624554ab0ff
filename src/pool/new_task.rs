//! The one way by which every task enters a pool, whichever public method was called.

use std::future::poll_fn;
use std::task::Waker;

use crate::error::{Refusal, SubmitError};
use crate::scheduler::{PendingSubmit, Request, Scheduler, WaitMode, never_give_up};
use crate::sync::{Arc, Parker, drop_guarded};
use crate::task::{BoxedOptions, Job, OwnerId};

/// A closure that a pool has yet to accept, with its options.
///
/// `make` turns the closure into a job, and gives what the submitter gets back, such as a handle. It
/// may be called under the pool's locks, so it must run no user code.
pub(crate) struct NewTask<F, Make> {
    request: Request,
    options: BoxedOptions,
    closure: F,
    make: Make,
}

impl<F, R, Make: FnOnce(F, OwnerId) -> (Job, R)> NewTask<F, Make> {
    #[inline(always)]
    pub(crate) fn new(options: BoxedOptions, closure: F, make: Make) -> Self {
        Self { request: Request::new(options.as_deref()), options, closure, make }
    }

    /// For a closure that is a [`Job`] already, and so has options of its own.
    pub(crate) fn with_request(self, request: Request) -> Self {
        Self { request, ..self }
    }

    #[inline(always)]
    pub(crate) fn submit(self, scheduler: &Scheduler, mode: WaitMode) -> Result<R, SubmitError<F>> {
        self.submit_unless(scheduler, mode, &mut never_give_up)
    }

    /// See [`Scheduler::submit`] for `give_up`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn submit_unless(
        self,
        scheduler: &Scheduler,
        mode: WaitMode,
        give_up: &mut dyn FnMut(&Arc<Parker>) -> bool,
    ) -> Result<R, SubmitError<F>> {
        self.submit_with_permit(scheduler).or_else(|task| {
            let (request, owner) = (task.request, OwnerId::queue_of(scheduler.id()));
            task.offer(owner, |make_job| scheduler.submit(request, mode, make_job, give_up))
        })
    }

    /// Waits for room without blocking. `on_pending` is called each time that it must go on waiting.
    pub(crate) async fn submit_async(
        self,
        scheduler: &Scheduler,
        mut on_pending: impl FnMut(&Waker),
    ) -> Result<R, SubmitError<F>> {
        let task = match self.submit_with_permit(scheduler) {
            Ok(result) => return Ok(result),
            Err(task) => task,
        };
        let request = task.request;
        // Declared first, so that its destructor runs after the submitter has stopped waiting.
        let mut task = Offered::new(task);
        let mut submit = PendingSubmit::new(scheduler, request);
        let owner = OwnerId::queue_of(scheduler.id());
        let answer = poll_fn(|context| {
            let answer = submit.poll_async(&mut || task.make_job(owner), context.waker());
            if answer.is_pending() {
                on_pending(context.waker());
            }
            answer
        })
        .await;
        task.conclude(answer)
    }

    /// Lets `admit` decide. It must call its argument if and only if it returns `Ok`.
    #[inline(never)]
    pub(crate) fn offer(
        self,
        owner: OwnerId,
        admit: impl FnOnce(&mut dyn FnMut() -> Job) -> Result<(), Refusal>,
    ) -> Result<R, SubmitError<F>> {
        let mut task = Offered::new(self);
        let answer = admit(&mut || task.make_job(owner));
        task.conclude(answer)
    }

    #[inline(always)]
    fn submit_with_permit(self, scheduler: &Scheduler) -> Result<R, Self> {
        let Some(permit) = scheduler.try_permit(&self.request) else { return Err(self) };
        let (job, result) = self.into_job(OwnerId::queue_of(scheduler.id()));
        permit.push(job);
        Ok(result)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn into_job(self, owner: OwnerId) -> (Job, R) {
        let (job, result) = (self.make)(self.closure, owner);
        (job.with_options(self.options), result)
    }
}

/// A [`NewTask`] while a pool decides on it. It has one of the two, until it is concluded.
struct Offered<F, Make, R> {
    task: Option<NewTask<F, Make>>,
    accepted: Option<R>,
}

impl<F, R, Make: FnOnce(F, OwnerId) -> (Job, R)> Offered<F, Make, R> {
    fn new(task: NewTask<F, Make>) -> Self {
        Self { task: Some(task), accepted: None }
    }

    fn make_job(&mut self, owner: OwnerId) -> Job {
        let (job, result) = self.task.take().expect("a pool makes a job once").into_job(owner);
        self.accepted = Some(result);
        job
    }

    fn conclude(mut self, answer: Result<(), Refusal>) -> Result<R, SubmitError<F>> {
        const RULE: &str = "a pool makes the job if and only if it accepts the task";
        match answer {
            Ok(()) => Ok(self.accepted.take().expect(RULE)),
            Err(refusal) => {
                Err(SubmitError::refused(refusal, self.task.take().expect(RULE).closure))
            }
        }
    }
}

/// For a future that is dropped while it waits for room.
impl<F, Make, R> Drop for Offered<F, Make, R> {
    fn drop(&mut self) {
        if let Some(NewTask { request: _, options, closure, make }) = self.task.take() {
            // One by one, since the code that drops a closure of this type is compiled already.
            drop_guarded(options);
            drop_guarded(closure);
            drop_guarded(make);
        }
    }
}

/// The `make` of a task with no handle.
#[inline(always)]
pub(crate) fn without_handle<F: FnOnce() + Send + 'static>(f: F, _: OwnerId) -> (Job, ()) {
    (Job::new(f), ())
}
