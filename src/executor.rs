//! A trait for code that should not care what runs its jobs.

use crate::engine::Patience;
use crate::error::SubmitError;
use crate::pool::{Pool, SharedPool};
use crate::task::{Job, Slot};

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
        let ambient = self.ambient_extras();
        if ambient.is_some() || job.extras().is_some() {
            job = job.with_extras(|extras| {
                // It may come from another pool's `shutdown_now`, and is due now whatever it was.
                extras.due = None;
                // What it carries already is entered last, and so prevails.
                ambient
                    .into_iter()
                    .for_each(|mut ambient| _ = extras.wraps.splice(..0, ambient.wraps.drain(..)));
            });
        }
        job.set_home(Some(self.engine.address()));
        Slot::offer(job, |slot| {
            let answer = self.engine.admit(slot, Patience::Policy, &mut |_| false);
            answer.inspect_err(|_| slot.job().set_home(None))
        })
    }
}

impl Executor for Pool {
    fn execute_job(&self, job: Job) -> Result<(), SubmitError<Job>> {
        SharedPool::execute_job(self, job)
    }
}
