//! A trait for code that should not care what runs its jobs.

use crate::error::SubmitError;
use crate::pool::{NewTask, Pool, SharedPool};
use crate::scheduler::{Request, WaitMode};
use crate::sync::{Arc, Time};
use crate::task::Job;
use crate::wait::Deferred;

/// Something that runs jobs. Take one where a test should be able to pass [`Inline`].
///
/// ```
/// use ebbpool::{Executor, Inline, Job, Pool};
///
/// fn answer(executor: &dyn Executor) -> Result<u32, Box<dyn std::error::Error>> {
///     let (job, handle) = Job::with_handle(|| 6 * 7);
///     executor.execute_job(job)?;
///     Ok(handle.join()?)
/// }
///
/// assert_eq!(answer(&Pool::new())?, answer(&Inline)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Executor: Send + Sync {
    /// Runs `job`, now or later. A pool treats it as [`execute`](SharedPool::execute) would.
    ///
    /// # Errors
    /// The job was refused, and comes back unrun.
    fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>>;
}

/// An [`Executor`] that runs each job at once, on the caller.
///
/// ```
/// use ebbpool::{Executor, Inline, Job};
///
/// let (job, handle) = Job::with_handle(|| 42);
/// Inline.execute_job(job)?;
/// assert!(handle.is_finished());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inline;

impl Executor for Inline {
    fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
        job.run();
        Ok(())
    }
}

impl Executor for SharedPool {
    fn execute_job(&self, mut job: Job) -> Result<(), SubmitError<Job>> {
        if job.is_aborted() {
            return Ok(());
        }
        if let Some(mut captured) = self.capture(None) {
            // What the job carries already is entered last, and so has the last word.
            let own = std::mem::take(&mut job.options_mut().contexts);
            captured.contexts.push(own);
            job.options_mut().contexts = std::mem::take(&mut captured.contexts);
        }
        if job.options().is_some() {
            // It may come from another pool's `shutdown_now`. Here it is due, and takes a slot.
            job.options_mut().due = Time::NEVER;
        }
        let request = Request::new(job.options());
        let take_over = |job: Job, owner| {
            job.set_owner(owner);
            (job, ())
        };
        let task = job.task().cloned();
        NewTask::new(None, job, take_over)
            .with_request(request)
            .submit(self.scheduler(), WaitMode::Policy)?;
        if let Some(task) = task {
            // A worker of this pool may be joining it already, and may have to run it.
            Deferred::after(|deferred| task.wake_threads(deferred));
        }
        Ok(())
    }
}

impl Executor for Pool {
    fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
        SharedPool::execute_job(self, job)
    }
}

macro_rules! forward {
    ($($pointer:ty),*) => {$(
        impl<T: Executor + ?Sized> Executor for $pointer {
            fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
                T::execute_job(self, job)
            }
        }
    )*};
}

forward!(&T, Box<T>, Arc<T>);
