//! A task with its type erased, and how it is run.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cell::{Claim, Runnable, Task};
use super::current::{next_task, run_as};
use super::extras::Extras;
use super::handle::TaskHandle;
use super::header::{Address, CLAIMED, REPEATS};
use super::lane::Lane;
use super::outcome::{Fate, Outcome, Unpublished};
use super::packed::{Closure, Packed, Unpacked, fits};
use super::stow::{Stowage, Stowed};
use crate::error::{JoinError, JoinErrorKind, Payload};
use crate::sync::{Deadline, contain, discard};

/// A task with its type erased, which can run on any thread.
///
/// A pool hands out jobs from [`shutdown_now`](crate::SharedPool::shutdown_now) and to a
/// [custom handler](crate::OnFull::custom), and takes them through
/// [`execute_job`](crate::Executor::execute_job). If a job is dropped unrun, its handle resolves to
/// [`Discarded`](JoinErrorKind::Discarded).
///
/// ```
/// let (job, answer) = ebbpool::Job::with_handle(|| 6 * 7);
/// std::thread::spawn(|| job.run());
/// assert_eq!(answer.join()?, 42);
/// # Ok::<(), ebbpool::JoinError>(())
/// ```
pub struct Job(pub(super) Packed);

/// A job with a cell: one that has a handle, or extras.
pub(super) struct Tracked {
    pub(super) runnable: Runnable,
    pub(super) extras: Option<Box<Extras>>,
}

/// Told of each run. Its methods must not panic.
pub(crate) trait Observer {
    fn before(&self, _name: Option<&Cow<'static, str>>) {}
    fn panicked(&self, _payload: &(dyn Any + Send)) {}
    fn after(&self, _name: Option<&Cow<'static, str>>, _panicked: bool) {}
}

impl Observer for () {}

impl Job {
    /// A job with no result. A closure of up to 24 bytes needs no allocation.
    ///
    /// ```
    /// ebbpool::Job::new(|| println!("hello")).run();
    /// ```
    #[inline]
    pub fn new(f: impl FnOnce() + Send + 'static) -> Job {
        Self(Packed::bare(f))
    }

    /// A job, and the handle to its result. It needs no pool.
    pub fn with_handle<F, T>(f: F) -> (Job, TaskHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (runnable, receiver) = Runnable::new(f, None);
        (Self::tracked(runnable, None), TaskHandle::new(receiver))
    }

    /// Runs the task on this thread, unless it was cancelled. A panic is caught, and goes to the handle.
    pub fn run(self) {
        drop(self.perform(&()).publish());
    }

    /// The name that the task was given, if any.
    pub fn name(&self) -> Option<&str> {
        self.extras()?.name.as_deref()
    }

    /// As [`Self::new`], for a job that goes straight into the queue that `stowage` belongs to.
    #[inline]
    pub(crate) fn stowed<F: FnOnce() + Send + 'static>(f: F, stowage: &mut Stowage) -> Self {
        if fits::<F>() || !Stowed::<F>::SUITS {
            return Self::new(f);
        }
        let stowed = stowage.stow(f);
        Self::new(move || stowed.into_inner()())
    }

    #[inline]
    pub(super) fn tracked(runnable: Runnable, extras: Option<Box<Extras>>) -> Self {
        Self(Packed::tracked(Tracked { runnable, extras }))
    }

    #[inline]
    pub(crate) fn task(&self) -> Option<&Task> {
        self.0.as_tracked().map(|tracked| tracked.runnable.task())
    }

    #[inline]
    pub(crate) fn extras(&self) -> Option<&Extras> {
        self.0.as_tracked()?.extras.as_deref()
    }

    /// Tells its handle, if it has one, which pool holds the job.
    pub(crate) fn set_home(&self, home: Option<Address>) {
        if let Some(task) = self.task() {
            task.set_home(home);
        }
    }

    /// Tells its handle, if it has one, where the queue keeps the job.
    #[inline]
    pub(crate) fn set_ticket(&self, ticket: u64) {
        if let Some(task) = self.task() {
            task.set_ticket(ticket);
        }
    }

    pub(crate) fn lane(&self) -> Option<Lane> {
        self.extras()?.lane
    }

    /// Whether a cancel or an expiry has taken its closure, so that only a husk is left.
    #[inline]
    pub(crate) fn is_revoked(&self) -> bool {
        self.task().is_some_and(|task| task.has(CLAIMED))
    }

    /// Changes the job's extras. A bare job gains a cell for them.
    pub(crate) fn with_extras(self, change: impl FnOnce(&mut Extras)) -> Self {
        let Tracked { runnable, extras } = match self.0.unpack() {
            Unpacked::Tracked(tracked) => tracked,
            Unpacked::Bare(closure) => {
                Tracked { runnable: Runnable::new(|| closure.call(), None).0, extras: None }
            }
        };
        let mut extras = extras.unwrap_or_default();
        change(&mut extras);
        Self::tracked(runnable, Some(extras))
    }

    /// Resolves the handle to `error`, and keeps the closure. It returns `false` if a cancel came
    /// first. It runs no user code: the waiters hear when the job is dropped or its task notified.
    pub(crate) fn fail(&self, error: JoinError) -> bool {
        self.task().is_none_or(|task| task.fail(error, 0, 0) || !task.has(CLAIMED))
    }

    /// Runs jobs that have no [`task`](Self::task), until `next` has none or one panics.
    #[inline(always)]
    pub(crate) fn perform_all(
        mut next: impl FnMut() -> Option<Self>,
        observer: &impl Observer,
    ) -> Fate {
        let all = || {
            while let Some(job) = next() {
                let Unpacked::Bare(closure) = job.0.unpack() else {
                    unreachable!("the job has a cell")
                };
                closure.call();
                next_task();
            }
        };
        settle(run_as(None, || catch_unwind(AssertUnwindSafe(all)).err()), observer)
    }

    /// Runs the task, and leaves its handle for the outcome to resolve.
    #[inline(always)]
    pub(crate) fn perform(self, observer: &impl Observer) -> Outcome {
        match self.0.unpack() {
            Unpacked::Bare(closure) => Outcome::bare(perform_bare(closure, observer)),
            Unpacked::Tracked(Tracked { runnable, extras: None }) => match runnable.claim() {
                Some(claim) => perform_once(claim, None, observer),
                None => Outcome::bare(Fate::Skipped),
            },
            Unpacked::Tracked(Tracked { runnable, extras: Some(extras) }) => match extras.lane {
                Some(lane) => lane.hold(|| perform_with(runnable, extras, observer)),
                None => perform_with(runnable, extras, observer),
            },
        }
    }
}

#[inline(always)]
fn perform_bare(closure: Closure, observer: &impl Observer) -> Fate {
    observer.before(None);
    settle(run_as(None, || catch_unwind(AssertUnwindSafe(|| closure.call())).err()), observer)
}

#[inline(always)]
fn settle(panic: Option<Payload>, observer: &impl Observer) -> Fate {
    let fate = report(observer, None, &panic);
    if let Some(payload) = panic {
        discard(payload);
    }
    fate
}

#[inline]
fn report(
    observer: &impl Observer,
    name: Option<&Cow<'static, str>>,
    panic: &Option<Payload>,
) -> Fate {
    if let Some(payload) = panic {
        observer.panicked(&**payload);
    }
    observer.after(name, panic.is_some());
    if panic.is_some() { Fate::Panicked } else { Fate::Returned }
}

#[inline]
fn perform_once(
    claim: Claim,
    name: Option<&Cow<'static, str>>,
    observer: &impl Observer,
) -> Outcome {
    observer.before(name);
    let (mut ran, panic) = claim.call_once();
    let fate = report(observer, name, &panic);
    match panic {
        Some(payload) if ran.task().is_awaited() && !ran.task().is_done() => {
            ran.task().set_error(JoinError::panicked(payload));
        }
        Some(payload) => discard(payload),
        None => ran.drop_unwanted(),
    }
    Outcome { fate, lane: None, unpublished: Some(Unpublished::Once(ran)) }
}

#[inline(never)]
fn perform_with(runnable: Runnable, mut extras: Box<Extras>, observer: &impl Observer) -> Outcome {
    let lane = extras.lane.map(|lane| lane.id);
    let expired = extras.expires.is_some_and(Deadline::has_passed);
    if expired {
        runnable.task().revoke(JoinErrorKind::Expired);
    }
    // A job from `shutdown_now` has resolved already, so the revoke leaves it whole.
    let Some(mut claim) = runnable.claim().filter(|_| !expired) else {
        return Outcome { fate: Fate::Skipped, lane, unpublished: None };
    };
    if let Some(Deadline::At(due)) = extras.due {
        extras.wraps.iter_mut().for_each(|wrap| wrap.delay_until(due));
    }
    let entered: Vec<_> =
        extras.wraps.iter_mut().filter_map(|wrap| contain(|| wrap.enter())?).collect();
    let leave = || entered.into_iter().rev().for_each(discard);
    let name = extras.name.as_ref();
    if !claim.task().has(REPEATS) {
        let outcome = perform_once(claim, name, observer);
        leave();
        return Outcome { lane, ..outcome };
    }
    observer.before(name);
    let panic = claim.call_in_place();
    let fate = report(observer, name, &panic);
    discard(panic);
    leave();
    Outcome { fate, lane, unpublished: Some(Unpublished::Again(Box::new((claim, extras)))) }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("name", &self.name()).finish_non_exhaustive()
    }
}
